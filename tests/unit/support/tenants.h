/* Everyone in the simulation but the scheduler: users, kubelets and plugins, acting at random. */
#pragma once

#include "base/err.h"
#include "base/rng.h"
#include "support/store.h"

struct deeds {
    int64_t binds, binds_with_volumes, binds_with_locks, binds_in_gangs;
    int64_t evictions, evictions_from_gangs;
};

struct tenants {
    struct store *store;
    struct rng *rng;
    bool has_teams; /* See teams.h. */
    int pods_made;
    json_t *placed;  /* UID to the pod as it was bound, whatever has been done to it since. */
    json_t *excused; /* UIDs of the pods whose binds a lost node may have left without a lock. */
    struct deeds deeds;
    bool wronged; /* A write broke a promise. */
    struct err wrong;
};

void tenants_init(struct tenants *tenants, struct store *store, struct rng *rng);
void tenants_disband(struct tenants *tenants);
void tenants_act(struct tenants *tenants);

/* Does what kubelets and controllers would in time: ends deleted pods, binds claims, frees locks.
 */
void tenants_catch_up(struct tenants *tenants);

int tenants_pick(struct tenants *tenants, int count); /* From 0 to count - 1. */
json_t *tenants_make_container(struct tenants *tenants, const char *name, int cpus);
void tenants_remove_pod(struct tenants *tenants, json_t *pod);
void tenants_set_phase(struct tenants *tenants, json_t *pod, const char *phase);
