/* The contexts on limited devices: what they cost, and what ends with them. */
#pragma once

#include "limiter/tenant.h"
#include "limiter/timeline.h"

struct context {
    CUcontext handle;
    struct device *device;
    bool is_primary; /* Or a green context, which is a view of the primary one. */
    struct charge charge;
    struct timeline timeline; /* Guarded by the device's lock. */
    struct context *next;
};

/* The calling thread's; NULL if it has none on a limited device. */
struct context *context_current(void);

/* Counts the launches that have ended in each of its contexts. The caller holds its lock. */
void contexts_settle(struct device *device);
