/*
 * Chooses which of one node's pods to evict.
 *
 * All candidates are lifted, and then each in turn is put back if the pod still fits. That alone
 * can evict four small pods from one card where one pod of another would do, so with steps to
 * spare the search also tries keeping each one out. Every test is the whole trial, cards included.
 */
#pragma once

#include "sched/budgets.h"
#include "sched/trial.h"

/* Lower is better, and earlier fields count first. */
struct cost {
    int64_t broken_budgets;
    int64_t highest_priority; /* INT64_MIN with no victim. */
    int64_t victims;
    int64_t priority_sum;
    bool waits; /* For victims, or for pods that are leaving anyway. */
};

#define NO_COST ((struct cost){.highest_priority = INT64_MIN})
#define ENDLESS_COST ((struct cost){.broken_budgets = INT64_MAX})

int cost_compare(struct cost a, struct cost b);

/* A way to make room. */
struct room {
    struct node *node; /* NULL for none. */
    struct cost cost;
    struct pod **victims; /* In the trial's arena. */
};

/*
 * Replaces `*best` if this node has a cheaper way. The pods that need no eviction are lifted
 * already, and the caller puts all back. Returns false if more steps could not help here.
 */
bool victims_improve(struct trial *trial, struct budgets *budgets, struct node *node,
                     int64_t *steps_left, struct room *best);
