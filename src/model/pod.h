/* One version of a pod, and where the ledger has booked it. */
#pragma once

#include "model/object.h"
#include "model/shape.h"

struct claim_use {
    const char *key;
    bool ephemeral; /* The claim is made for this pod, which must own it. */
    struct pod *pod;
    struct link among_users; /* While the pod is booked. */
};

struct term_use {
    const struct pod_term *term;
    struct link among_users;
};

struct pod {
    struct object object;
    struct shape *shape; /* Held. */
    struct labels labels;
    uint64_t label_bits;
    struct claim_use *claims; /* Each claim once. */
    size_t claim_count;
    const char *scheduler_name;
    const char *node_name; /* NULL until it is bound. */
    int64_t priority;
    int64_t created_ms;
    bool may_preempt;
    bool gated, terminating, finished;
    bool has_record; /* Carries a record of cards, be it only a stale copy. */

    /* From its record once it is bound; from our own choice before that. */
    struct holding holding;
    const char *record_fault; /* Why its record cannot be read, or NULL. */

    /* What its status says of why it waits, and for which node; or NULL. */
    const char *shown_reason, *shown_message, *nominated_node;

    /* The ledger's to change. */
    struct node *node; /* Where it is booked, or NULL. */
    struct link on_node;
    struct arena booking_arena; /* For the holding of an unbound pod. */
    struct term_use *term_uses; /* One for each of its shape's terms, once it is booked. */
    bool tentative;             /* It only holds room, which others may not have left yet. */
    bool lifted;                /* Left out of its node's books for the length of a trial. */
};

static inline struct pod *as_pod(struct object *object)
{
    return (struct pod *)object;
}

static inline struct pod *pod_on_node(const struct link *link)
{
    return CONTAINER_OF(link, struct pod, on_node);
}
