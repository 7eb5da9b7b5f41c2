/*
 * A cache of tables that hold one number for each node: a shape's score, how many pods match a
 * selector, and so on. Placing a pod changes one node, so the next use of a table works out one
 * entry anew and not thousands.
 */
#pragma once

#include "sched/sketchbook.h"

#define NO_ENTRY (-1) /* Also what every slot without a Node has. */

struct node_table {
    char *key;
    uint64_t as_of, edition; /* Both 0 in a new one. */
    int32_t *entries;
    size_t count;
    struct link by_use;
};

/* All zero is an empty cache. Free it before the ledger. */
struct tables {
    struct sketchbook sketchbook; /* What scores are worked out from. */
    struct map by_key;
    struct list by_use; /* The latest last. */
};

struct table_spec {
    const char *key; /* Names all that `entry` depends on, the node and the next three aside. */
    int32_t (*entry)(const void *context, const struct node *node);
    const void *context;
    bool ignores_pods; /* Then it is worked out whole, and only when some Node changes. */
    bool reads_namespaces;
    uint64_t edition; /* When it changes, so may every entry. */
};

/* The entries by node slot. They last until the next call. */
const int32_t *tables_get(struct tables *tables, const struct ledger *ledger,
                          struct table_spec spec);

/* The same, copied into the arena. */
const int32_t *tables_copy(struct tables *tables, const struct ledger *ledger,
                           struct table_spec spec, struct arena *arena);

/* For a caller that keeps the entries up to date itself. It has at least `count`, and new ones are
 * NO_ENTRY. It outlasts the opening of one other table. */
struct node_table *tables_open(struct tables *tables, const struct ledger *ledger, const char *key,
                               size_t count);

void tables_free(struct tables *tables);
