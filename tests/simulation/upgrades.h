/* What the operator's judges read from nodes and from the ClusterPolicy, with none of its code. */
#pragma once

#include "simulation/store.h"

const char *upgrade_label_of(const json_t *node); /* Or the empty text. */
bool is_upgrading(const json_t *node);            /* One that has failed still is. */
bool has_failed_upgrade(const json_t *node);

bool wants_driver(const json_t *node);
bool is_cordoned(const json_t *node);
bool is_down(const json_t *node); /* Not ready. */

static inline bool is_in_service(const json_t *node)
{
    return !is_cordoned(node) && !is_down(node);
}

/* How many of so many nodes may be upgrading, and how many out of service. */
int64_t places_allowed(struct store *store, int64_t nodes);
int64_t outages_allowed(struct store *store, int64_t nodes);
