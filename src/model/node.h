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
};

/* One version of a Node object. */
struct node_spec {
    struct object object;
    struct labels labels;
    struct taints taints; /* Including those that a cordon or a lost kubelet imply. */
    struct resources allocatable;
    const char *card_resource; /* The resource that counts its cards, or their slots. */

    enum inventory inventory;
    const char *inventory_fault;
    struct card *cards; /* By rising index. */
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

    uint64_t changed; /* The cluster's clock at its last change. */
    struct link by_change;
};

/* Net of what is booked and what is held. Negative when the node is short. */
int64_t node_free(const struct node *node, const char *resource);
struct share node_card_free(const struct node *node, size_t card);
struct share node_card_used(const struct node *node, size_t card);

/* How many whole cards a node without an inventory has. */
int64_t node_counted_cards(const struct node_spec *spec);

/* Returns card_count if there is no such card. */
size_t node_find_card(const struct node_spec *spec, const char *id);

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
