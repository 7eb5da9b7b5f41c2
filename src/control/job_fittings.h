/*
 * What a Job's pods need beside them: claims, and the objects of its plugins.
 *
 * The latter are not watched. Once they have been made, the Job's status says so, in
 * controlledResources.
 */
#pragma once

#include "control/job_run.h"

/* Names a claim that the Job uses, does not make, and cannot find; or NULL. */
const char *job_missing_claim(struct job_run *run);

bool job_fittings_supply(struct job_run *run); /* Returns whether all are there already. */
void job_fittings_remove(struct job_run *run); /* Claims stay, as they hold the results. */
