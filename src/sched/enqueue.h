/* Whether a gang may start at all, by its spec and its queue. Each is as explanation_refuse(). */
#pragma once

#include "sched/ceilings.h"
#include "sched/sharing.h"

/* Its group exists and is sound, and its queue takes work. */
bool enqueue_is_open(const struct gang *gang, struct explanation *why);

/* Its minimum of resources is within its queue's ceilings, and roughly within the cluster. */
bool enqueue_has_room(const struct sharing_rules *rules, const struct gangs *gangs,
                      const struct gang *gang, enum counting counting, struct explanation *why);

/* That minimum is within the cluster, with no allowance for overcommitment. */
bool enqueue_fits_cluster(const struct sharing_rules *rules, const struct gangs *gangs,
                          const struct gang *gang, struct explanation *why);

/* For a gang whose first pods are booked: there is room for the rest of that minimum too. */
bool enqueue_has_rest(const struct sharing_rules *rules, const struct gangs *gangs,
                      const struct gang *gang, struct explanation *why);
