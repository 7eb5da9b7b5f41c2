/* Keeps a node's labels true, and takes it through its upgrade. */
#pragma once

#include "control/round.h"

void node_reconcile(struct round *round);
