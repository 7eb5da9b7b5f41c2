/* The simulation's batch users: queues, gangs, and a controller that replaces their lost pods. */
#pragma once

#include "support/tenants.h"

#define GROUP_ANNOTATION "scheduling.k8s.io/group-name"
#define QUEUE_ANNOTATION "scheduling.volcano.sh/queue-name"
#define CAPPED_QUEUE "capped"
#define CAPPED_QUEUE_CARDS 3

void teams_init(struct tenants *tenants);
void teams_act(struct tenants *tenants);
void teams_replace_lost_pods(struct tenants *tenants);

const char *teams_pick_queue(struct tenants *tenants);

/* The PodGroup of a member, or NULL. */
json_t *group_of(struct store *store, json_t *pod);
