/* Plugins and volumes add to every container, so a small Job can describe a pod of gigabytes. */
#pragma once

#include "control/job_spec.h"

/* Refuses a Job with a pod that is too large for the API server, without making that. */
void job_check_pod_sizes(struct decoder *decoder, const struct job *job);
