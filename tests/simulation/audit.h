/* What the simulation demands of the memory of allot's processes, once the cluster is at rest. */
#pragma once

#include "simulation/replica.h"

/* Each must see just what the store holds, and keep nothing else. A scheduler that started now must
 * find nothing left to do. */
bool audit_replicas(struct world *world, const struct replica *replicas, size_t count,
                    struct err *err);

bool replicas_keep_room(const struct replica *replicas, size_t count); /* For some gang. */
