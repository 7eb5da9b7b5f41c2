/*
 * Judges a finished plan by the queues' shares.
 *
 * Where queues reclaim, priorities and shares must not undo each other's evictions. So a plan that
 * ends beyond its queue's share reclaims nothing, and evicts nobody for room that it would lose.
 */
#pragma once

#include "sched/plan.h"

bool plan_plays_fair(const struct plan *plan);
