/* Keeps the operands of the ClusterPolicy and of each NVIDIADriver, and says how they stand. */
#pragma once

#include "control/round.h"

void cluster_policy_reconcile(struct round *round);
void nvidia_driver_reconcile(struct round *round);
