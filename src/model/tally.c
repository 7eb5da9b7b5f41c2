#include "model/tally.h"

#include <string.h>

#include "base/mem.h"
#include "base/text.h"
#include "model/resources.h"

/* The usual few names stay when they reach nothing. Those that tenants make up must not pile up. */
#define IDLE_NAMES_MAX 12

const struct amount *amounts_find(struct amounts amounts, const char *resource)
{
    for (size_t i = 0; i < amounts.count; i++) {
        const char *name = amounts.items[i].resource;
        if (name[0] == resource[0] && strcmp(name, resource) == 0)
            return &amounts.items[i];
    }
    return NULL;
}

wide amounts_get(struct amounts amounts, const char *resource, wide fallback)
{
    const struct amount *amount = amounts_find(amounts, resource);
    return amount ? amount->milli : fallback;
}

/* Each workload has its tallies, so the names that all of them hold are not copied. */
static const char *usual_name(const char *resource)
{
    static const char *const names[] = {RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_PODS};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_equal(names[i], resource))
            return names[i];
    }
    return NULL;
}

static void free_name(const char *resource)
{
    if (!usual_name(resource))
        free((char *)resource);
}

void tally_add(struct tally *tally, const char *resource, wide milli)
{
    struct amount *sum = (struct amount *)amounts_find(tally_amounts(tally), resource);
    if (!sum) {
        const char *usual = usual_name(resource);
        VEC_PUSH(&tally->sums, (struct amount){usual ? usual : mem_strdup(resource), milli});
        return;
    }
    sum->milli += milli;
    if (!sum->milli && tally->sums.count > IDLE_NAMES_MAX) {
        free_name(sum->resource);
        VEC_REMOVE(&tally->sums, (size_t)(sum - tally->sums.items));
    }
}

void tally_add_all(struct tally *tally, const struct tally *other, int sign)
{
    for (size_t i = 0; i < other->sums.count; i++) {
        if (other->sums.items[i].milli)
            tally_add(tally, other->sums.items[i].resource, sign * other->sums.items[i].milli);
    }
}

void tally_free(struct tally *tally)
{
    for (size_t i = 0; i < tally->sums.count; i++)
        free_name(tally->sums.items[i].resource);
    VEC_FREE(&tally->sums);
}

void amount_format(struct buf *out, const char *resource, wide milli)
{
    milli = wide_max(0, milli);
    if (milli <= INT64_MAX && (milli % MILLI || resource_unit(resource) == IN_MILLI))
        quantity_format_milli(out, (int64_t)milli);
    else
        resource_format(out, resource, (int64_t)wide_min(milli / MILLI, INT64_MAX));
}
