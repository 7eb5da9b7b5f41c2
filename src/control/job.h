/*
 * The reconciler of Jobs.
 *
 * Each round works out the new status from the old one and the pods as they are. That is written
 * first, against the version that was read, and only then is anything made or deleted. So a crash
 * at any point leaves a status from which the next round does the rest.
 */
#pragma once

#include "control/round.h"

void job_reconcile(struct round *round);
