/* Judges each bind and eviction of the simulation as it lands, with none of the scheduler's code.
 */
#pragma once

#include "support/tenants.h"

/* Small, so that pods compete. Capacity may vanish for a while, but never exceeds these. */
#define NODES 4 /* The last has whole, counted cards. */
#define CARDS 2
#define CARD_MIB 16000
#define NODE_CPUS 12
#define QUOTA_MIB 24000
#define TOP_PRIORITY 2

/* The store's callbacks. A wrong is recorded in the tenants, which are their context. */
void judge_bind(void *context, json_t *live);
void judge_eviction(void *context, json_t *pod);

int64_t judge_card_mib(json_t *pod); /* Of a bound pod, on all its cards. */
