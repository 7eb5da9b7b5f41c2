/* Turns a Job's events into actions, at once or when their timeouts have run out. */
#pragma once

#include "control/job_run.h"

/* The first policy that matches: of the task, if there is one, and then of the Job. Or NULL. */
const struct job_policy *job_policy_for(const struct job *job, const struct task *task,
                                        enum job_event event, int64_t exit_code);

/* For an event that has just happened. `task` is NULL if it is the whole Job's. */
void job_raise(struct job_run *run, enum job_event event, const struct task *task, int64_t index,
               int64_t exit_code);

/* Raises the events that are states: a pod that is pending for too long, a task that keeps
 * crashing, a group that is Unknown. Then runs the timers. */
void job_raise_standing(struct job_run *run);
