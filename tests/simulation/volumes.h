/* The simulation's storage: a local volume on each node, a pod's own claim, and their controller.
 */
#pragma once

#include "simulation/store.h"

void volumes_init(struct store *store); /* After the nodes. */

/* Makes a claim, and adds it to the spec of a pod that is not stored yet. */
void volumes_add_claim(struct store *store, json_t *pod);

/* Binds claims, deletes those whose pods have gone, and frees their volumes. */
void volumes_tend(struct store *store);

/* Whether the bound pod's claim, if it has one, is bound to a volume on its node. */
bool volumes_are_at_hand(struct store *store, json_t *pod);
