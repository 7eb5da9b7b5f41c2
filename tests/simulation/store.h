/*
 * The simulated cluster's objects, and every version that they have had. Names are unique across
 * namespaces. An object's tree stays readable until the store is freed, even once it is removed.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "simulation/objects.h"

/* Oldest first, as they were when the loop began. */
#define STORE_FOR_EACH(each, store, resource)                                                      \
    for (json_t * (each), *const *each##s_left = store_list(store, resource);                      \
         ((each) = *each##s_left++);)

enum author {
    BY_SCHEDULER,
    BY_CONTROLLER,
    BY_OPERATOR,
    BY_OTHERS,
};

enum happening {
    CREATED,
    CHANGED,
    BOUND,
    DOOMED, /* Its deletion is accepted. This comes once, before the version that shows it. */
    REMOVED,
};

struct change {
    enum happening happening;
    enum author author;
    const char *resource;
    json_t *object;
};

struct version {
    size_t number;
    const char *json;
    const char *tags; /* What selectors see, as ",key=value,key=value,"; NULL for a removal. */
    const struct version *previous; /* Of the same object, or NULL. */
};

struct collection {
    const char *resource;
    struct map by_name;
    VEC(const struct version *) history;
    json_t *const *listed; /* What store_list() last returned. */
};

/* Set the first group and zero the rest. */
struct store {
    void (*on_change)(void *context, const struct change *change); /* Must change nothing. */
    void *context;
    enum author author; /* Of the changes that are made now. */

    struct map collections;
    VEC(json_t *) trees;
    struct arena arena;
    struct buf scratch;
    size_t version;
};

void store_free(struct store *store);

struct collection *store_collection(struct store *store, const char *resource);
json_t *store_get(struct store *store, const char *resource, const char *name); /* Or NULL. */
json_t *const *store_list(struct store *store, const char *resource); /* Followed by NULL. */
const struct version *store_latest(struct store *store, const char *resource, const char *name);

/* Takes over the object, whose name must be free, gives it a UID and an age, and returns it. */
json_t *store_create(struct store *store, const char *resource, json_t *object);

/* Both consume their JSON. As on a real server, a patch that changes nothing makes no version. */
void store_patch(struct store *store, const char *resource, json_t *object, json_t *patch);
void store_bind(struct store *store, json_t *pod, json_t *patch);

/* The first leaves a pod that may be running for its kubelet to remove. The second only marks. */
void store_delete(struct store *store, const char *resource, json_t *object);
void store_doom(struct store *store, const char *resource, json_t *object);
void store_remove(struct store *store, const char *resource, json_t *object);
