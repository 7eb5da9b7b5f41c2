/*
 * The simulation's API server, less the network: versioned objects, their history, and the
 * writes that the scheduler makes. It serves the seeded simulation only. What it assumes of the
 * real one, tests/cluster checks against the real one.
 */
#pragma once

#include "base/json.h"
#include "base/vec.h"

struct change {
    const char *resource; /* Borrowed from the store's keys. */
    char *event;          /* A line of a watch. */
};

struct store {
    json_t *resources; /* Resource to name to object. Names are unique across namespaces. */
    VEC(struct change) history; /* Change i made version i + 1. */
    size_t compacted;           /* No watch can start before this version. */
    size_t writes;              /* By schedulers, those to the Lease aside. */

    /* Called with each pod that a scheduler is about to place, or to delete. */
    void (*on_bind)(void *context, json_t *pod);
    void (*on_delete)(void *context, json_t *pod);
    void *context;
};

void store_init(struct store *store);
void store_free(struct store *store);

/* Both borrowed. To change an object, edit it and put it again. */
json_t *store_all(struct store *store, const char *resource);
json_t *store_get(struct store *store, const char *resource, const char *name);

void store_put(struct store *store, const char *resource, json_t *object); /* Borrows `object`. */
void store_delete(struct store *store, const char *resource, const char *name);

/* Carries out a POST, PATCH or DELETE. Returns its status, and sets `*answer` for the caller. */
int store_write(struct store *store, const char *method, const char *path, const char *body,
                char **answer);

/* A member two levels down, such as "metadata", "name". */
json_t *member(const json_t *object, const char *outer, const char *inner);
const char *member_text(const json_t *object, const char *outer, const char *inner);

/* Applies a JSON merge patch, and consumes it. */
void merge_patch(json_t *target, json_t *patch);
