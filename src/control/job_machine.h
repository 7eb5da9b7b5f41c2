/* A Job's state machine. It changes the run's status and memory, and asks for no deed. */
#pragma once

#include "control/job_run.h"

/* Why something is done, for the status and an Event. */
struct grounds {
    const char *reason, *message;
};

/* Returns false if the action means nothing in this phase, has no target, or would restart a Job
 * whose spec is invalid. */
bool job_act(struct job_run *run, const struct incident *incident, struct grounds grounds);

/* Takes the step that the counts of pods call for, if there is one. */
void job_advance(struct job_run *run);

/* Ends a Job at once, as for a spec that it can never start with. */
void job_fail(struct job_run *run, struct grounds grounds);
