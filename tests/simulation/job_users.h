/* The simulation's users of Jobs, and the luck of their pods. Each Job has one task and one policy
 * at most. */
#pragma once

#include "simulation/world.h"

#define JOB_PODS_MOST 5

void job_users_act(struct world *world);

json_t *task_of(const json_t *job);
json_t *policy_of(const json_t *job); /* Or NULL. */
