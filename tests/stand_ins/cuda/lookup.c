/* cuGetProcAddress: the newest variant of a name that the version allows. */
#include <string.h>

#include "limiter/entry_points.h"
#include "model.h"

/* Left undefined, and never given out. */
#pragma weak nvmlDeviceGetIndex
#pragma weak nvmlDeviceGetMemoryInfo
#pragma weak nvmlDeviceGetMemoryInfo_v2
#pragma weak nvmlDeviceGetUUID

enum {
    MEM_ALLOC_VERSION = 3020,
    SYMBOL_NOT_FOUND = 1
};

/* Nothing obliges a driver to give out the addresses that it exports. */
static CUresult unexported_mem_alloc(CUdeviceptr *pointer, size_t bytes)
{
    return cuMemAlloc_v2(pointer, bytes);
}

static CUresult future_context_create(void)
{
    return (CUresult)FUTURE_VERSION;
}

#define SINCE(function, version) {#function, (void *)(function), version},
#define ALWAYS(function) SINCE(function, 0)

static const struct variant {
    const char *name;
    void *function;
    int since;
} variants[] = {{"cuMemAlloc_v2", (void *)unexported_mem_alloc, MEM_ALLOC_VERSION},
                {"cuCtxCreate_v9", (void *)future_context_create, FUTURE_VERSION},
                ENTRY_POINTS(SINCE, ALWAYS) OTHER_ENTRY_POINTS(ALWAYS)};

static bool is_per_thread(const struct variant *variant)
{
    return strstr(variant->name, "_ptsz") != NULL;
}

static bool suits(const struct variant *variant, const char *name, int version, cuuint64_t flags)
{
    return strcspn(variant->name, "_") == strlen(name) &&
           strncmp(variant->name, name, strlen(name)) == 0 && variant->since <= version &&
           (!is_per_thread(variant) || flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    const struct variant *best = NULL, *end = variants + sizeof variants / sizeof *variants;
    for (const struct variant *each = variants; each < end; each++)
        if (suits(each, name, version, flags) &&
            (!best || each->since > best->since || is_per_thread(each)))
            best = each;
    *function = best ? best->function : NULL;
    return best ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    CUresult result = cuGetProcAddress(name, function, version, flags);
    if (status)
        *status = result == CUDA_SUCCESS ? 0 : SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
