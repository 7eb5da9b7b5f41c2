/* One version of an object, cut down to what controllers read. */
#pragma once

#include "base/list.h"
#include "control/api_kinds.h"
#include "control/node_facts.h"
#include "control/pod_facts.h"
#include "control/resident_facts.h"

struct cached {
    struct arena arena;        /* Owns the object itself and all that it points to. */
    struct glossary *glossary; /* Or NULL. It has the texts that the arena lacks. */
    enum api_kind kind;
    const char *key, *ns, *name, *uid;
    const char *owner_uid; /* Of its controller, or NULL. */
    const char *index;     /* See api_kinds.h. */
    int64_t version;       /* Later versions of one kind have higher numbers. */
    int64_t created_ms;
    bool terminating;

    const char *json;      /* The fields that its kind keeps. */
    const char *phase;     /* Its status's word for how it stands, or the empty text. */
    struct pod_facts *pod; /* This and the next two are each only of their kind. */
    struct node_facts *node;
    struct resident_facts *resident;
    uint64_t digest; /* Equal digests mean no news. */

    /* The cache's. */
    uint64_t listing;
    bool is_ahead; /* It came in the answer to a write, and the watch has not reached it. */
    bool is_gone;  /* See cache_remove(). */
    struct link by_owner, by_index;
};

struct cached *cached_decode_sharing(struct map *glossaries, enum api_kind kind,
                                     const struct value *root);

static inline struct cached *cached_decode(enum api_kind kind, const struct value *root)
{
    return cached_decode_sharing(NULL, kind, root);
}

void cached_free(struct cached *cached); /* Accepts NULL. */

/* Of any object; 0 if it has none. */
int64_t object_version(const struct value *root);
