/* The judges of the ledger and of the caches: slow, obvious, and from scratch. */
#pragma once

#include "base/err.h"
#include "sched/sched.h"

/* Whether every node's, card's and namespace's books equal a sum over the ledger's pods. */
bool recount_agrees(const struct ledger *ledger, struct err *err);

/* Whether the cached verdicts for each waiting shape equal fresh ones. */
bool caches_agree(struct sched *sched, struct err *err);
