/*
 * A live cluster in the scheduler's own books, for commands that only look. It lists and watches,
 * and never writes. Nor does it take a step of scheduling, so only bound pods are booked.
 */
#pragma once

#include "dialect/dialect.h"
#include "kube/client.h"
#include "kube/watch.h"
#include "sched/sched.h"
#include "view/report.h"

/* Gets each object as the API server sent it, for fields that the model does not keep. `object`
 * lasts for the call, and so does `decoded`, which is NULL if the object has been deleted. */
typedef void observer_tap(void *context, enum kind kind, const struct value *object,
                          const struct object *decoded);

/* What it points to must outlive the observer. */
struct observer_options {
    struct sched_options sched;
    const struct dialect *dialect;
    bool follows;      /* Go on watching after the first lists. */
    observer_tap *tap; /* Or NULL. */
    void *context;
};

struct observer_feed {
    struct observer *observer;
    enum kind kind;
    struct watch watch;
};

/* Must not move once it is initialised. */
struct observer {
    struct client *client;
    struct observer_options options;
    struct sched sched;
    struct observer_feed feeds[KIND_COUNT];
    uint64_t events; /* Rises whenever the books may have changed. */
};

/* The client must be open, and outlive it. */
void observer_init(struct observer *observer, struct client *client,
                   const struct observer_options *options);
void observer_free(struct observer *observer);

/* Blocks until every kind is listed. Only nodes and pods must be readable; other kinds that are
 * forbidden or not served count as empty. */
bool observer_load(struct observer *observer, struct err *err);

/* For one that follows: runs a turn of the client's loop, which ends with the first callback or at
 * `deadline_ms`. Faults are retried for ever. */
void observer_wait(struct observer *observer, int64_t deadline_ms);

/* Returns false, and says why, while the books may be out of date. */
bool observer_is_current(const struct observer *observer, struct err *err);

bool observer_is_shut_out(const struct observer *observer); /* Of nodes or pods, by its rights. */

/* Fills the empty `list` with the kinds that it was forbidden to load. */
void observer_list_gaps(const struct observer *observer, struct buf *list);

/* Every live pod by name, a waiting one with the reason that its status shows. It brings gangs and
 * shares up to date, and lasts until the next wait. */
struct report observer_report(struct observer *observer, struct arena *arena);
