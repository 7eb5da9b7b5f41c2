/* HAMi's device plugin, on the simulated nodes that have no agent. */
#pragma once

#include "simulation/store.h"

#define LOCKING_NODES 2 /* The first so many. */

const char *lock_of(json_t *node); /* Or NULL. */

/* Whether binding the pod must take its node's lock, and has not. */
bool plugin_would_miss(struct store *store, json_t *pod);

/* Serves each pod that is bound and named by its node's lock. Like an operator, it also frees a
 * lock that has come to name another scheduler's pod, which only its expiry would otherwise. */
void plugin_serve(struct store *store);
