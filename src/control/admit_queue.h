/* The admission of a Queue: by itself, and in its tree. */
#pragma once

#include "control/admission.h"

void review_queue(struct review *review);
void review_queue_deletion(struct review *review);
