/* Judges each bind and eviction as it lands, with none of the scheduler's code. */
#pragma once

#include "simulation/world.h"

/* Set the world and zero the rest. */
struct bind_judge {
    struct world *world;
    VEC(struct placement *) placed;
    size_t node_lost_at;  /* The store's version then. */
    struct map nominated; /* The nodes that ever were, by name. */
};

void bind_judge_observe(struct bind_judge *judge, const struct change *change);
void bind_judge_free(struct bind_judge *judge);

/* Looks for a plain pod that waits although it fits. */
bool binds_are_complete(const struct bind_judge *judge, struct err *err);
