/* The operands' pods on one node, and whether its driver is the current one. */
#pragma once

#include "operator/gpu_node.h"

#define COMPONENT_LABEL "app.kubernetes.io/component"
#define DRIVER_COMPONENT "nvidia-driver"

const struct cached *const *residents_of(struct round *round, const struct gpu_node *node);

/* The oldest, so one that is leaving is still the node's driver. NULL if there is none. */
const struct cached *driver_pod_of(struct round *round, const struct gpu_node *node);
bool validator_is_ready(struct round *round, const struct gpu_node *node);

/* Names the template that the pod's DaemonSet has now; the empty text if that is not known. */
const char *driver_target(struct round *round, const struct cached *pod);

/* Its template has changed, or another DaemonSet is to take its place. */
bool driver_is_outdated(struct round *round, const struct gpu_node *node, const struct cached *pod);

/* Whether its successor would load the same modules, and so can take them over as they are. */
bool driver_stays_loaded(struct round *round, const struct gpu_node *node,
                         const struct cached *pod);

/* Whether the node is to pass from one NVIDIADriver to another. */
bool driver_changes_owner(const struct gpu_node *node);
