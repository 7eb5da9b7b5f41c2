/*
 * Chooses which of one node's pods to evict.
 *
 * All candidates are lifted, and then each in turn is put back if the pod still fits. That alone
 * can evict four small pods from one card where one pod of another would do, so with steps to
 * spare the search also tries keeping each one out. Every test is the whole trial, cards included.
 */
#pragma once

#include "sched/tolls.h"
#include "sched/trial.h"

/* A way to make room. */
struct room {
    struct node *node; /* NULL for none. */
    struct cost cost;
    struct pod **victims; /* Those on the node, in the trial's arena. */
    size_t victim_count;
};

/*
 * Replaces `*best` if this node has a cheaper way. The pods that need no eviction are lifted
 * already, and the caller puts all back. Returns false if more steps could not help here.
 */
bool victims_improve(struct trial *trial, struct tolls *tolls, struct node *node,
                     int64_t *steps_left, struct room *best);
