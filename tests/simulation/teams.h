/* The simulation's users of queues and bare PodGroups, whose own controller replaces lost pods. */
#pragma once

#include "simulation/world.h"

#define GROUP_ANNOTATION "scheduling.k8s.io/group-name"
#define QUEUE_ANNOTATION "scheduling.volcano.sh/queue-name"
#define CAPPED_QUEUE "capped"
#define CAPPED_QUEUE_CARDS 3

void teams_init(struct world *world);
void teams_act(struct world *world);
void teams_replace_lost_pods(struct world *world);

const char *teams_pick_queue(struct world *world);

/* The PodGroup of a member, or NULL. */
json_t *group_of(struct store *store, json_t *pod);
