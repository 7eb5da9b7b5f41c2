/*
 * Passing a node's driver from one DaemonSet to the next, with no harm to running work.
 *
 * The old DaemonSet is deleted without its pods. The new one's pod waits, by anti-affinity, until
 * the upgrade has removed that orphan. An orphan of NVIDIA's operator that runs the very driver
 * that is wanted need not go at all: it is given the labels by which the new DaemonSet adopts it.
 */
#pragma once

#include "operator/gpu_node.h"

/* Whether a DaemonSet that is to go runs the driver of a node that still wants one. */
bool succession_is_due(struct round *round, const struct cached *daemon_set,
                       struct gpu_nodes nodes);

/* Has the node's orphan adopted if it can be, and removes one that the node has no use for. */
void succession_tend(struct round *round, const struct gpu_node *node);

/* Whether an orphan has a successor that is to take its place. Until then it is left alone. */
bool succession_replaces(struct round *round, const struct gpu_node *node,
                         const struct cached *orphan);

/* A scheduler would end a new pod's wait by preemption, if it had the higher priority. Returns a
 * driver's pod that this DaemonSet, once applied, might preempt, or NULL. */
const struct cached *succession_victim(struct round *round, const json_t *daemon_set,
                                       const struct driver_claim *claim, struct gpu_nodes nodes);
