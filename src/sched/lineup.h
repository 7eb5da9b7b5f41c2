/* The nodes that exist, in the order of their names, and sorted into kinds by their hardware. */
#pragma once

#include "model/ledger.h"

#define NODE_KINDS_MAX 128
/* For a node that has no cards, or partitioned ones, or when there are too many kinds. */
#define NO_KIND NODE_KINDS_MAX

struct node_kind {
    const struct node *sample; /* The first by name. Its hardware stands for all. */
    struct card card;          /* Its family and capacity only. */
    int64_t cards_each, cpu_milli, memory_mib;
    int64_t cards; /* Of all its nodes. */
};

struct berth {
    uint32_t place; /* In the order of names. */
    uint32_t kind;
};

/* All zero is that of an empty ledger. */
struct lineup {
    uint64_t as_of; /* The ledger's count of refits. */
    VEC(struct node *) nodes;
    struct berth *berths; /* By slot, for the nodes that exist. */
    size_t berth_count;
    VEC(struct node_kind) kinds;
    int64_t cards, most_cards_each, most_cpu_milli; /* Over all kinds. */
};

/* Returns whether it had to be made anew. */
bool lineup_update(struct lineup *lineup, const struct ledger *ledger);
void lineup_free(struct lineup *lineup);

/* False for a node that is not the ledger's, such as one that an autoscaler asks about. */
bool lineup_has(const struct lineup *lineup, const struct node *node);

/* How much of one such card a request takes, by the larger of its memory and cores; at most 100. */
int64_t kind_percent_taken(const struct node_kind *kind, const struct card_request *request);

/* The same summed over all the cards of a pod, for as long as it runs. */
int64_t kind_percent_asked(const struct node_kind *kind, const struct shape *shape);

/* An init container's cards count only if the pod has no others. */
static inline bool request_lasts(const struct shape *shape, const struct card_request *request)
{
    return request->role == ROLE_LASTING || request == &shape->cards.items[shape->cards.count - 1];
}
