/* Makes room under a queue's ceilings, which victims on any node can give. */
#pragma once

#include "sched/tolls.h"

/* Takes victims until the claimant's queue has room for the usage, once they have left. On a
 * failure some may have been taken. */
bool headroom_make(struct tolls *tolls, const struct usage *usage, struct cost *cost);
