/* The ways in which programs reach the driver's functions. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "tenant.h"

enum {
    NAME_SIZE = 64,
    CUDA_10 = 10020,
    CUDA_11 = 11080,
    CUDA_12 = 12020,
    CUDA_13 = 13000
};

static const struct way {
    const char *name;
    enum {
        LINKED,
        DLSYM,
        PROC_ADDRESS
    } means;
    int version;
    bool is_per_thread;
} ways[] =
    {
        {"linked", LINKED, CUDA_10, false},
        {"dlsym", DLSYM, CUDA_12, false},
        {"dlsym-per-thread", DLSYM, CUDA_13, true},
        {"cuda-11", PROC_ADDRESS, CUDA_11, false},
        {"cuda-11-per-thread", PROC_ADDRESS, CUDA_11, true},
        {"cuda-12", PROC_ADDRESS, CUDA_12, false},
        {"cuda-13-per-thread", PROC_ADDRESS, CUDA_13, true},
},
  *way = ways;

bool way_choose(const char *name)
{
    for (way = ways; way < ways + sizeof ways / sizeof *ways; way++)
        if (strcmp(way->name, name) == 0)
            return true;
    return false;
}

int way_version(void)
{
    return way->version;
}

CUstream way_stream(void)
{
    return way->is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static void *exported(const char *name)
{
    char variant[NAME_SIZE];
    snprintf(variant, sizeof variant, "%s_ptsz", name);
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    void *function = way->is_per_thread ? dlsym(library, variant) : NULL;
    return function ? function : dlsym(library, name);
}

/* As CUDA's runtime does, it first asks cuGetProcAddress for itself. */
static void *asked_for(const char *name)
{
    char plain[NAME_SIZE];
    snprintf(plain, sizeof plain, "%.*s", (int)strcspn(name, "_"), name);
    cuuint64_t flags = way->is_per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
    void *function = NULL;
    if (way->version == CUDA_11) {
        __typeof__(&cuGetProcAddress) get = exported("cuGetProcAddress");
        get("cuGetProcAddress", (void **)&get, way->version, 0);
        if (get(plain, &function, way->version, flags) != CUDA_SUCCESS)
            get(plain, &function, CUDA_12, flags);
    } else {
        __typeof__(&cuGetProcAddress_v2) get = exported("cuGetProcAddress_v2");
        get("cuGetProcAddress", (void **)&get, way->version, 0, NULL);
        get(plain, &function, way->version, flags, NULL);
    }
    return function;
}

void *way_resolve(const char *name, void *linked)
{
    if (way->means == LINKED)
        return linked;
    return way->means == DLSYM ? exported(name) : asked_for(name);
}
