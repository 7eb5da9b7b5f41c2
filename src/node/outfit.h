/* What the kubelet is told to add to a container: its cards, and the limiter. */
#pragma once

#include "node/seats.h"

/* Its strings must outlive it. */
struct outfitter {
    const struct store *store;
    const char *cdi_kind;
    bool lifts_unit_limits; /* gpushare's label on the node says so. */
};

/* Each makes its answer in the arena, or returns NULL and an error. */

/* For a grant that has passed seats_vet(), and whose instances exist. It writes the limits. */
Kubelet__Outfit *outfit_granted(const struct outfitter *outfitter, const struct catalog *catalog,
                                const struct tenant *tenant, const struct ask *ask,
                                struct arena *arena, struct err *err);

Kubelet__Outfit *outfit_picked(const struct outfitter *outfitter, const struct catalog *catalog,
                               const struct offer *offer, const Kubelet__Choice *choice,
                               struct arena *arena, struct err *err);
