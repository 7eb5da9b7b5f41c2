/*
 * Chooses cards for all of a pod's containers on one node.
 *
 * Taking each container's favourite in turn is not enough. With cards of 10 and 8 GiB and
 * containers of 6, 5 and 5, the 6 must go to the smaller card. So this is a depth-first search
 * that tries favourites first and backtracks. The problem is bin packing, and a tenant chooses
 * its size, so the search has a budget.
 */
#pragma once

#include "sched/card_rules.h"

/* Shared by all the searches of one attempt to place a pod. */
struct effort {
    int64_t steps_left;
};

#define FULL_EFFORT ((struct effort){.steps_left = 2000000})

/* How many of the steps a search on one node may take. */
int64_t effort_allowance(const struct effort *effort);

/* One partition for one container. Each field is an index. */
struct pick {
    uint8_t request, card, partition;
};

/* For each of the pod's card requests, the cards that it gets; or else partitions. */
struct card_choice {
    card_set cards[POD_CARD_REQUESTS_MAX];
    struct pick picks[POD_PARTITIONS_MAX]; /* In the order of their requests. */
    size_t pick_count;
};

/* The pod's charges must stay within `quota`. The node must have a listed inventory. */
bool card_search(const struct shape *shape, const struct node *node, struct share quota,
                 struct effort *effort, struct card_choice *choice, struct miss *miss);

/* The card ids and partitions are the node's own. */
struct grants card_choice_grants(const struct card_choice *choice, const struct shape *shape,
                                 const struct node *node, struct arena *arena);
