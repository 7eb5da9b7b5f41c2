/* The simulation's administrators of GPU nodes: their ClusterPolicy, drivers, labels and slips. */
#pragma once

#include "simulation/world.h"

#define OPERANDS_NAMESPACE "gpu-operator"
#define BROKEN_VERSION "broken" /* A driver that never starts. */
#define WRONG_ACCOUNT "tampered"

#define HARDWARE_LABEL "feature.node.kubernetes.io/pci-10de.present"
#define SYSTEM_LABEL "feature.node.kubernetes.io/system-os_release.VERSION_ID"
#define DRIVER_LABEL "nvidia.com/gpu.deploy.driver"

void admins_init(struct world *world);
void admins_act(struct world *world);

/* What Node Feature Discovery says of a node that joins. The caller owns it. */
json_t *admins_make_features(struct world *world);

json_t *cluster_policy(struct store *store);
json_t *upgrade_policy(struct store *store); /* Only its autoUpgrade ever changes. */

/* The block of the ClusterPolicy, or the spec of the NVIDIADriver, that is meant for the node. */
json_t *driver_meant_for(struct store *store, const json_t *node);
