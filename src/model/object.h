/* What every object from the API server has in common. It is the first member of each kind. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum kind {
    KIND_NODE,
    KIND_POD,
    KIND_QUOTA,
    KIND_COUNT,
};

/* An object is never edited to follow the cluster: each new version replaces it whole. */
struct object {
    struct arena arena; /* Owns the object itself and all that it points to. */
    enum kind kind;
    const char *key; /* Its identity within the kind: a pod's UID, else [namespace/]name. */
    const char *ns;  /* Empty for a kind that has no namespace. */
    const char *name, *uid, *version;
    const char *fault; /* Names the first malformed field, or NULL. */
    uint64_t digest;   /* Of the fields that allot reads; equal digests mean no news. */
    uint64_t listing;  /* Which of its kind's lists it was last seen in or after. */
};

void object_free(struct object *object); /* Accepts NULL. */
