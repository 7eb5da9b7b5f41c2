/* What the simulation demands of gangs and queues, with none of the scheduler's code. */
#pragma once

#include "support/tenants.h"

/* Each returns what is wrong, as the end of a sentence, or NULL. The first is for a pod that has
 * just joined those that are placed. */
const char *gang_bind_wrong(struct tenants *tenants, json_t *pod);
const char *gangs_wrong_at_rest(struct tenants *tenants);
