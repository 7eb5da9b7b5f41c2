/* Follows the Node that a role runs on, and keeps what it publishes there. It writes only on
 * change. */
#pragma once

#include "base/json.h"
#include "dialect/writes.h"
#include "kube/watch.h"
#include "kube/writer.h"

/* Must not move once it is initialised. */
struct own_node {
    struct writer *writer;
    const char *name;
    char *selector;
    struct watch watch;
    json_t *shown; /* Its metadata and capacity; NULL while there is no such node. */
    bool is_listed, has_news;

    const char *time_label; /* The owner's to set: gets the time when any label changes; or NULL. */

    uint64_t last_patch; /* A hash. */
    bool is_writing;
    int repeats; /* Of that patch. */
    int64_t quiet_until_ms;
};

/* What the node is to have. Each may be NULL, and in each a null stands for absence. */
struct publication {
    json_t *annotations, *labels, *capacity;
};

void own_node_init(struct own_node *node, struct writer *writer, const char *name,
                   int64_t watch_timeout_s);
void own_node_free(struct own_node *node); /* The writer must have abandoned its writes first. */
int64_t own_node_tick(struct own_node *node);

const char *own_node_label(const struct own_node *node, const char *key); /* Or NULL. */
json_t *own_node_labels(const struct own_node *node);                     /* Borrowed, or NULL. */
json_t *own_node_capacity(const struct own_node *node);                   /* Likewise. */
struct reference own_node_reference(const struct own_node *node);

bool own_node_may_write(const struct own_node *node);

/* Consumes the publication. Returns whether the node has it all already. */
bool own_node_publish(struct own_node *node, struct publication publication);
