#include "limiter/pools.h"

#include <stdlib.h>

#include "limiter/admission.h"
#include "limiter/graphs.h"
#include "limiter/stream.h"
#include "limiter/units.h"

struct pool {
    CUmemoryPool handle; /* NULL for a device's graphs. */
    const struct device *device;
    struct charge charge;
    uint64_t used_bytes; /* Allocated and not freed. */
    bool is_destroyed;   /* It lasts until its last allocation is freed. */
    struct pool *next;
};

/* Recursive, because admitting one pool's growth may trim them all. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct pool *pools;

static struct pool *add(CUmemoryPool handle, const struct device *device)
{
    struct pool *pool = malloc(sizeof *pool);
    if (!pool)
        return NULL;
    *pool = (struct pool){
        .handle = handle,
        .device = device,
        .charge = {.card = device->card, .kind = LIMITER_MEMORY_BUFFER},
        .next = pools,
    };
    return pools = pool;
}

static void remove_if_spent(struct pool *pool)
{
    if (!pool->is_destroyed || pool->used_bytes)
        return;
    struct pool **link = &pools;
    while (*link != pool)
        link = &(*link)->next;
    *link = pool->next;
    charge_refund(&pool->charge);
    free(pool);
}

static struct pool *find(CUmemoryPool handle)
{
    struct pool *pool = handle ? pools : NULL;
    while (pool && (pool->handle != handle || pool->is_destroyed))
        pool = pool->next;
    return pool;
}

/* A pool that we did not see created is a device's default one, or else not on a limited card. */
static struct pool *find_or_adopt(CUmemoryPool handle)
{
    struct pool *pool = find(handle);
    for (struct device *device = NULL; !pool && (device = tenant_next_device(device));) {
        CUmemoryPool usual;
        if (REAL(cuDeviceGetDefaultMemPool)(&usual, device->ordinal) == CUDA_SUCCESS &&
            usual == handle)
            pool = add(handle, device);
    }
    return pool;
}

static uint64_t reserved_by(const struct pool *pool)
{
    cuuint64_t bytes = pool->charge.bytes;
    if (!pool->handle)
        REAL(cuDeviceGetGraphMemAttribute)
    (pool->device->ordinal, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes);
    else if (!pool->is_destroyed)
        REAL(cuMemPoolGetAttribute)(pool->handle, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes);
    return bytes;
}

static void trim(struct pool *pool)
{
    if (!pool->handle)
        REAL(cuDeviceGraphMemTrim)(pool->device->ordinal);
    else if (!pool->is_destroyed)
        REAL(cuMemPoolTrimTo)(pool->handle, 0);
    charge_resize(&pool->charge, reserved_by(pool));
}

void pools_trim(int card)
{
    pthread_mutex_lock(&lock);
    CUstreamCaptureMode mode = capture_relax();
    for (struct pool *pool = pools; pool; pool = pool->next)
        if (pool->charge.card == card)
            trim(pool);
    capture_restore(mode);
    pthread_mutex_unlock(&lock);
}

void pools_refresh(void)
{
    if (!tenant_is_limited())
        return;
    pthread_mutex_lock(&lock);
    CUstreamCaptureMode mode = capture_relax();
    for (struct pool *pool = pools; pool; pool = pool->next)
        charge_resize(&pool->charge, reserved_by(pool));
    capture_restore(mode);
    pthread_mutex_unlock(&lock);
}

void pool_give_back(struct pool *pool, uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    pool->used_bytes -= bytes;
    remove_if_spent(pool);
    pthread_mutex_unlock(&lock);
}

/* Charges for what the pool has just reserved, at the cost of the others if need be. */
static bool cover(struct pool *pool)
{
    uint64_t wanted_bytes = reserved_by(pool);
    if (charge_resize(&pool->charge, wanted_bytes))
        return true;
    for (struct pool *other = pools; other; other = other->next)
        if (other != pool && other->device == pool->device)
            trim(other);
    if (charge_resize(&pool->charge, wanted_bytes))
        return true;
    charge_refuse(pool->charge.card, wanted_bytes - pool->charge.bytes);
    return false;
}

bool pools_cover_graphs(const struct device *device)
{
    pthread_mutex_lock(&lock);
    CUstreamCaptureMode mode = capture_relax();
    struct pool *pool = pools;
    while (pool && (pool->handle || pool->device != device))
        pool = pool->next;
    pool = pool ? pool : add(NULL, device);
    bool is_covered = pool && cover(pool);
    if (pool && !is_covered)
        trim(pool);
    capture_restore(mode);
    pthread_mutex_unlock(&lock);
    return is_covered;
}

/* Allocation. */

struct request {
    CUdeviceptr *pointer;
    size_t bytes;
    CUmemoryPool handle;
    CUstream stream;
};

static CUresult ask_driver(struct request request)
{
    return REAL(cuMemAllocFromPoolAsync)(request.pointer, request.bytes, request.handle,
                                         request.stream);
}

/* The least that the pool must reserve is charged beforehand, and the rest of its chunk after. */
static CUresult allocate_from(struct pool *pool, struct request request)
{
    uint64_t least_bytes = bytes_plus(pool->used_bytes, request.bytes);
    if (least_bytes > pool->charge.bytes && !admit(&pool->charge, least_bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = ask_driver(request);
    if (!cover(pool) && result == CUDA_SUCCESS) {
        REAL(cuMemFreeAsync)(*request.pointer, request.stream);
        trim(pool);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (result != CUDA_SUCCESS)
        return result;
    struct holding buffer = {
        .kind = HOLDING_POINTER, .key = *request.pointer, .backing = pool, .bytes = request.bytes};
    if (request.bytes && holdings_add(&buffer))
        pool->used_bytes += request.bytes;
    return result;
}

static CUresult allocate(struct request request)
{
    pthread_mutex_lock(&lock);
    CUstreamCaptureMode mode = capture_relax();
    struct pool *pool = find_or_adopt(request.handle);
    CUresult result = pool ? allocate_from(pool, request) : ask_driver(request);
    capture_restore(mode);
    pthread_mutex_unlock(&lock);
    return result;
}

/* A captured allocation takes no memory until its graph is launched. */
static bool is_charged_now(CUstream stream)
{
    if (!tenant_is_limited())
        return false;
    bool is_live = stream_is_live(stream);
    if (!is_live)
        graphs_expect_memory();
    return is_live;
}

/* That of the stream's device, which need not be the current one. NULL if the driver
 * will not say. */
static CUmemoryPool current_pool_of(CUstream stream)
{
    CUcontext context;
    CUdevice ordinal;
    CUmemoryPool handle = NULL;
    if (REAL(cuStreamGetCtx)(stream, &context) != CUDA_SUCCESS ||
        REAL(cuCtxPushCurrent_v2)(context) != CUDA_SUCCESS)
        return NULL;
    if (REAL(cuCtxGetDevice)(&ordinal) == CUDA_SUCCESS)
        REAL(cuDeviceGetMemPool)(&handle, ordinal);
    REAL(cuCtxPopCurrent_v2)(&context);
    return handle;
}

CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t bytes, CUstream stream)
{
    CUmemoryPool handle = is_charged_now(stream) ? current_pool_of(stream) : NULL;
    if (!handle)
        return REAL(cuMemAllocAsync)(pointer, bytes, stream);
    return allocate((struct request){pointer, bytes, handle, stream});
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *pointer, size_t bytes, CUstream stream)
{
    return cuMemAllocAsync(pointer, bytes, stream_per_thread(stream));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t bytes, CUmemoryPool handle,
                                 CUstream stream)
{
    struct request request = {pointer, bytes, handle, stream};
    return is_charged_now(stream) ? allocate(request) : ask_driver(request);
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *pointer, size_t bytes, CUmemoryPool handle,
                                      CUstream stream)
{
    return cuMemAllocFromPoolAsync(pointer, bytes, handle, stream_per_thread(stream));
}

/* The life of a pool. */

CUresult cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties)
{
    CUresult result = REAL(cuMemPoolCreate)(handle, properties);
    const struct device *device =
        result == CUDA_SUCCESS ? tenant_device_at(properties->location) : NULL;
    if (device) {
        pthread_mutex_lock(&lock);
        add(*handle, device);
        pthread_mutex_unlock(&lock);
    }
    return result;
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t bytes)
{
    CUresult result = REAL(cuMemPoolTrimTo)(handle, bytes);
    pools_refresh();
    return result;
}

CUresult cuMemPoolDestroy(CUmemoryPool handle)
{
    if (!tenant_is_limited())
        return REAL(cuMemPoolDestroy)(handle);
    pthread_mutex_lock(&lock);
    CUresult result = REAL(cuMemPoolDestroy)(handle);
    struct pool *pool = result == CUDA_SUCCESS ? find(handle) : NULL;
    if (pool) {
        pool->is_destroyed = true;
        remove_if_spent(pool);
    }
    pthread_mutex_unlock(&lock);
    return result;
}
