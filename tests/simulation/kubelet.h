/* The simulation's kubelets: bound pods start, and deleted ones go, each in its own time. */
#pragma once

#include "simulation/world.h"

#define REJECTION_REASON "UnexpectedAdmissionError"

void kubelet_tend(struct world *world);

/* Does nothing to a pod that has ended already. */
void kubelet_end(struct world *world, json_t *pod, const char *phase);
