/* The volume types that were built into Kubernetes before CSI, in pods and in volumes. */
#pragma once

#include "dialect/decoder.h"
#include "model/shape.h"

/* How the volume in a PersistentVolume's spec is counted against attach limits. */
struct attachable read_attachable(struct decoder *decoder, const struct value *spec);

/* The same for the volumes that a provisioner will make. */
struct attachable provisioner_attachable(const char *provisioner);

void read_inline_disks(struct decoder *decoder, const struct value *spec, struct shape *shape);
