/* Makes one of a Job's pods from its task's template, and the claims that they mount. */
#pragma once

#include "control/job_spec.h"

/* What a pod is marked with, of how the Job stands. */
struct job_stamp {
    const char *group_name;
    int64_t version, retries;
};

json_t *job_claim_make(const struct job *job, const struct job_volume *volume);
json_t *job_pod_make(const struct job *job, const struct task *task, int64_t index,
                     struct job_stamp stamp);
