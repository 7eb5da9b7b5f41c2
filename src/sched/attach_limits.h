/* How many volumes each CSI driver can attach to a node. */
#pragma once

#include "sched/attempt.h"

bool attach_limits_allow(const struct attempt *attempt, const struct node *node, struct miss *miss);
