/* The simulation's DaemonSet controller, and the probes of its pods. */
#pragma once

#include "simulation/world.h"

void daemon_sets_tend(struct world *world);

bool is_driver(const json_t *pod);                        /* Or template. */
json_t *driver_on(struct store *store, const char *node); /* Or NULL. */
json_t *template_of(const json_t *set);
