/* Stream-ordered pools, and the pool that each device has for graphs.
 *
 * A pool takes memory from the card in chunks, and keeps it after a free. So the charge is the
 * pool's, and follows what the driver says it has reserved. */
#pragma once

#include "limiter/tenant.h"

struct pool;

/* The program has freed this much of the pool's memory. */
void pool_give_back(struct pool *pool, uint64_t bytes);

/* Pools shrink whenever the program synchronises, which we do not see. This catches up. */
void pools_refresh(void);

/* Returns to the card what its pools hold idle. */
void pools_trim(int card);

/* Charges for what the device's graphs have reserved; false, after saying so, if that
 * is too much. */
bool pools_cover_graphs(const struct device *device);
