/* What every rule needs during one attempt to place one pod. The ledger stands still meanwhile. */
#pragma once

#include "sched/card_search.h"
#include "sched/tables.h"

struct attempt {
    const struct ledger *ledger;
    struct tables *tables;
    const struct pod *pod;
    struct arena *arena; /* Freed when the attempt ends. */
    struct effort *effort;
};
