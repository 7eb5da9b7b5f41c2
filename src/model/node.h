/* A node: what the API server says of it, and its books. */
#pragma once

#include "base/list.h"
#include "base/vec.h"
#include "model/object.h"
#include "model/pod.h"

enum inventory {
    INVENTORY_NONE, /* Any cards are whole, and only counted. */
    INVENTORY_LISTED,
    INVENTORY_UNREADABLE,
    INVENTORY_EXCLUDED, /* The operator has told allot to leave this node's cards alone. */
};

/* What a node's device plugin needs, to tell which pod the kubelet is asking for. */
enum handover {
    HANDOVER_FREE,
    HANDOVER_IN_ORDER, /* Each bind lands before the next is sent. */
    HANDOVER_LOCKED,   /* Each bind takes the node's lock, and the plugin frees it. */
};

/* A node's cards of one family. */
struct stock {
    const struct family *family;
    const struct family *listed_as; /* Whose plugin hands them out; most often the same. */
    enum inventory inventory;
    const char *fault;   /* Why the inventory is unreadable, or NULL. */
    size_t first, count; /* Among the node's cards. */
    bool has_partitions;
    bool withdrawn; /* The kubelet would turn away a pod for them. Their tenants still count. */
    enum handover handover;
};

/* One version of a Node object. */
struct node_spec {
    struct object object;
    struct labels labels;
    struct taints taints; /* Including those that a cordon or a lost kubelet imply. */
    struct resources allocatable;
    bool set_aside; /* The operator has told allot to place nothing here. */

    struct stock *stocks;
    size_t stock_count;
    struct card *cards; /* By stock, then by rising index. */
    size_t card_count;
    const int32_t *links; /* card_count^2 scores of how well two cards are linked, or NULL. */

    const char *warning; /* A malformed hint that is done without, or NULL. */
};

struct account {
    char *resource; /* Owned. */
    int64_t allocatable;
    int64_t booked; /* May exceed allocatable: the cluster can take capacity away. */
    int64_t held;   /* By tentative pods, on top of that. */
};

/* The books stay while any pod names the node, even before or after the Node exists. */
struct node {
    char *name;
    const struct node_spec *spec; /* NULL while there is no such Node. */
    size_t slot;                  /* Its place among the cluster's nodes. */

    struct list pods; /* Bound, reserved and tentative. */
    VEC(struct account) accounts;
    struct share *booked, *held; /* For each of spec's cards. */
    size_t unrecorded_pods;      /* That use cards without saying which. */
    uint64_t barred;             /* Bit i is set while a card ban names card i. */
    uint64_t shunned;            /* Likewise for the cards that one trial must keep off. */
    uint64_t favoured;           /* And for those that it should try first. */
    const char *ban_fault;       /* Borrowed from that ban, or NULL. */
    bool stalled;                /* Its lock is not about to be free. */

    uint64_t changed;     /* The cluster's clock at its last change. */
    uint64_t respecified; /* The same for its Node. */
    struct link by_change;
};

/* Net of what is booked and what is held. Negative when the node is short. */
int64_t node_free(const struct node *node, const char *resource);
struct share node_card_free(const struct node *node, size_t card);
struct share node_card_used(const struct node *node, size_t card);

/* By the word of its node, and of any ban. */
bool node_card_is_healthy(const struct node *node, size_t card);

/* NULL if the node has no such cards. */
const struct stock *node_stock(const struct node_spec *spec, const struct family *family);

/* What binding such a pod here takes. */
enum handover node_handover(const struct node_spec *spec, const struct shape *shape);

/* Whether such a pod would have to wait for the node's lock. The node must exist. */
bool node_stalls(const struct node *node, const struct shape *shape);

/* The first of its stocks' faults, or NULL. */
const char *node_inventory_fault(const struct node_spec *spec);

/* How many whole cards it has that are in no inventory. */
int64_t node_counted_cards(const struct node_spec *spec);

/* Whether the two offer the same, their health, labels and taints aside. */
bool node_specs_are_alike(const struct node_spec *a, const struct node_spec *b);

/* Returns card_count if there is no such card. */
size_t node_find_card(const struct node_spec *spec, const struct family *family, const char *id);

/* The card of a booked pod's grant, or NULL if its node no longer has it. */
const struct card *node_card_of(const struct pod *pod, const struct grant *grant);

/* The first by name of the pods that close the node to new users of cards, or NULL. */
const struct pod *node_unrecorded_pod(const struct node *node);

/*
 * Takes a pod out of its node's books to see what would fit without it, or puts it back. Nothing
 * is marked as changed, so every lift must be undone before the ledger is next used.
 */
void node_set_lifted(struct pod *pod, bool lifted);

/* The ledger's half of booking; see ledger.h. */
void node_book(struct node *node, struct pod *pod);
void node_unbook(struct node *node, struct pod *pod);
void node_set_spec(struct node *node, const struct node_spec *spec);
void node_clear_books(struct node *node);

int node_compare_names(const void *a, const void *b); /* For sorting pointers to nodes. */
int pod_compare_names(const struct pod *a, const struct pod *b);
int pod_pointers_by_name(const void *a, const void *b); /* The same, for sorting. */
