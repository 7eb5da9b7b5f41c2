/* The ledger as metrics. Series are made afresh each time, so none outlives its object. */
#pragma once

#include "model/ledger.h"
#include "view/metrics.h"

void ledger_metrics(const struct ledger *ledger, struct metrics *metrics);
