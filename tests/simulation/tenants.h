/* The simulation's users of single pods, who make, change and delete them at random. */
#pragma once

#include "simulation/world.h"

#define CAPPED_NAMESPACE "capped"
#define RECORD_ANNOTATION "hami.io/vgpu-devices-allocated"

void tenants_init(struct world *world);
void tenants_act(struct world *world);

/* A pod's spec for allot, with one container of some size. The caller owns it. */
json_t *tenants_make_spec(struct world *world);

bool is_under_quota(json_t *pod);
bool is_for_allot(json_t *pod); /* It names allot, and has no gate. */
