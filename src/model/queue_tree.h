/* Keeps the queues' tree. One that is malformed stops only itself, and hangs from the root. */
#pragma once

#include "base/map.h"
#include "model/queue.h"

/* All zero is empty. */
struct queue_tree {
    struct map by_name;
    struct queue *root;       /* NULL while it is empty. */
    const char *default_name; /* Borrowed; NULL for the usual. It works without a Queue. */
    bool is_stale;            /* Its shape or its rules have changed since it was last arranged. */
};

/* NULL names the default. Release it when it is no longer named. */
struct queue *queue_tree_hold(struct queue_tree *tree, const char *name);
void queue_tree_release(struct queue_tree *tree, struct queue *queue);

/* `spec` may be NULL. Any earlier one must still exist. */
void queue_tree_set_spec(struct queue_tree *tree, const char *name, const struct queue_spec *spec);

/* Works out every parent and fault anew, and leaves all books empty. */
void queue_tree_arrange(struct queue_tree *tree);

/* By name, in the arena, and followed by NULL. */
struct queue **queue_tree_list(const struct queue_tree *tree, struct arena *arena);
void queue_tree_free(struct queue_tree *tree);
