/* Graphs that allocate. They take their memory when they are uploaded or launched. */
#pragma once

#include "limiter/cuda_types.h"

/* Until this is called, graphs cost nothing to check. */
void graphs_expect_memory(void);

/* Has the graph take its memory now, while it can still be refused without having run. */
CUresult graph_admit(CUgraphExec graph, CUstream stream);
