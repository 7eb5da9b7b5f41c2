/* Series about the cards themselves, under allot's names, HAMi's and the DCGM exporter's. */
#pragma once

#include "node/site.h"
#include "view/metrics.h"

void card_metrics(const struct site *site, bool with_legacy_names, struct metrics *metrics);
