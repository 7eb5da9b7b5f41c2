/*
 * A few numbers by which most nodes that a pod does not fit are told at a glance. A node that
 * covers a pod's extent may still fail any rule, but one that does not can never fit.
 */
#pragma once

#include "model/node.h"

/* What a pod needs at the least, or what a node has free at the most. None is negative. */
struct extent {
    int32_t cpu_milli, memory_mib;
    int32_t idle_cards;
    int32_t card_mib, card_percent; /* Of any one card's memory. */
};

struct extent extent_of_shape(const struct shape *shape);
struct extent extent_of_node(const struct node *node); /* The node must exist. */

static inline bool extent_covers(struct extent room, struct extent need)
{
    return need.idle_cards <= room.idle_cards && need.card_mib <= room.card_mib &&
           need.cpu_milli <= room.cpu_milli && need.memory_mib <= room.memory_mib &&
           need.card_percent <= room.card_percent;
}

/* The most that both of them cover. */
struct extent extent_common(struct extent a, struct extent b);
