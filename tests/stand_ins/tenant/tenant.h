/* cuda-tenant: a CUDA program for the stand-in driver. See main.c. */
#pragma once

#include <stdbool.h>

#include "../cuda/api.h"
#include "limiter/units.h"

/* ways.c */
bool way_choose(const char *name);
int way_version(void);     /* Of CUDA, which decides the signatures of some functions. */
CUstream way_stream(void); /* What the NULL stream means this way. */
void *way_resolve(const char *name, void *linked);

/* A function, reached in the chosen way. */
#define CU(name) ((__typeof__(&(name)))way_resolve(#name, (void *)(name)))

/* routes.c */
struct route {
    const char *name;
    CUresult (*allocate)(uint64_t bytes, void **handle);
    CUresult (*free)(void *handle);
};
const struct route *route_named(const char *name);

/* kernels.c */
CUresult kernels_launch(const char *kind, int64_t length_ns, uint64_t count);

static inline CUmemLocation current_card(void)
{
    CUmemLocation location = {.type = CU_MEM_LOCATION_TYPE_DEVICE};
    cuCtxGetDevice(&location.id);
    return location;
}
