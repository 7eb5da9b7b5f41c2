/* The metrics of HAMi's scheduler, so that its dashboards keep working. */
#pragma once

#include "model/ledger.h"
#include "view/metrics.h"

enum hami_names {
    HAMI_CURRENT, /* Since v2.9. */
    HAMI_LEGACY,
    HAMI_NAMINGS,
};

void hami_metrics(const struct ledger *ledger, enum hami_names naming, struct metrics *metrics);
