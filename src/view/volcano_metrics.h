/* Queues, gangs and cards under the names that Volcano's dashboards read. */
#pragma once

#include "sched/sched.h"
#include "view/metrics.h"

void volcano_metrics(const struct sched *sched,
                     struct metrics *metrics); /* Refresh the shares first. */
