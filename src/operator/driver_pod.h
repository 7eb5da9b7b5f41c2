/* The operands' pods on one node, and whether its driver is the current one. */
#pragma once

#include "operator/gpu_node.h"

#define REVISION_LABEL "controller-revision-hash"

/* The label by which the pod with a workload's driver is known. Passthrough has none. */
extern const struct label driver_marks[WORKLOAD_COUNT];

const struct cached *const *residents_of(struct round *round, const struct gpu_node *node);

/* The oldest, so one that is leaving is still the node's driver. NULL if there is none. */
const struct cached *driver_pod_for(struct round *round, const struct gpu_node *node,
                                    enum workload workload);

static inline const struct cached *driver_pod_of(struct round *round, const struct gpu_node *node)
{
    return driver_pod_for(round, node, node->workload);
}

bool validator_is_ready(struct round *round, const struct gpu_node *node);

/* The "metadata" or "spec" that a DaemonSet gives its pods. */
const struct value *template_part(struct round *round, const struct cached *daemon_set,
                                  const char *part);

/* Names the template that a DaemonSet has now; the empty text if that is not known. */
const char *newest_revision(struct round *round, const char *daemon_set_uid);

/* What an upgrade is to reach: that of the pod's DaemonSet, or else the node's next NVIDIADriver.
 */
const char *driver_target(struct round *round, const struct gpu_node *node,
                          const struct cached *pod);

/* Its template has changed, or another DaemonSet is to take its place. */
bool driver_is_outdated(struct round *round, const struct gpu_node *node, const struct cached *pod);

/* Whether its successor would load the same modules, and so can take them over as they are. */
bool driver_stays_loaded(struct round *round, const struct gpu_node *node,
                         const struct cached *pod);

/* Whether the node is to pass from one NVIDIADriver to another. */
bool driver_changes_owner(const struct gpu_node *node);
