/* Virtual memory management. Physical memory needs no context, and lives until its last handle is
 * released and its last mapping is gone. */
#include <stdlib.h>

#include "limiter/admission.h"
#include "limiter/driver.h"
#include "limiter/tenant.h"

struct physical {
    struct charge charge;
    unsigned handles, mappings;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the counts. */

static void free_if_unused(struct physical *memory)
{
    if (memory->handles || memory->mappings)
        return;
    charge_refund(&memory->charge);
    free(memory);
}

static void add_handle(struct physical *memory, CUmemGenericAllocationHandle handle)
{
    if (holdings_add(&(struct holding){.kind = HOLDING_HANDLE, .key = handle, .backing = memory}))
        memory->handles++;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    const struct device *device = properties ? tenant_device_at(properties->location) : NULL;
    if (!device)
        return REAL(cuMemCreate)(handle, bytes, properties, flags);
    struct physical *memory = calloc(1, sizeof *memory);
    if (!memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memory->charge = (struct charge){.card = device->card, .kind = LIMITER_MEMORY_BUFFER};
    CUresult result = admit(&memory->charge, bytes)
                          ? REAL(cuMemCreate)(handle, bytes, properties, flags)
                          : CUDA_ERROR_OUT_OF_MEMORY;
    pthread_mutex_lock(&lock);
    if (result == CUDA_SUCCESS)
        add_handle(memory, *handle);
    free_if_unused(memory);
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    CUresult result = REAL(cuMemRetainAllocationHandle)(handle, address);
    if (result != CUDA_SUCCESS || !tenant_is_limited())
        return result;
    pthread_mutex_lock(&lock);
    struct physical *memory = holdings_find(HOLDING_HANDLE, *handle).backing;
    if (!memory)
        memory = holdings_find(HOLDING_MAPPING, (uintptr_t)address).backing;
    if (memory)
        add_handle(memory, *handle);
    pthread_mutex_unlock(&lock);
    return result;
}

/* The handle is forgotten before the driver can give it out again, and refunded after. */
CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    if (!tenant_is_limited())
        return REAL(cuMemRelease)(handle);
    pthread_mutex_lock(&lock);
    struct physical *memory = holdings_find(HOLDING_HANDLE, handle).backing;
    if (memory && memory->handles == 1)
        holdings_take(HOLDING_HANDLE, handle);
    CUresult result = REAL(cuMemRelease)(handle);
    if (memory) {
        memory->handles--;
        if (result != CUDA_SUCCESS)
            add_handle(memory, handle);
        free_if_unused(memory);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

/* Imported memory is its exporter's to pay for, but is noted too, for cuMemUnmap to step over. */
CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    CUresult result = REAL(cuMemMap)(address, bytes, offset, handle, flags);
    if (result != CUDA_SUCCESS || !tenant_is_limited())
        return result;
    pthread_mutex_lock(&lock);
    struct physical *memory = holdings_find(HOLDING_HANDLE, handle).backing;
    struct holding mapping = {
        .kind = HOLDING_MAPPING, .key = address, .backing = memory, .bytes = bytes};
    if (holdings_add(&mapping) && memory)
        memory->mappings++;
    pthread_mutex_unlock(&lock);
    return result;
}

/* One call may undo many mappings that lie end to end. */
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    CUresult result = REAL(cuMemUnmap)(address, bytes);
    if (result != CUDA_SUCCESS || !tenant_is_limited())
        return result;
    pthread_mutex_lock(&lock);
    for (uint64_t done = 0; done < bytes;) {
        struct holding mapping = holdings_take(HOLDING_MAPPING, address + done);
        struct physical *memory = mapping.backing;
        if (!mapping.kind)
            break;
        if (memory) {
            memory->mappings--;
            free_if_unused(memory);
        }
        done += mapping.bytes;
    }
    pthread_mutex_unlock(&lock);
    return result;
}
