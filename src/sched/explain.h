/* Judges every node for a pod that fits nowhere, and counts the reasons. */
#pragma once

#include "model/ledger.h"
#include "sched/explanation.h"
#include "sched/tables.h"

/* The result depends on the ledger alone, so a restart rewrites nothing. Free its message. */
struct explanation explain(const struct ledger *ledger, struct tables *tables,
                           const struct pod *pod, const bool *within);
