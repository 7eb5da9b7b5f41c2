/* What a container owes for its time on one card. Pure arithmetic.
 *
 * At a share of 25%, 10 ms on the card are paid for 40 ms after they began, and no launch goes
 * before then. Time during which several of the container's kernels ran counts once. */
#pragma once

#include <stdint.h>

enum {
    PACE_INTERVALS = 32
};

struct interval {
    int64_t start_ns, end_ns;
};

struct pace {
    int64_t paid_ns;                         /* When all that was charged is paid for. */
    int64_t estimated_ns;                    /* How far estimates have filled the past. */
    struct interval counted[PACE_INTERVALS]; /* The latest busy times; disjoint, in no order. */
};

/* What is left of a pace once every process has gone: its debt, unless that is from
 * another boot. */
struct pace pace_inherit(const struct pace *pace, int64_t now_ns);

/* Returns how much of the interval had not been counted before. */
int64_t pace_count(struct pace *pace, struct interval busy);

/* Returns as much of an estimated busy time as there has been time for. */
int64_t pace_count_estimate(struct pace *pace, int64_t busy_ns, int64_t now_ns);

void pace_charge(struct pace *pace, int64_t start_ns, int64_t busy_ns, unsigned percent,
                 int64_t now_ns);
