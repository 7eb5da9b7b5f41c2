/* Pools grow in chunks, and shrink when they are trimmed or a stream is synchronised. The pool of
 * a card's graphs grows to the largest that was uploaded or launched, and shrinks when trimmed. */
#include "model.h"

#define CHUNK_BYTES (32 * MIB)

static struct object *default_pools[CARDS_MAX];
static struct object graph_pools[CARDS_MAX];

static bool grow(struct object *pool, int card, uint64_t bytes)
{
    uint64_t more_bytes = bytes_minus(rounded_up(bytes, CHUNK_BYTES), pool->bytes);
    if (!card_take(card, more_bytes))
        return false;
    pool->bytes += more_bytes;
    return true;
}

static void trim(struct object *pool, int card)
{
    uint64_t kept_bytes = rounded_up(pool->size, CHUNK_BYTES);
    card_give_back(card, pool->bytes - kept_bytes);
    pool->bytes = kept_bytes;
}

void pools_trim(void)
{
    for (struct object *each = NULL; (each = object_next(each));)
        if (each->kind == POOL)
            trim(each, each->card);
}

void pool_give_back(struct object *pool, uint64_t bytes)
{
    pool->size -= bytes;
    if (--pool->references == 0)
        object_free(pool);
}

CUresult cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties)
{
    LOCKED;
    if (!cards_have(properties->location.id))
        return CUDA_ERROR_INVALID_VALUE;
    *handle = (CUmemoryPool)object_new(POOL, properties->location.id, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool handle)
{
    LOCKED;
    struct object *pool = FIND(POOL, handle);
    if (!pool)
        return CUDA_ERROR_INVALID_VALUE;
    pool_give_back(pool, 0);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *handle, CUdevice ordinal)
{
    LOCKED;
    if (!cards_have(ordinal))
        return CUDA_ERROR_INVALID_VALUE;
    if (!default_pools[ordinal])
        default_pools[ordinal] = object_new(POOL, ordinal, 0);
    *handle = (CUmemoryPool)default_pools[ordinal];
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *handle, CUdevice ordinal)
{
    return cuDeviceGetDefaultMemPool(handle, ordinal);
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t bytes)
{
    LOCKED;
    struct object *pool = FIND(POOL, handle);
    if (!pool)
        return CUDA_ERROR_INVALID_VALUE;
    spoil_captures();
    trim(pool, pool->card);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    LOCKED;
    const struct object *pool = FIND(POOL, handle);
    if (!pool || attribute != CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        return CUDA_ERROR_INVALID_VALUE;
    spoil_captures();
    *(cuuint64_t *)value = pool->bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t bytes, CUmemoryPool handle,
                                 CUstream stream)
{
    LOCKED;
    struct object *pool = FIND(POOL, handle), *queue = stream_find(stream);
    if (!pool || !queue)
        return CUDA_ERROR_INVALID_VALUE;
    if (queue->graph) {
        queue->graph->size += bytes;
        *pointer = (uintptr_t)queue->graph;
        return CUDA_SUCCESS;
    }
    struct object *buffer = grow(pool, pool->card, bytes_plus(pool->size, bytes))
                                ? object_new(BUFFER, pool->card, 0)
                                : NULL;
    if (!buffer)
        return CUDA_ERROR_OUT_OF_MEMORY;
    buffer->owner = pool;
    buffer->size = bytes;
    pool->size += bytes;
    pool->references++;
    *pointer = (uintptr_t)buffer;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t bytes, CUstream stream)
{
    LOCKED;
    const struct object *queue = stream_find(stream);
    CUmemoryPool handle = NULL;
    if (queue)
        cuDeviceGetMemPool(&handle, queue->card);
    return cuMemAllocFromPoolAsync(pointer, bytes, handle, stream);
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *pointer, size_t bytes, CUmemoryPool handle,
                                      CUstream stream)
{
    return cuMemAllocFromPoolAsync(pointer, bytes, handle, per_thread(stream));
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *pointer, size_t bytes, CUstream stream)
{
    return cuMemAllocAsync(pointer, bytes, per_thread(stream));
}

bool graph_reserve(const struct object *graph)
{
    return grow(&graph_pools[graph->card], graph->card, graph->size);
}

CUresult cuDeviceGraphMemTrim(CUdevice ordinal)
{
    LOCKED;
    trim(&graph_pools[ordinal], ordinal);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute, void *value)
{
    LOCKED;
    *(cuuint64_t *)value = graph_pools[ordinal].bytes;
    return CUDA_SUCCESS;
}
