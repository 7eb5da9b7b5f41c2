/* What an upgrade needs to know of a pod on its node. */
#pragma once

#include "dialect/decoder.h"
#include "model/labels.h"

#define RETIRING_ANNOTATION "allot.dev/retiring"
#define DRIVER_DIGEST_VARIABLE "DRIVER_CONFIG_DIGEST"

struct resident_facts {
    struct labels labels;
    const char *gang;       /* Or NULL. */
    const char *daemon_set; /* That controls it, or NULL. */
    bool uses_gpus, has_empty_dir, is_static, ready;

    int64_t restarts;    /* The most of any container that is not ready. */
    const char *waiting; /* Why one of them is not running, or NULL. */

    /* Of a driver's pod. Each may be NULL. */
    const char *driver_digest, *retiring, *priority_class;
    const char *image; /* Its first container's, if it has no controller. */
};

struct resident_facts *resident_facts_decode(struct decoder *decoder, const struct value *root);

/* Of a pod or its template; NULL if it has none. */
const struct value *driver_digest_of(const struct value *pod_spec);
