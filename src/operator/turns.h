/*
 * Says which nodes may begin their upgrade: idle ones first, those of one gang together, and never
 * more than the policy allows.
 *
 * A write can land long after it was given up, so it takes two to let a node in. The first marks
 * it, which harms nobody. The second is sent only while all marked nodes fit within the limits, and
 * is void once the mark is gone.
 */
#pragma once

#include "operator/gpu_node.h"

void turns_reconcile(struct round *round); /* For a ClusterPolicy. */

/* How many more nodes could begin now, under all the rules. */
int64_t turns_available(const struct gpu_policy *policy, struct gpu_nodes nodes);
