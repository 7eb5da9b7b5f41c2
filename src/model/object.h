/* What every object from the API server has in common. It is the first member of each kind. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/list.h"
#include "base/mem.h"

enum kind {
    KIND_NODE,
    KIND_POD,
    KIND_QUOTA,
    KIND_NAMESPACE,
    KIND_BUDGET,
    KIND_CLAIM,
    KIND_VOLUME,
    KIND_STORAGE_CLASS,
    KIND_CSI_NODE,
    KIND_CSI_DRIVER,
    KIND_CAPACITY,
    KIND_ATTACHMENT,
    KIND_CARD_BAN,
    KIND_PRIORITY_CLASS,
    KIND_QUEUE,
    KIND_HYPERNODE,
    KIND_POD_GROUP, /* From here on, each is a gang_spec. */
    KIND_COSCHEDULING_GROUP,
    KIND_REPLICA_SET,
    KIND_STATEFUL_SET,
    KIND_BATCH_JOB,
    KIND_COUNT,
};

/* An object is never edited to follow the cluster: each new version replaces it whole. */
struct object {
    struct arena arena; /* Owns the object itself and all that it points to. */
    enum kind kind;
    uint32_t listing; /* Which of its kind's lists it was last seen in or after. */
    const char *key;  /* Its identity within the kind: a pod's UID, else [namespace/]name. */
    const char *ns;   /* Empty for a kind that has no namespace. */
    const char *name, *uid, *version;
    const char *fault; /* Names the first malformed field, or NULL. */
    uint64_t digest;   /* Of the fields that allot reads; equal digests mean no news. */
    const char *group; /* What the ledger files it under, in the kinds that say so; or NULL. */
    struct link in_group;
};

/* The object of a link in a group, as whichever kind that group holds. */
static inline void *grouped_object(const struct link *link)
{
    return CONTAINER_OF(link, struct object, in_group);
}

void object_free(struct object *object); /* Accepts NULL. */
