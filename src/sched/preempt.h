/* Finds the cheapest way to make room for a pod that fits nowhere. It evicts nobody. */
#pragma once

#include "sched/place.h"
#include "sched/victims.h"

struct preemption {
    struct trial *trial;
    const struct evictions *evictions;
    bool may_evict; /* Even without it, a pod may take room that a lesser one only holds. */
};

/* On OUTCOME_FITS, the trial's placement is for the moment when the room has been made. */
enum outcome preempt_anywhere(const struct preemption *preemption, struct room *room);
bool preempt_on(const struct preemption *preemption, struct node *node, struct room *room);

/* Whether the pod's shape would fit the node without all the pods that it outranks. */
bool preempt_could_help(const struct pod *pod, bool may_evict, const struct node *node,
                        struct effort *effort);
