/*
 * All that a pod asks of a node and its neighbours. Pods that ask the same share one shape, and
 * with it the scheduler's verdict on every node. A shape never changes.
 */
#pragma once

#include "base/map.h"
#include "model/card.h"
#include "model/labels.h"
#include "model/peers.h"
#include "model/resources.h"
#include "model/storage.h"
#include "model/taint.h"

/* Why a pod waits, at the coarsest. */
enum wait_reason {
    WAIT_FOR_NODE, /* More or other nodes would help. */
    WAIT_FOR_QUOTA,
    WAIT_FOR_NAMED_NODE,
    WAIT_FOR_CLAIM,
    WAIT_FOR_PEERS,
    WAIT_FOR_QUEUE,
    WAIT_FOR_VICTIMS, /* It holds room on a node; so do the next two. */
    WAIT_FOR_VOLUMES,
    WAIT_FOR_LOCK,
    WAIT_INVALID,
    WAIT_UNSUPPORTED,
};

enum policy {
    POLICY_DEFAULT,
    POLICY_BINPACK,
    POLICY_SPREAD,
    POLICY_BEST_FIT, /* For nodes, and only as a yardstick in simulations. */
};

/* Which cards a pod accepts. An empty list is no constraint. */
struct card_filter {
    struct strings types, not_types; /* Parts of the type, in any case. */
    struct strings ids, not_ids;
    const char *modes; /* Contains the accepted modes; NULL for any. */
    bool same_numa;    /* All cards of one container are on one NUMA node. */
    bool unshared;     /* Only cards that nothing else uses now. */
    bool apart;        /* Only cards that no other pod of its gang has. */
};

/* Which of the accepted cards it prefers. */
struct card_preference {
    enum policy policy;
    bool by_numa;    /* Higher NUMA nodes first. */
    bool numa_first; /* That outranks the policy. */
    bool by_links;
    struct share weights; /* Of slots, memory and cores in a card's fullness. */
};

struct host_port {
    const char *protocol;
    const char *address; /* NULL for every address. */
    int64_t number;
};

/* A disk that the pod's spec names directly. Two pods of a node share it only to read. */
struct inline_disk {
    const char *id; /* NULL if any number of pods may share it. */
    bool read_only;
    struct attachable attachable;
};

struct shape {
    struct arena arena; /* Owns the shape itself and all that it points to. */
    const char *key;    /* Equal keys mean equal shapes. */
    uint64_t serial;    /* Short for the key, once it is in a ledger. */
    size_t holders;
    size_t card_pods;  /* The pods in that ledger that have it, if it asks for cards. */
    struct map *table; /* Where it is interned, or NULL. */

    struct resources requests; /* Without zeros; sorted by name. */
    struct selector node_labels;
    const struct node_selector *node_affinity; /* NULL for none. */
    struct tolerations tolerations;
    struct node_preferences node_preferences;
    enum policy node_policy;
    struct host_port *ports;
    size_t port_count;
    struct inline_disk *disks;
    size_t disk_count;
    struct pod_terms terms;
    struct spreads spreads;

    size_t container_count;
    const struct family *family;   /* NULL if it asks for no cards. */
    const struct family *asked_as; /* Whose words it asks in; most often the same. */
    bool mixes_families; /* It asks for another's too, which no record here accounts for. */
    struct card_requests cards;
    struct card_filter card_filter;
    struct card_preference card_preference;
    int64_t card_count; /* The most cards that its containers ask for at one time. */

    const char *refusal; /* Why no node will do, whatever the cluster holds; or NULL. */
    enum wait_reason refusal_reason;
    const char *referral; /* Why only kube-scheduler can choose its node; or NULL. */
    const char *excess;   /* A part of the spec that was too large to read; or NULL. */
    const char *warning;  /* Something that its owner should hear, though it can run; or NULL. */
};

/* For a shape that is being made. The first refusal stands. */
void shape_refuse(struct shape *shape, enum wait_reason reason, const char *message);

/* Likewise, for a part that is left out. allot then places no such pod, and one that is bound
 * anyway is booked without that part. */
void shape_leave_out(struct shape *shape, const char *message);

struct shape *shape_hold(struct shape *shape);
void shape_release(struct shape *shape); /* Accepts NULL. */

/* Takes over the caller's hold on `shape` and returns a hold on the table's equal one. */
struct shape *shape_intern(struct map *table, struct shape *shape);
