/*
 * Everyone in the simulation but the scheduler: users, kubelets and device plugins, acting at
 * random. It also judges each bind as it lands, with none of the scheduler's code.
 */
#pragma once

#include "base/err.h"
#include "base/rng.h"
#include "support/store.h"

struct tenants {
    struct store *store;
    struct rng *rng;
    int pods_made;
    json_t *placed; /* UID to the pod as it was bound, whatever has been done to it since. */
    size_t binds;
    bool wronged; /* A bind broke a promise. */
    struct err wrong;
};

void tenants_init(struct tenants *tenants, struct store *store, struct rng *rng);
void tenants_free(struct tenants *tenants);
void tenants_act(struct tenants *tenants);

/* Does what kubelets would in time: ends the pods that are being deleted. */
void tenants_finish_deletions(struct tenants *tenants);
