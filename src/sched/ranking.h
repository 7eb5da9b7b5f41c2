/*
 * Each recent shape's score for every node. Placing a pod changes one node, so the next pod of
 * that shape needs one verdict anew and not thousands.
 */
#pragma once

#include "model/ledger.h"
#include "sched/card_search.h"

#define NO_FIT (-1)

/* All zero is an empty cache. */
struct rankings {
    struct map by_shape;
    struct list by_use; /* The latest last. */
};

/* The scores by node slot, or NO_FIT. They last until the next call or change of the ledger. */
const int32_t *rankings_get(struct rankings *rankings, const struct ledger *ledger,
                            struct shape *shape, struct effort *effort);

void rankings_free(struct rankings *rankings);
