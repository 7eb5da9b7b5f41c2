/* What each role that reconciles is for: what it follows, runs and reports. */
#pragma once

#include "daemon/engine.h"
#include "view/metrics.h"

struct charter {
    const char *reporter, *activity;
    const struct mirrored_kind *kinds;
    size_t kind_count;
    const struct office *offices;
    void (*log_loaded)(const struct cache *cache);
    void (*write_metrics)(const struct engine *engine, struct metrics *metrics);
};

extern const struct charter job_charter;      /* Volcano's Jobs, flows and queues. */
extern const struct charter operator_charter; /* It needs the operands' settings. */
