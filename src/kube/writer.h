/*
 * The queue of writes to the API server.
 *
 * Many are in flight at once, but for one object at most one is in flight and one waits: a newer
 * write replaces an unsent one. Each must be safe to send twice.
 */
#pragma once

#include "base/heap.h"
#include "base/list.h"
#include "base/map.h"
#include "kube/api.h"

enum urgency {
    URGENCY_PLACEMENT, /* Binds, and the writes that binds wait for. */
    URGENCY_STATUS,
    URGENCY_EVENT, /* When too many wait, the oldest are dropped. */
    URGENCY_COUNT,
};

struct write;

/* Hears how a write ended, and returns whether to try it again after a pause. Only an Event's hears
 * of a 429. */
typedef bool write_callback(void *context, const struct write *write,
                            const struct http_response *response);

struct write {
    enum urgency urgency;
    const char *method, *content_type; /* Constants. */
    char *path, *body;
    char *key;     /* The object's identity, or NULL if order does not matter. */
    char *version; /* Of the object, for the callback's use; or NULL. */
    write_callback *on_done;
    bool (*is_wanted)(void *context, const struct write *write); /* Optional. Asked at each send. */
    void *context;

    /* In place of a body that is not worth its memory while it waits. The writer frees `notes`. */
    char *(*make_body)(const void *notes);
    void *notes;

    bool is_eviction; /* So that a budget's refusal is an answer like any other. */

    /* The writer's. */
    struct writer *writer;
    int failures;
    struct http_call *call;
    struct link link;
    int64_t sent_ms, retry_ms;
    struct heap_link retrying;
};

/* A pause holds back the less urgent writes too, but never the more urgent. */
struct pace {
    int failures; /* In a row. */
    int64_t paused_until_ms;
};

struct writer {
    struct platform *platform;
    int64_t open_until_ms;  /* Nothing is sent from then on. The owner's to set. */
    uint64_t sent, written; /* The second leaves out the reads that go this way. */
    int64_t round_trip_ms;  /* Of the write that ended last. */

    struct list ready[URGENCY_COUNT], flying[URGENCY_COUNT];
    struct list held; /* Behind a write in flight for the same object. */
    struct heap retrying;
    struct map unsent_by_key, flying_by_key;
    struct pace paces[URGENCY_COUNT];
};

void writer_init(struct writer *writer, struct platform *platform);
void writer_free(struct writer *writer);
int64_t writer_tick(struct writer *writer);

/* Takes over the strings of `write`. */
void writer_add(struct writer *writer, struct write write);

/* Whether another such write would be sent soon. */
bool writer_has_room(const struct writer *writer, enum urgency urgency);

size_t writer_in_flight(const struct writer *writer);
void writer_drop_unsent(struct writer *writer, const char *key);

/* Drops every write, calling no callback. Those that were in flight may land even so. */
void writer_abandon(struct writer *writer);
