/* Finds the cheapest way to make room for a pod that fits nowhere. It evicts nobody. */
#pragma once

#include "sched/place.h"
#include "sched/victims.h"

struct preemption {
    struct trial *trial;
    struct tolls *tolls; /* Even with no right, a pod may take room that a lesser one only holds. */
};

/* On success, the trial's placement is for the moment when the room has been made. Of `steps`, each
 * is one more trial to find fewer victims with. */
enum outcome preempt_anywhere(const struct preemption *preemption, struct room *room);
bool preempt_on(const struct preemption *preemption, struct node *node, int64_t steps,
                struct room *room);

/* What one quick pass finds on the node, or ENDLESS_COST. */
struct cost preempt_estimate(const struct preemption *preemption, struct node *node);

/* Whether the pod's shape would fit the node without the pods whose priority is below `reach`. */
bool preempt_could_help(const struct pod *pod, int64_t reach, const struct node *node,
                        struct effort *effort);

/* The same of each node, by slot; above 0 for yes. */
const int32_t *preempt_table(const struct attempt *attempt, int64_t reach);

/* The node's extent without those pods: a quick test for all pods of one priority and reach. */
struct extent preempt_most_room(int64_t priority, int64_t reach, const struct node *node);
