/*
 * Finds room by force for one member of a gang after another.
 *
 * Searching every node for each would cost members times nodes. So each node's cost is estimated
 * once for each shape, and again only when the node has changed. The cheapest is searched properly,
 * and if it turns out dearer, the next has its turn.
 */
#pragma once

#include "sched/preempt.h"

#define MEMBER_REFINING_STEPS 200

/* All zero is empty. It serves one plan. */
struct rooms {
    struct arena arena;
    struct map by_shape;
    uint64_t epoch;
};

/* As preempt_on(). Among equals `favourite`, which may be NULL, wins. */
bool rooms_find(struct rooms *rooms, const struct preemption *preemption,
                const struct node *favourite, struct room *room);

/* Call when victims are given back, as what was too dear may not be any more. */
void rooms_doubt(struct rooms *rooms);
void rooms_free(struct rooms *rooms);
