/*
 * The simulation's API server, less the network. It has no schemas and no admission. What it
 * assumes of the real one, tests/cluster checks against the real one.
 */
#pragma once

#include "net/http.h"
#include "simulation/route.h"
#include "simulation/world.h"

struct page {
    const char *json;
    size_t version;
};

/* Set the world and zero the rest. */
struct api_server {
    struct world *world;
    size_t compacted; /* No watch or list can go on from before this version. */
    VEC(struct page) pages;
    json_t *applied; /* By UID, what was last applied to each object. */
};

void api_server_free(struct api_server *server);

/* Whether a PodDisruptionBudget forbids its eviction now. */
bool is_under_budget(const struct world *world, const json_t *pod);

/* Carries out any request but a watch. Returns its status. */
int api_server_answer(struct api_server *server, const struct route *route,
                      const struct http_request *request, struct buf *answer);

/* How far a watch has come. */
struct cursor {
    const struct collection *collection;
    size_t next; /* In its history. */
};

/* Returns false, and gives the event that says so, if the version has expired. */
bool api_server_begin_watch(struct api_server *server, const struct route *route,
                            struct cursor *cursor, struct buf *events);

/* Passes over what the watch does not select. If that leaves an event, the second may be called. */
bool api_server_has_event(const struct route *route, struct cursor *cursor);
void api_server_take_event(const struct route *route, struct cursor *cursor, struct buf *events);

void api_server_end_watch(struct api_server *server, const struct route *route,
                          struct cursor *cursor, struct buf *events);
