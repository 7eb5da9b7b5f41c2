/* The simulation's garbage collector. */
#pragma once

#include "simulation/store.h"

/* Deletes or orphans what has lost its owner, and ends the deletions that wait for no more. */
void collect_garbage(struct store *store);

/* The object that controls this one, even if it is being deleted; or NULL. */
json_t *live_owner_of(struct store *store, const json_t *object);
