/* Everyone in the simulation but the scheduler: users, kubelets and plugins, acting at random. */
#pragma once

#include "base/err.h"
#include "base/rng.h"
#include "support/store.h"

struct tally {
    int64_t binds, binds_with_volumes, binds_with_locks, evictions;
};

struct tenants {
    struct store *store;
    struct rng *rng;
    int pods_made;
    json_t *placed;  /* UID to the pod as it was bound, whatever has been done to it since. */
    json_t *excused; /* UIDs of the pods whose binds a lost node may have left without a lock. */
    struct tally tally;
    bool wronged; /* A write broke a promise. */
    struct err wrong;
};

void tenants_init(struct tenants *tenants, struct store *store, struct rng *rng);
void tenants_free(struct tenants *tenants);
void tenants_act(struct tenants *tenants);

/* Does what kubelets and controllers would in time: ends deleted pods, binds claims, frees locks.
 */
void tenants_catch_up(struct tenants *tenants);
