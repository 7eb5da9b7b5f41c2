/* What a node offers: a pure function of its cards and its settings. */
#pragma once

#include "base/vec.h"
#include "dialect/vendor.h"
#include "node/machine.h"
#include "node/settings.h"

#define SERVED_VENDORS_MAX 2

/* What stays the same for as long as the agent runs. */
struct service {
    const struct vendor *vendors[SERVED_VENDORS_MAX]; /* In whose words pods ask. */
    size_t vendor_count;
    bool is_standalone; /* No scheduler chooses cards. */
    int64_t unit_mib;   /* Of gpushare's resource. */
};

enum offer_kind {
    OFFER_SLOTS, /* An id is a container's place on some card. The scheduler has said which. */
    OFFER_UNITS, /* An id is a unit of some card's memory. Likewise. */
    OFFER_PICKS, /* An id is what the container gets. */
};

/* A card or a MIG instance, and its run of ids. */
struct ware {
    const struct gpu *gpu;
    const struct mig_instance *instance; /* Or NULL. */
    const char *uuid;
    int64_t copies;
    bool is_healthy;
};

/* One resource, as the kubelet knows it. */
struct offer {
    const char *resource;
    enum offer_kind kind;
    const char *separator; /* Between a ware's UUID and the copy's number; NULL if ids are bare. */
    bool gives_numa_hints;
    VEC(struct ware) wares;
};

/* A card that the scheduler hands out. */
struct shared_card {
    const struct gpu *gpu;
    struct share capacity; /* Its memory is in MiB, whatever the dialect. */
    bool is_partitioned;
};

/* It points into the machine and the settings. */
struct catalog {
    struct arena arena;
    const struct service *service;
    const struct settings *settings;
    const struct machine *machine; /* NULL while there is no driver. */
    VEC(struct offer) offers;
    VEC(struct shared_card) cards;
    struct buf remarks; /* On cards that are left out, or not used as configured. */
    const char *fault;  /* Why nothing is offered, or NULL. */
    bool is_mig_uneven; /* Under the strategy single. */
};

void catalog_make(struct catalog *catalog, const struct service *service,
                  const struct settings *settings, const struct machine *machine);
void catalog_free(struct catalog *catalog);

bool catalog_counts_units(const struct catalog *catalog);
bool catalog_shows(const struct catalog *catalog, const struct gpu *gpu); /* It is not hidden. */
int64_t catalog_memory_mib(const struct catalog *catalog, const struct gpu *gpu); /* Unscaled. */

/* Each returns NULL if there is none. A record's id is a UUID, or for gpushare a minor number,
 * which stays the same when another card goes. */
const struct offer *catalog_offer(const struct catalog *catalog, const char *resource);
const struct shared_card *catalog_card(const struct catalog *catalog, const char *recorded_id);
const struct ware *offer_ware(const struct offer *offer, const char *id);

char *offer_id(const struct offer *offer, const struct ware *ware, int64_t copy,
               struct arena *arena);
