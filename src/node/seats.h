/* A pod's record in terms of this node's cards, and the node's own check of it. */
#pragma once

#include "node/catalog.h"
#include "node/roll.h"
#include "node/tenants.h"

/* One container's part of one card. */
struct seat {
    const struct shared_card *card;
    int64_t memory_mib, cores;
    const struct partition *partition; /* Or NULL. */
};

struct seats {
    struct seat *items;
    size_t count;
};

/* In the arena. Leaves out cards that the node does not have. */
struct seats seats_of(const struct catalog *catalog, const struct tenant *tenant,
                      const struct ask *ask, struct arena *arena);

bool seat_is_whole(const struct seat *seat);
bool placements_overlap(struct placement a, struct placement b);
struct placement placement_of(const struct partition *partition);

/* Each is NULL if the card has none that matches the partition. */
const struct mig_profile *partition_profile(const struct gpu *gpu,
                                            const struct partition *partition);
const struct mig_instance *partition_instance(const struct gpu *gpu,
                                              const struct partition *partition);

/* Fails unless the scheduler made the grant for this very pod, and its cards are well and have room
 * beside all that has been handed out. The error is for the pod's owner. */
bool seats_vet(const struct catalog *catalog, const struct tenants *tenants,
               const struct roll *roll, const struct tenant *tenant, const struct ask *ask,
               struct err *err);
