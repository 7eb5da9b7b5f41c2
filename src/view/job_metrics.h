/* Jobs, as metrics. Each series lasts only as long as its Job. */
#pragma once

#include "control/cache.h"
#include "view/metrics.h"

void job_metrics(const struct cache *cache, struct metrics *metrics);
