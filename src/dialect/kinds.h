/* The kinds of object that the scheduler reads: where they are served, and how to decode them. */
#pragma once

#include <stdbool.h>

#include "dialect/decoder.h"

/* What a kind is to a scheduler that only answers kube-scheduler. */
enum extender_need {
    EXTENDER_IGNORES,
    EXTENDER_USES, /* If it may read them. The peers' roles do not all allow that. */
    EXTENDER_NEEDS,
};

struct kind_info {
    const char *name; /* As in a manifest's `kind`. */
    const char *api_version;
    const char *resource;          /* As in a URL. */
    const char *extender_selector; /* Of the objects that could matter to such a one; or NULL. */
    bool namespaced;
    const char *only_namespace; /* Where it is watched, or NULL for everywhere. */
    bool optional;              /* Done without, if it is not served or may not be read. */
    enum extender_need extender;
    struct object *(*decode)(struct decoder *decoder, const struct value *root);
};

extern const struct kind_info kinds[KIND_COUNT];

/* Never fails: a malformed object carries its fault. The caller owns the result. */
struct object *object_decode(const struct dialect *dialect, enum kind kind,
                             const struct value *root);

/* Whether a manifest's apiVersion, which may be NULL, is of the same group as `known`. */
bool api_group_matches(const char *api_version, const char *known);

/* KIND_COUNT if the scheduler reads no such kind. */
enum kind kind_named(const char *api_version, const char *name);

/* An object's identity within its kind. It may be one of the arguments. */
const char *kind_key(enum kind kind, const char *ns, const char *name, const char *uid,
                     struct arena *arena);

/* The same, without decoding the rest. */
const char *kind_key_of(enum kind kind, const struct value *root, struct arena *arena);
