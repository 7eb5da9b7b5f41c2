/* The order in which a container would like to get a node's cards. */
#pragma once

#include "sched/card_rules.h"

struct card_order {
    uint8_t cards[NODE_CARDS_MAX];
    size_t count;
};

/*
 * `taken` is what the pod's other containers have of each card so far. Looking for the best
 * linked cards spends from `*steps_left`, and settles for the best so far when that runs out.
 */
struct card_order card_order(const struct shape *shape, const struct card_request *request,
                             const struct node *node, card_set candidates,
                             const struct share *taken, int64_t *steps_left);

/* Weighted fullness, from 0 to FULL unless the cards are short. */
#define FULL INT64_C(10000)
int64_t share_fullness(struct share used, struct share capacity, struct share weights);
