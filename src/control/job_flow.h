/* The reconcilers of JobFlows and of the JobTemplates that they run. */
#pragma once

#include "control/round.h"

/* The decoder's root is the JobFlow. */
void job_flow_check(struct decoder *decoder);

void job_flow_reconcile(struct round *round);
void job_template_reconcile(struct round *round);

/* The round's subject is a Job that has ended. Until its JobFlow has recorded that, the Job must
 * stay, or the step would run again. */
bool job_flow_awaits_end(struct round *round, const struct value *job_metadata);
