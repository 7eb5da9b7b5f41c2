/* A pod's containers in the order in which they start: init containers, then the others. */
#pragma once

#include "dialect/decoder.h"
#include "model/card.h"

struct container {
    const char *name;
    enum container_role role;
    bool listed_as_init;
    const struct value *value;
    const struct value *requests, *limits; /* Mappings, or NULL. */
    const struct value *status;            /* The kubelet's, or NULL. */
};

struct containers {
    struct container *items; /* Owned; release with free(). */
    size_t count;
};

/* Its limit of the resource, else its request, else NULL. `resource` may be NULL. */
const struct value *container_resource(const struct container *container, const char *resource);

struct containers read_containers(struct decoder *decoder, const struct value *spec,
                                  const struct value *status);
