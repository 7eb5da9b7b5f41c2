/* Brings a Job's memory of its pods up to date, and raises an event for each difference. */
#pragma once

#include "control/job_run.h"

void job_slots_follow(struct job_run *run);
