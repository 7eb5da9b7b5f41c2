/* The outcome of a simulation, ready to be shown. */
#pragma once

#include "model/ledger.h"

enum pod_state {
    POD_RUNNING, /* It was bound in the input. */
    POD_PLACED,
    POD_WAITING,
    POD_PREEMPTED,
    POD_FINISHED,
};

struct pod_report {
    const char *ns, *name;
    enum pod_state state;
    const struct pod *pod; /* NULL once finished or preempted. */
    const char *reason;    /* Why it has no node, or NULL. */
};

struct report {
    const struct ledger *ledger;
    struct pod_report *pods; /* In input order. */
    size_t pod_count;
};

/* The cards that a report lists for one node. */
#define SHOWN_CARDS_MAX 512

/* The nodes that exist, by name, in the arena and followed by NULL. */
struct node **nodes_by_name(const struct ledger *ledger, struct arena *arena);

size_t report_count(const struct report *report, enum pod_state state);

/*
 * A node's cards are those of its inventory or, where they are only counted, made-up ones that
 * its pods fill in order. The kubelet will choose its own.
 */
size_t shown_card_count(const struct node *node);
int64_t shown_card_index(const struct node *node, size_t card);

/* Whether the booked pod holds that card of its node, and how much, in true MiB, if known. */
bool shown_card_is_held(const struct pod *pod, size_t card, struct share *share);
