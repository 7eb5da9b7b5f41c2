/*
 * A driver's pod from a new DaemonSet waits, by anti-affinity, until the upgrade has removed the
 * pod from the old one. A scheduler would end that wait by preemption, under running work, if the
 * new pod had the higher priority.
 */
#pragma once

#include "operator/gpu_node.h"

/* A driver's pod that those of this DaemonSet, once it is applied, might preempt. Or NULL. */
const struct cached *succession_victim(struct round *round, const json_t *daemon_set,
                                       const struct driver_claim *claim, struct gpu_nodes nodes);
