/* The reconciler of Queues: opens and closes them, on command and along with their parents. */
#pragma once

#include "control/round.h"

void queue_reconcile(struct round *round);
