/* One version of a pod, and where the ledger has booked it. */
#pragma once

#include "base/list.h"
#include "base/mem.h"
#include "model/object.h"
#include "model/shape.h"

struct pod {
    struct object object;
    struct shape *shape; /* Held. */
    const char *scheduler_name;
    const char *node_name; /* NULL until it is bound. */
    int64_t priority;
    int64_t created_ms;
    bool gated, terminating, finished;
    bool has_record; /* Carries a record of cards, be it only a stale copy. */

    /* From its record once it is bound; from our own choice while it is reserved. */
    struct holding holding;
    const char *record_fault; /* Why its record cannot be read, or NULL. */

    /* What its status says of why it waits, or NULL. */
    const char *shown_reason, *shown_message;

    struct node *node; /* Where it is booked, or NULL. The ledger's to change. */
    struct link on_node;
};

static inline struct pod *as_pod(struct object *object)
{
    return (struct pod *)object;
}

static inline struct pod *pod_on_node(const struct link *link)
{
    return CONTAINER_OF(link, struct pod, on_node);
}
