/* The series of NVIDIA's GPU Operator. */
#pragma once

#include "control/round.h"
#include "view/metrics.h"

/* The round needs no subject. */
void operator_metrics(struct round *round, uint64_t rounds, uint64_t refusals,
                      struct metrics *metrics);
