/* Reads claims, volumes, storage classes and CSI's objects. */
#pragma once

#include "dialect/decoder.h"
#include "model/storage.h"

#define SELECTED_NODE_ANNOTATION "volume.kubernetes.io/selected-node"

struct object *claim_decode(struct decoder *decoder, const struct value *root);
struct object *volume_decode(struct decoder *decoder, const struct value *root);
struct object *storage_class_decode(struct decoder *decoder, const struct value *root);
struct object *csi_node_decode(struct decoder *decoder, const struct value *root);
struct object *csi_driver_decode(struct decoder *decoder, const struct value *root);
struct object *capacity_decode(struct decoder *decoder, const struct value *root);
struct object *attachment_decode(struct decoder *decoder, const struct value *root);

/* The claim that a controller would make from `template`, which lies somewhere below `root`. */
struct claim *claim_decode_template(const struct value *root, const struct value *template,
                                    const char *ns, const char *name, const char *controller_uid);
