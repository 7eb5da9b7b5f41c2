/* The simulation's nodes, which lose and regain their cards, their CPUs and their existence. */
#pragma once

#include "simulation/world.h"

void nodes_init(struct world *world);
void nodes_act(struct world *world);
void nodes_mend(struct world *world); /* In the thaw: all are there, whole and open. */
