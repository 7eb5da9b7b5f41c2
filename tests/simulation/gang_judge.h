/* What the simulation demands of gangs and queues at rest, with none of the scheduler's code. */
#pragma once

#include "base/err.h"
#include "simulation/store.h"

bool gangs_are_in_order(struct store *store, struct err *err);
