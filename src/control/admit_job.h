/* The admission of a Job, and of changes to one. */
#pragma once

#include "control/admission.h"

void review_job(struct review *review);
