/*
 * The ledger: every live object, and what is booked on each node, card and quota.
 *
 * It is a function of the objects and the reservations alone. Objects may arrive in any order,
 * and nothing that they say is refused: a pod is booked whether or not it fits.
 */
#pragma once

#include "base/map.h"
#include "model/gang.h"
#include "model/node.h"
#include "model/policy.h"
#include "model/quota.h"

/* All zero is an empty ledger. */
struct ledger {
    struct map objects[KIND_COUNT]; /* By key. Finished pods are not among them. */
    struct map finished;            /* Those that count for some gang. */
    uint32_t listing[KIND_COUNT];   /* How many lists of each kind have begun. */
    uint64_t changed[KIND_COUNT];   /* The clock at each kind's last change. */
    struct groups groups[KIND_COUNT];
    struct groups claim_users;  /* Of booked pods' claim_use, by the claim's key. */
    struct groups term_users;   /* Of booked pods' term_use, by the term's key. */
    struct list reserved, held; /* Of booked pods that are not bound. */
    struct map shapes;
    uint64_t shapes_seen;
    size_t card_pods;           /* Those that ask for cards, booked or not. */
    uint64_t card_pod_turnover; /* How often one has entered or left. */
    int64_t lowest_priority;    /* No booked pod has a lower one. */
    struct map quotas;          /* Of quota_books. */
    struct gangs gangs;

    VEC(struct node *) nodes; /* By slot. A slot is reused, but never freed. */
    VEC(struct node *) spare_nodes;
    struct map nodes_by_name;
    size_t stalled_nodes;
    uint64_t refits; /* How often a Node has come, gone, or changed its hardware. */

    uint64_t clock;              /* Advances with every change but to an unbooked pod. */
    struct list nodes_by_change; /* The latest last. */
};

/* As whichever struct the kind has; NULL if there is none, or if `key` is NULL. */
void *ledger_get(const struct ledger *ledger, enum kind kind, const char *key);
struct pod *ledger_pod(const struct ledger *ledger, const char *uid);
const struct list *ledger_group(const struct ledger *ledger, enum kind kind, const char *group);

bool ledger_query_matches(const struct ledger *ledger, const struct pod_query *query,
                          const struct pod *pod);

/*
 * Takes over `object`, and returns false if it was no news. A new version of a pod ends its
 * reservation: a bind carries the version that it was decided on, so that one can no longer land.
 */
bool ledger_put(struct ledger *ledger, struct object *object);

/* Returns false if there was no such object. `key` may be the object's own. */
bool ledger_remove(struct ledger *ledger, enum kind kind, const char *key);

/* Both book an unbound pod, until a new version of it arrives or the booking is cancelled. A hold
 * is tentative: its room is kept from others, and is not yet promised to it. */
void ledger_reserve(struct ledger *ledger, struct pod *pod, struct node *node,
                    struct grants grants);
void ledger_hold(struct ledger *ledger, struct pod *pod, struct node *node, struct grants grants);
void ledger_cancel(struct ledger *ledger, struct pod *pod);

/* Holds room like that of `pod`, for its gang, whatever becomes of the pod. The stand-in is in no
 * map; it is found among its gang's members, and must be dropped. */
struct pod *ledger_keep_room(struct ledger *ledger, const struct pod *pod, struct node *node,
                             struct grants grants);
void ledger_drop_stand_in(struct ledger *ledger, struct pod *stand_in);

/* Marks the node as changed, for what is cached about it. */
void ledger_touch(struct ledger *ledger, struct node *node);

void ledger_set_stalled(struct ledger *ledger, struct node *node, bool stalled);

/* To learn what vanished while nobody watched: begin, put all that is listed, ask for the rest. */
void ledger_begin_list(struct ledger *ledger, enum kind kind);
struct strings ledger_unlisted(const struct ledger *ledger, enum kind kind, struct arena *arena);

/* Walks, latest first, the nodes that changed after the clock read `since`. Start with NULL. */
struct node *ledger_next_changed(const struct ledger *ledger, const struct node *previous,
                                 uint64_t since);

void ledger_free(struct ledger *ledger);
