/* The PodGroup by which a Job's pods start together. */
#pragma once

#include "control/job_spec.h"

const char *job_group_name(const struct job *job, struct arena *arena);
json_t *job_group_make(struct round *round, const struct job *job);

/* A patch that makes an existing group follow the Job's scaling and priority, or NULL.
 * `succeeded_gone` counts the pods that have succeeded, have been deleted and will not run again.
 */
json_t *job_group_update(struct round *round, const struct job *job, const struct value *group,
                         int64_t succeeded_gone);
