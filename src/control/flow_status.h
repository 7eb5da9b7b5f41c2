/* A JobFlow's account of its Jobs. It keeps those that have gone, so no step runs twice. */
#pragma once

#include "control/job_phase.h"
#include "control/round.h"

/* The old status, brought up to date with these Jobs in all but its own phase. */
json_t *flow_status_make(struct round *round, const struct value *old_status,
                         const struct cached *const *jobs);

bool flow_status_knows(const json_t *status, const char *job_name);
enum job_phase flow_status_phase(const json_t *status, const char *job_name);
