/* The nodes that pods choose by their labels or names. A pool may take in a part of any kind. */
#pragma once

#include "sched/lineup.h"

#define POOLS_MAX 128 /* Each costs a look at every node. */

struct pool {
    char *key;
    struct shape *shape;           /* Held. One of those that choose it. */
    bool *has;                     /* By slot. */
    int64_t cards[NODE_KINDS_MAX]; /* By kind. */
};

/* All zero is empty. Free it before the ledger, and whenever the lineup is made anew. */
struct pools {
    struct map by_key;
};

/* How many cards of each kind are on nodes that the shape chooses. Once there are too many pools,
 * a kind's first node stands for all of it. */
void pools_count_cards(struct pools *pools, const struct lineup *lineup, struct shape *shape,
                       int64_t cards[NODE_KINDS_MAX]);

/* Whether a node whose labels changed after the clock read `since` has joined or left a pool. */
bool pools_are_stale(const struct pools *pools, const struct ledger *ledger, uint64_t since);

void pools_free(struct pools *pools);
