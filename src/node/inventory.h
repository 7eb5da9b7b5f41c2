/* The node's annotations from which the scheduler learns its cards. */
#pragma once

#include "base/json.h"
#include "dialect/dialect.h"
#include "node/catalog.h"

/* As a merge patch: null for each that the node must not have. Unless `is_open`, every card is
 * listed as unhealthy. */
json_t *inventory_annotations(const struct catalog *catalog, const struct dialect *dialect,
                              bool is_open);

/* Likewise for the node's capacity, which is now `shown`. */
json_t *inventory_capacity(const struct catalog *catalog, const json_t *shown);

const char *inventory_type(const struct gpu *gpu, struct arena *arena); /* In HAMi's spelling. */
