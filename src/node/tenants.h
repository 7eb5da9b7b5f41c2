/* The pods that are bound to this node, as far as the agent cares. */
#pragma once

#include "base/map.h"
#include "base/value.h"
#include "dialect/dialect.h"
#include "model/pod.h"
#include "node/store.h"

/* What the limiter reports of one container's use of one card. */
struct meter {
    struct limiter_card_usage usage;
    uint64_t window_start_ns, window_start_busy_ns;
    int64_t utilization; /* Percent, over the last window. */
};

/* A container that runs under the limiter. */
struct leash {
    char *folder;
    struct limiter_limits limits;
    struct meter meters[LIMITER_CARDS_MAX];
};

/* A container's limit of a resource that the scheduler grants. The kubelet calls once for each. */
struct ask {
    const char *container, *resource;
    int64_t count, priority;
    bool is_served;      /* As far as this process knows. */
    bool has_stopped;    /* It has run, and may be about to again. */
    struct leash *leash; /* Owned, or NULL. */
};

struct tenant {
    struct arena arena;
    const char *key, *ns, *name, *uid;
    struct ask *asks; /* In the order in which the kubelet calls. */
    size_t ask_count;
    bool is_admitted, is_finished; /* By its status. */
    bool is_refused;

    /* Both NULL for a pod that asks for nothing. Once it is pinned, its grant is in the store, and
     * no edit of its annotations changes what it is taken to hold. */
    struct pod *pod;
    char *grant_text;
    bool is_pinned;
    uint64_t listing;
};

/* Set the first two fields and zero the rest. */
struct tenants {
    const struct dialect *dialect;
    const struct store *store;
    struct map by_key; /* By namespace/name, which is all that the kubelet tells. */
    uint64_t listing;
    bool has_leavers; /* For whoever cleans up after them to clear. */
};

void tenants_put(struct tenants *tenants, const struct value *root);
void tenants_remove(struct tenants *tenants, const struct value *root);
void tenants_begin_list(struct tenants *tenants);
void tenants_end_list(struct tenants *tenants);
void tenants_free(struct tenants *tenants);

struct tenant *tenants_find(const struct tenants *tenants, const char *ns, const char *name);
bool tenants_has_live(void *tenants, const char *uid);

bool tenant_pin(const struct tenants *tenants, struct tenant *tenant, struct err *err);

/* Picks up the container's limits from the store, if it has any there. */
void tenant_read_leash(const struct tenants *tenants, const struct tenant *tenant, struct ask *ask);
