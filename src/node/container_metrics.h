/* Series about each container's use of its cards, under the names of HAMi's monitor. */
#pragma once

#include "node/site.h"
#include "view/metrics.h"

void container_metrics(const struct site *site, bool with_legacy_names, struct metrics *metrics);
