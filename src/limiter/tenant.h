/* This process as a user of limited cards. Nothing is opened or started before it initialises CUDA.
 *
 * Locks are taken in this order: a device's; the pools' or the physical memory's; the holdings';
 * the books'. */
#pragma once

#include <pthread.h>

#include "limiter/charge.h"

struct device {
    CUdevice ordinal;
    int card;
    uint64_t context_bytes; /* What a context costs here. */
    pthread_mutex_t lock;   /* Guards the rest. */
    struct charge primary;  /* For the primary context. */
    struct context *contexts;
};

/* False if there are no limits, before cuInit, and in the child of a fork after it. */
bool tenant_is_limited(void);

/* Whether it has begun to keep books. Unlike the above, this leaves CUDA untouched. */
bool tenant_has_joined(void);

/* These return NULL for a device that is not limited. */
struct device *tenant_device(CUdevice ordinal);
struct device *tenant_device_at(CUmemLocation location);
struct device *tenant_current_device(void);

/* The first limited device after this one, which may be NULL. */
struct device *tenant_next_device(struct device *device);
