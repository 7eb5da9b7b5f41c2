/*
 * How much a pod would like a node that it fits, judging by that node alone.
 *
 * A node's score is a sum. Each weight below is the most that its part can add, so a full
 * preference outweighs any packing, and sparing a GPU node outweighs all the rest together.
 */
#pragma once

#include "sched/card_order.h"
#include "sched/forecast.h"
#include "sched/waste.h"

#define PACKING_WEIGHT (2000 * FULL)
#define PREFERENCE_WEIGHT (2 * PACKING_WEIGHT) /* For each of the three in preferences.h. */
#define SOFT_TAINT_WEIGHT (5 * PACKING_WEIGHT)
#define NO_GPU_WEIGHT (PACKING_WEIGHT + 3 * PREFERENCE_WEIGHT + SOFT_TAINT_WEIGHT + 1)
#define SCORE_BEYOND_ALL (2 * NO_GPU_WEIGHT)

/* What scores read of a node, so that the usual ones need no look at the node itself. */
struct sketch {
    struct extent room;
    int16_t fullness; /* Of CPU, memory and the count of pods, up to FULL. */
    bool has_soft_taints;
    uint32_t slot;
    const struct node *node;
    struct remains remains; /* With no prospect if the node is of no kind. */
};

/* Likewise of a shape. */
struct appetite {
    const struct shape *shape;
    const struct lineup *lineup;
    struct extent need;
    bool minds_waste;
};

/* The node must exist. Both results last as long as the forecast's edition. */
void sketch_node(struct sketch *sketch, const struct node *node, const struct forecast *forecast);
struct appetite appetite_of(const struct shape *shape, const struct forecast *forecast);

/* Never negative; higher is better. It applies no hard rule. */
int32_t score_node(const struct appetite *appetite, const struct sketch *sketch);

/* One part of that. For a pod with cards it is from 0 to PACKING_WEIGHT. */
int64_t score_packing(const struct appetite *appetite, const struct sketch *sketch);

/* The same by fullness alone, as under binpack and spread. The pod must ask for cards. */
int64_t score_fullness(const struct shape *shape, const struct node *node);

/* The cards that its score counts on, as the node's books stand; none if it has no such wish. */
card_set score_favoured_cards(const struct shape *shape, const struct node *node,
                              const struct forecast *forecast);

/* How much is free for such pods, in a unit that is the same only for the same shape. */
int64_t score_room(const struct shape *shape, const struct node *node);
