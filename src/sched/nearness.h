/* Seats some pods inside one domain: the nearest in which they fit, around those that run already.
 */
#pragma once

#include "sched/plan.h"

struct gathering {
    const struct closeness *closeness;
    const bool *within;    /* As plan_seat() has it. */
    struct node **anchors; /* Where its other pods are. */
    size_t anchor_count;
    const struct pod *sample; /* One of the pods to seat. */
    bool will_grow;           /* More pods wait than are seated now. */

    /* The first seats the pods, or fails with only some seated. The second is as plan_undo(). */
    bool (*seat)(void *context, const bool *within);
    void (*undo)(void *context, size_t seats_kept);
    void *context;
};

/* A failure leaves the plan as it was. */
bool nearness_gather(struct plan *plan, const struct gathering *gathering);
