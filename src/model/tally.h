/* Sums of resources, in thousandths of their units. They are exact: no input can overflow them. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

__extension__ typedef __int128 wide __attribute__((aligned(8))); /* As arenas align. */

struct amount {
    const char *resource;
    wide milli;
};

struct amounts {
    struct amount *items;
    size_t count;
};

/* All zero is empty. It owns its names, and may list some with nothing. */
struct tally {
    VEC(struct amount) sums;
};

const struct amount *amounts_find(struct amounts amounts, const char *resource); /* Or NULL. */
wide amounts_get(struct amounts amounts, const char *resource, wide fallback);

static inline struct amounts tally_amounts(const struct tally *tally)
{
    return (struct amounts){tally->sums.items, tally->sums.count};
}

static inline wide tally_get(const struct tally *tally, const char *resource)
{
    return amounts_get(tally_amounts(tally), resource, 0);
}

void tally_add(struct tally *tally, const char *resource, wide milli);
void tally_add_all(struct tally *tally, const struct tally *other, int sign);
void tally_free(struct tally *tally);

static inline wide wide_min(wide a, wide b)
{
    return a < b ? a : b;
}

static inline wide wide_max(wide a, wide b)
{
    return a > b ? a : b;
}

/* Appends an amount as a manifest would spell it, with 0 for less and a cap for too much. */
void amount_format(struct buf *out, const char *resource, wide milli);
