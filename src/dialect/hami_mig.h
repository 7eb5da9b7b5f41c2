/*
 * MIG in HAMi's dialect.
 *
 * Since v2.10 a plugin publishes each card's profiles and their placements, and a pod has an
 * annotation that says which it was given. Those are all of one layout. Before that the config
 * listed geometries, each a layout of its own, and a record named a slot as "GPU-a1[0-3]".
 */
#pragma once

#include "base/err.h"
#include "base/json.h"
#include "dialect/vendor.h"
#include "model/pod.h"

#define MIG_ANNOTATION "hami.io/vgpu-mig-allocations"
#define PLACED_LAYOUT 0 /* Geometry g is layout g + 1. */

bool hami_mig_read_profiles(const struct value *profiles, struct arena *arena,
                            struct partitions *partitions, struct err *err);

/* Those of the first geometry for this type of card; none if there is no such. */
struct partitions hami_mig_geometry(const struct vendor *vendor, const char *type);

/* Reads the "[0-3]" of an id. Returns NULL if it is malformed. */
const struct partition *hami_mig_read_slot(const char *suffix, struct arena *arena);

/* Gives the pod's grants the partitions that the annotation names. A grant that gets none is
 * taken to fill its card, so a malformed annotation needs no fault of its own. */
void hami_mig_read_allocations(const char *text, struct pod *pod, struct arena *arena);

/* The annotation's value, or NULL if no grant has a placement. */
json_t *hami_mig_allocations(const struct pod *pod);
