/* Makes the objects that an active Job lacks, and deletes those that it should not have. */
#pragma once

#include "control/job_machine.h"

/* What keeps the Job from making its pods; all NULL if nothing does. */
struct grounds job_hindrance(struct job_run *run);

/* It comes before any pod is made or deleted. Under the old minimum, a scheduler would start too
 * few pods, or take a Job that has shrunk for a broken gang. */
void job_resize_group(struct job_run *run);

/* Each goes by the run's new status, so that must be written first. */
void job_supply(struct job_run *run);
void job_clear_away(struct job_run *run);

/* Why work cannot be put in this queue, in the arena; or NULL. */
const char *queue_refusal(struct round *round, const char *name);
