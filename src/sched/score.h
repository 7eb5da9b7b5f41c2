/*
 * How much a pod would like a node that it fits, judging by that node alone.
 *
 * A node's score is a sum. Each weight below is the most that its part can add, so a full
 * preference outweighs any packing, and sparing a GPU node outweighs all the rest together.
 */
#pragma once

#include "model/node.h"
#include "sched/card_order.h"

#define PACKING_WEIGHT FULL
#define PREFERENCE_WEIGHT (2 * FULL) /* For each of the three in preferences.h. */
#define SOFT_TAINT_WEIGHT (5 * FULL)
#define NO_GPU_WEIGHT (PACKING_WEIGHT + 3 * PREFERENCE_WEIGHT + SOFT_TAINT_WEIGHT + 1)
#define SCORE_BEYOND_ALL (2 * NO_GPU_WEIGHT)

/* Never negative; higher is better. */
int32_t score_node(const struct shape *shape, const struct node *node);

/* One part of that. For a pod with cards it is from 0 to PACKING_WEIGHT. */
int64_t score_packing(const struct shape *shape, const struct node *node);

/* How much is free for such pods, in a unit that is the same only for the same shape. */
int64_t score_room(const struct shape *shape, const struct node *node);
