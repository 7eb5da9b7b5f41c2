/*
 * Spells out the short forms of the templates' containers:
 *
 *   from: BLOCK   its image, pull policy, pull secrets and resources, unless it has its own
 *   env:          a list of mappings from names to values, or of Kubernetes' own entries. The last
 *                 word on a name counts. {field: PATH} is a field of the pod.
 *   mounts:       each has `host: PATH` or `volume: SOURCE`, `at:` unless that is the same path,
 *                 and a mount's own keys. `make` creates a host's folder. `filesOf: CONFIG_MAP`
 *                 mounts each of its files by itself, so that the folder's others stay.
 *
 * A container is privileged unless it has a securityContext.
 */
#pragma once

#include "operator/workshop.h"

void pod_spec_complete(struct workshop *workshop, json_t *spec);

/* Tells a driver's containers what they install, as a digest. While that is the same, NVIDIA's
 * images leave the modules loaded when they restart. */
void pod_spec_stamp_driver(json_t *spec);

/* Of any tree, whatever the order of its members. */
json_t *tree_digest(const json_t *tree);
