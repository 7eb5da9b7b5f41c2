/* Chooses hardware partitions for a pod's containers. One card may give a container several. */
#pragma once

#include "sched/card_search.h"

/* As card_search(), on the stock's partitioned cards. */
bool partition_search(const struct shape *shape, const struct node *node, struct share quota,
                      struct effort *effort, struct card_choice *choice, struct miss *miss);
