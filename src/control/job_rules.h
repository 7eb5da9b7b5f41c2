/* The rules that tie a Job's fields together, beyond what each field's own type says. */
#pragma once

#include "control/job_spec.h"

/* Each makes the first that is broken the decoder's fault. */
void job_check_rules(struct decoder *decoder, const struct job *job);
void check_topology(struct decoder *decoder, const struct value *parent);
