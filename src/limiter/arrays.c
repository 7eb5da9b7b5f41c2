/* Arrays. The driver does not say how it lays them out, so they are charged for their elements. */
#include "limiter/admission.h"
#include "limiter/driver.h"
#include "limiter/units.h"

enum {
    LEVELS_MAX = 32
}; /* The driver clamps the count as well. */

static uint64_t channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return sizeof(uint32_t);
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
    case CU_AD_FORMAT_UNORM_INT16X1:
    case CU_AD_FORMAT_UNORM_INT16X2:
    case CU_AD_FORMAT_UNORM_INT16X4:
    case CU_AD_FORMAT_SNORM_INT16X1:
    case CU_AD_FORMAT_SNORM_INT16X2:
    case CU_AD_FORMAT_SNORM_INT16X4:
        return sizeof(uint16_t);
    default: /* Eight bits, or a compressed or video format of about as many. */
        return sizeof(uint8_t);
    }
}

static uint64_t extent_at(size_t extent, unsigned level)
{
    return extent >> level ? extent >> level : 1;
}

static uint64_t size_of(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    if (!shape || shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        return 0; /* Their memory comes from cuMemCreate. */
    bool has_layers = shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    uint64_t elements = 0;
    for (unsigned level = 0; level == 0 || (level < levels && level < LEVELS_MAX); level++) {
        uint64_t area =
            bytes_times(extent_at(shape->Width, level), extent_at(shape->Height, level));
        uint64_t depth = extent_at(shape->Depth, has_layers ? 0 : level);
        elements = bytes_plus(elements, bytes_times(area, depth));
    }
    return bytes_times(elements, channel_bytes(shape->Format) * shape->NumChannels);
}

static bool begin(struct holding *holding, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    *holding = admission_new(HOLDING_ARRAY, LIMITER_MEMORY_BUFFER);
    return admission_grow(holding, size_of(shape, levels));
}

CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    CUDA_ARRAY3D_DESCRIPTOR flat = {0};
    if (shape)
        flat = (CUDA_ARRAY3D_DESCRIPTOR){.Width = shape->Width,
                                         .Height = shape->Height,
                                         .Format = shape->Format,
                                         .NumChannels = shape->NumChannels};
    struct holding holding;
    if (!begin(&holding, &flat, 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = REAL(cuArrayCreate_v2)(array, shape);
    return admission_finish(&holding, result, result == CUDA_SUCCESS ? (uintptr_t)*array : 0);
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    struct holding holding;
    if (!begin(&holding, shape, 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = REAL(cuArray3DCreate_v2)(array, shape);
    return admission_finish(&holding, result, result == CUDA_SUCCESS ? (uintptr_t)*array : 0);
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                unsigned levels)
{
    struct holding holding;
    if (!begin(&holding, shape, levels))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = REAL(cuMipmappedArrayCreate)(array, shape, levels);
    return admission_finish(&holding, result, result == CUDA_SUCCESS ? (uintptr_t)*array : 0);
}

CUresult cuArrayDestroy(CUarray array)
{
    struct holding taken = holdings_take(HOLDING_ARRAY, (uintptr_t)array);
    return holdings_finish_free(&taken, REAL(cuArrayDestroy)(array));
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array)
{
    struct holding taken = holdings_take(HOLDING_ARRAY, (uintptr_t)array);
    return holdings_finish_free(&taken, REAL(cuMipmappedArrayDestroy)(array));
}
