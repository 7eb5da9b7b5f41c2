/* One try at one waiting pod: bind it, hold room for it, or block its line. */
#pragma once

#include "sched/sched.h"

void decide(struct sched *sched, struct waiter *waiter, int64_t now_ms, struct intent *intent);

/* Holds room again on the node that the pod's status names, if that still makes sense. */
void decide_nomination(struct sched *sched, struct waiter *waiter, int64_t now_ms);
