/* Clearing a node of pods through the Eviction API, by the rules of `kubectl drain`. */
#pragma once

#include "operator/gpu_node.h"

enum clearing_scope {
    CLEAR_GPU_USERS,
    CLEAR_ALL, /* That the rules select, and that are not marked to be spared. */
};

struct clearing {
    bool is_done;
    const char *failure; /* Or NULL. */
};

/* Evicts nothing unless all may go. */
struct clearing clear_node(struct round *round, const struct gpu_node *node,
                           enum clearing_scope scope, int64_t since_ms);

/* Whether a new driver would harm it, and no DaemonSet or kubelet would put it straight back. */
bool is_gpu_user(const struct cached *pod);

/* Or NULL. */
const struct cached *first_gpu_user(struct round *round, const struct gpu_node *node);
