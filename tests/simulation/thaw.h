/*
 * The last season: all that was broken or closed is put right, and every pod that starts succeeds.
 * Nothing then stays to keep room from anybody, so what still waits can be judged with none of
 * the scheduler's code: it must be too much for the empty cluster.
 */
#pragma once

#include "simulation/world.h"

void thaw_begin(struct world *world);
void thaw_end_work(struct world *world);
bool thaw_is_complete(struct store *store, struct err *err);
