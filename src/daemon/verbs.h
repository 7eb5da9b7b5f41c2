/* The extender's questions that are answered at once. Each returns its answer, or NULL and an
 * error. The scheduler must be current. */
#pragma once

#include "base/json.h"
#include "daemon/scheduler.h"

typedef json_t *verb(struct scheduler *scheduler, const struct value *request, struct err *err);

verb verb_filter;          /* HAMi's: one node, on which room is kept. */
verb verb_gpushare_filter; /* Every node that fits. */
verb verb_prioritize;
verb verb_preempt;
