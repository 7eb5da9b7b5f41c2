/* Turns a plan into intents: binds for all of its pods, or else holds for all. */
#pragma once

#include "sched/plan.h"

/* A pod whose claim has lost what we chose for it, as when a provisioner gives up on a node; or
 * NULL. Such a plan must not be committed. */
struct waiter *plan_fallen_through(const struct plan *plan);

/* Empties the plan. Returns why its pods hold their room, or NULL if they are to be bound. */
const struct hold *plan_commit(struct plan *plan, int64_t now_ms, struct intent *intent);
