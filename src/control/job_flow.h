/* The reconcilers of JobFlows and of the JobTemplates that they run. */
#pragma once

#include "control/round.h"

/* The decoder's root is the JobFlow. */
void job_flow_check(struct decoder *decoder);

void job_flow_reconcile(struct round *round);
void job_template_reconcile(struct round *round);
