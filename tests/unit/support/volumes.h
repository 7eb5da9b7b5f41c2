/* The simulation's storage: local volumes, claims named after their pods, and their controller. */
#pragma once

#include <stdbool.h>

#include "support/store.h"

void volumes_init(struct store *store, int nodes);

/* Makes a claim, and adds it to the spec of a pod that is not stored yet. */
void volumes_add_claim(struct store *store, json_t *pod);

/* If the pod has one. Its volume is free again at the next binding of claims. */
void volumes_remove_claim(struct store *store, json_t *pod);

void volumes_bind_claims(struct store *store);

/* Whether the bound pod's claim, if it has one, is bound to a volume on its node. */
bool volumes_are_at_hand(struct store *store, json_t *pod);
