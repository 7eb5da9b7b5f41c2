/*
 * A cache of tables that hold one number for each node: a shape's score, how many pods match a
 * selector, and so on. Placing a pod changes one node, so the next use of a table works out one
 * entry anew and not thousands.
 */
#pragma once

#include "model/ledger.h"

#define NO_ENTRY (-1) /* Also what every slot without a Node has. */

/* All zero is an empty cache. */
struct tables {
    struct map by_key;
    struct list by_use; /* The latest last. */
};

struct table_spec {
    const char *key; /* Names all that `entry` depends on, the node and the next two aside. */
    int32_t (*entry)(const void *context, const struct node *node);
    const void *context;
    bool ignores_pods; /* Then it is worked out whole, and only when some Node changes. */
    bool reads_namespaces;
};

/* The entries by node slot. They last until the next call. */
const int32_t *tables_get(struct tables *tables, const struct ledger *ledger,
                          struct table_spec spec);

/* The same, copied into the arena. */
const int32_t *tables_copy(struct tables *tables, const struct ledger *ledger,
                           struct table_spec spec, struct arena *arena);

void tables_free(struct tables *tables);
