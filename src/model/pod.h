/* One version of a pod, and where the ledger has booked it. */
#pragma once

#include "model/gang_spec.h"
#include "model/usage.h"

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

/* What the node's plugin made of a granted partition. */
struct instance {
    const char *id; /* NULL until it is made. */
    int64_t gpu_instance, compute_instance;
};

struct pod {
    struct object object;
    struct shape *shape;       /* Held. */
    struct glossary *glossary; /* Held, as some of its texts may be there; or NULL. */
    struct labels labels;
    uint64_t label_bits;
    struct claim_use *claims; /* Each claim once. */
    size_t claim_count;
    const char *scheduler_name;
    const char *node_name; /* NULL until it is bound. */
    const struct membership *membership;
    const char *role; /* In its group; or NULL. */
    int64_t own_priority;
    int64_t priority; /* Its group's, if that has one; else its own. */
    int64_t created_ms;
    bool may_preempt;
    bool gated, terminating, finished, succeeded;
    bool running;   /* Kept current only for a member of a group. */
    bool shielded;  /* Its owner says that it must not be evicted for others. */
    bool is_system; /* No group evicts it. */
    bool permanent; /* It comes with its node, so waiting for it to end is no use. */
    bool ours;      /* Its scheduler's name is one of ours. */
    bool stand_in;  /* Only room that is kept for some pod. */
    bool granted_by_us;
    bool handed_over; /* The node's plugin is done with it, for better or worse. */

    /* The ledger's to change. They are here to fill the word. */
    bool tentative; /* It only holds room, which others may not have left yet. */
    bool lifted;    /* Left out of its node's books for the length of a trial. */
    bool doomed;    /* Counted as leaving for the length of a plan. */

    /* From its record once it is bound; from our own choice before that. */
    struct holding holding;
    struct instance *instances;         /* One for each grant, or NULL. */
    const char *record_fault;           /* Why its record cannot be read, or NULL. */
    const struct family *copied_record; /* Whose it carries while unbound, or NULL. */
    int64_t turn_unix_s; /* Its place in the order in which a plugin serves pods, or 0. */

    /* What its status says of why it waits, and for which node; or NULL. */
    const char *shown_reason, *shown_message, *nominated_node;

    /* The ledger's to change. */
    struct node *node; /* Where it is booked, or NULL. */
    struct link on_node;
    struct gang *gang; /* NULL only for one that is not ours and names no group. */
    struct link in_gang;
    struct usage usage;         /* While it is booked. */
    struct link among_unbound;  /* While it is reserved or holds room. */
    struct arena booking_arena; /* For the holding of an unbound pod. */
    struct term_use *term_uses; /* One for each of its shape's terms, once it is booked. */
};

static inline struct pod *as_pod(struct object *object)
{
    return (struct pod *)object;
}

static inline bool pod_awaits_node(const struct pod *pod)
{
    return !pod->node_name && !pod->gated && !pod->terminating && !pod->finished;
}

static inline struct pod *pod_on_node(const struct link *link)
{
    return CONTAINER_OF(link, struct pod, on_node);
}
