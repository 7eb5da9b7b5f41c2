/* Holds a launch until it is the container's turn, and has it timed. */
#pragma once

#include "limiter/cuda_types.h"

struct turn {
    struct context *context;
    struct span *span; /* NULL if the launch is not timed. */
};

struct turn turn_begin(CUstream stream);

/* Returns the driver's result. */
CUresult turn_end(struct turn turn, CUresult result);
