/* The tree of queues by which teams share a cluster, and what each has taken. */
#pragma once

#include "model/gang_spec.h"

#define ROOT_QUEUE "root"
#define DEFAULT_QUEUE "default"

struct queue_status {
    struct amounts allocated;
    int64_t groups[PHASE_COUNT];
};

/* One version of a Queue. */
struct queue_spec {
    struct object object;
    uint64_t rules_digest; /* Of all but `shown`. */
    const char *parent;    /* Or NULL. */
    int64_t weight, priority;
    struct amounts capability, deserved, guarantee;
    struct selector nodes; /* To which its pods are confined. */
    bool shielded;         /* Nothing is reclaimed from it. */
    bool fifo, closed, has_state;
    struct queue_status shown;
};

enum book {
    BOOK_WANTED,  /* By all pods that run or could. */
    BOOK_USED,    /* By bound and reserved pods. */
    BOOK_LEAVING, /* The part of that which is terminating. */
    BOOK_HELD,
    BOOK_AWAITED, /* The part of that which pods hold themselves, and not by stand-ins. */
    BOOK_COUNT,
};

/* It exists while there is such a Queue, or anything that names it. */
struct queue {
    char *name;
    const struct queue_spec *spec; /* One with every default, while there is no such Queue. */
    bool exists;
    struct queue *parent; /* NULL only for the root. */
    struct list children; /* By name. */
    struct link among_siblings;
    size_t depth;
    char *fault;     /* Why it takes no work, as the end of a sentence about it; or NULL. */
    bool is_bounded; /* Some capability or guarantee bears on it. */
    size_t gangs;
    struct tally books[BOOK_COUNT]; /* Its descendants' too. */

    /* The scheduler's. */
    struct tally deserved; /* See sched/shares.h. */
    struct tally doomed;   /* See sched/tolls.h. Nothing, outside a plan. */
    uint64_t sent_status;
};

static inline struct queue *sibling_queue(const struct link *link)
{
    return CONTAINER_OF(link, struct queue, among_siblings);
}

bool queue_is_within(const struct queue *queue, const struct queue *ancestor); /* Or is it. */

/* What stays once all that is leaving, or doomed, has gone. */
wide queue_staying(const struct queue *queue, const char *resource);
