/* Plain, managed and pitched memory, and the freeing of any pointer. */
#include "limiter/admission.h"
#include "limiter/pools.h"
#include "limiter/stream.h"
#include "limiter/units.h"

static CUresult finish(struct holding *buffer, CUresult result, const CUdeviceptr *pointer)
{
    return admission_finish(buffer, result, result == CUDA_SUCCESS ? *pointer : 0);
}

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t bytes)
{
    struct holding buffer = admission_new(HOLDING_POINTER, LIMITER_MEMORY_BUFFER);
    if (!admission_grow(&buffer, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return finish(&buffer, REAL(cuMemAlloc_v2)(pointer, bytes), pointer);
}

/* Charged in full, since all of it may move to the card without another call. */
CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t bytes, unsigned flags)
{
    struct holding buffer = admission_new(HOLDING_POINTER, LIMITER_MEMORY_BUFFER);
    if (!admission_grow(&buffer, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return finish(&buffer, REAL(cuMemAllocManaged)(pointer, bytes, flags), pointer);
}

/* The padding of the rows is known only afterwards. */
CUresult cuMemAllocPitch_v2(CUdeviceptr *pointer, size_t *pitch, size_t width, size_t height,
                            unsigned element_bytes)
{
    struct holding buffer = admission_new(HOLDING_POINTER, LIMITER_MEMORY_BUFFER);
    if (!admission_grow(&buffer, bytes_times(width, height)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = REAL(cuMemAllocPitch_v2)(pointer, pitch, width, height, element_bytes);
    if (result == CUDA_SUCCESS && !admission_grow(&buffer, bytes_times(*pitch, height))) {
        REAL(cuMemFree_v2)(*pointer);
        result = CUDA_ERROR_OUT_OF_MEMORY;
    }
    return finish(&buffer, result, pointer);
}

/* Either way of freeing takes a pointer from either way of allocating. */
static CUresult finish_free(struct holding *taken, CUresult result)
{
    if (result == CUDA_SUCCESS && taken->backing)
        pool_give_back(taken->backing, taken->bytes);
    return holdings_finish_free(taken, result);
}

CUresult cuMemFree_v2(CUdeviceptr pointer)
{
    struct holding taken = holdings_take(HOLDING_POINTER, pointer);
    return finish_free(&taken, REAL(cuMemFree_v2)(pointer));
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream)
{
    struct holding taken = holdings_take(HOLDING_POINTER, pointer);
    return finish_free(&taken, REAL(cuMemFreeAsync)(pointer, stream));
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr pointer, CUstream stream)
{
    struct holding taken = holdings_take(HOLDING_POINTER, pointer);
    return finish_free(&taken, REAL(cuMemFreeAsync_ptsz)(pointer, stream));
}
