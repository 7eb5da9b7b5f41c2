/* Writes the statuses of PodGroups and Queues. A newer one replaces any that is still unsent. */
#pragma once

#include "daemon/actions.h"

void statuses_write_gang(struct actions *actions, const struct gang *gang,
                         const struct gang_status *status);
void statuses_write_queue(struct actions *actions, const struct queue_spec *queue,
                          const struct queue_status *status);
