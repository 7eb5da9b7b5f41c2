/* The way to the real libcuda and libnvidia-ml. The limiter never loads them: it finds them once
 * the program has. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "limiter/cuda_types.h"

#include "limiter/cuda_functions.h"
#include "limiter/entry_points.h"

struct entry_point {
    const char *name;
    void *hook; /* Ours; NULL if we only call it. */
    int since;  /* A CUDA version. */
    void *_Atomic real;
};

#define DRIVER_FIELD(name, ...) struct entry_point name;
extern struct driver {
    ENTRY_POINTS(DRIVER_FIELD, DRIVER_FIELD)
} driver;

extern struct entry_point *const driver_entry_points[]; /* Ends with NULL. */

/* The real function, to be called. One that the driver lacks returns an error. */
#define REAL(name) ((__typeof__(&(name)))driver_function(&driver.name))

void *driver_resolve(struct entry_point *entry);

static inline void *driver_function(struct entry_point *entry)
{
    void *real = atomic_load_explicit(&entry->real, memory_order_relaxed);
    return real ? real : driver_resolve(entry);
}

/* NULL if the driver is not loaded, or lacks it. */
void *driver_address(struct entry_point *entry);

typedef void *dlsym_function(void *handle, const char *name);
dlsym_function *libc_dlsym(void);
