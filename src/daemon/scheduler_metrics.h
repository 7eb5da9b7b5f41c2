/* The scheduler's /metrics page. */
#pragma once

#include "daemon/scheduler.h"

void scheduler_metrics(struct scheduler *scheduler, bool with_legacy_names, struct buf *out);
