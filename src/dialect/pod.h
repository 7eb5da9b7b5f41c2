/* Reads a Pod. */
#pragma once

#include "dialect/decoder.h"
#include "dialect/membership.h"
#include "model/pod.h"

/* Every cluster has these two classes. */
#define CLUSTER_CRITICAL_CLASS "system-cluster-critical"
#define NODE_CRITICAL_CLASS "system-node-critical"

struct pod_identity {
    const char *ns, *name, *uid;
    struct owner owner;
};

struct object *pod_decode(struct decoder *decoder, const struct value *root);

/* For pods that are kept: those of one controller, or of one namespace, keep their common texts
 * once. `glossaries` is a shelf of glossary.h. */
struct pod *pod_decode_sharing(const struct dialect *dialect, const struct value *root,
                               struct map *glossaries);

/* The pod that a controller would make from `template`, which lies somewhere below `root`. */
struct pod *pod_decode_template(const struct dialect *dialect, const struct value *root,
                                const struct value *template, struct pod_identity identity);
