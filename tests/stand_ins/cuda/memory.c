/* Memory that is taken from the card at once: buffers, arrays, modules and physical memory. */
#include <stdlib.h>

#include "model.h"

enum {
    PITCH_ALIGNMENT = 512,
    DECIMAL = 10
};

static CUresult allocate(enum kind kind, void *handle, uint64_t bytes)
{
    LOCKED;
    struct object *context = current_context();
    if (!context)
        return cards_have(0) ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_NOT_INITIALIZED;
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    struct object *object = object_new(kind, context->card, bytes);
    if (!object)
        return CUDA_ERROR_OUT_OF_MEMORY;
    object->owner = context;
    *(struct object **)handle = object;
    return CUDA_SUCCESS;
}

static CUresult release(enum kind kind, uint64_t handle)
{
    LOCKED;
    struct object *object = cards_have(0) ? object_find(kind, handle) : NULL;
    if (!object)
        return CUDA_ERROR_INVALID_VALUE;
    if (object->owner->kind == POOL)
        pool_give_back(object->owner, object->size);
    object_free(object);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    const struct object *context = current_context();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    spoil_captures();
    *free_bytes = card_free_bytes(context->card);
    *total_bytes = card_total_bytes(context->card);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t bytes)
{
    return allocate(BUFFER, pointer, bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t bytes, unsigned flags)
{
    return allocate(BUFFER, pointer, bytes);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *pointer, size_t *pitch, size_t width, size_t height,
                            unsigned element_bytes)
{
    *pitch = rounded_up(width, PITCH_ALIGNMENT);
    return allocate(BUFFER, pointer, bytes_times(*pitch, height));
}

CUresult cuMemFree_v2(CUdeviceptr pointer)
{
    return release(BUFFER, pointer);
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream)
{
    return release(BUFFER, pointer);
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr pointer, CUstream stream)
{
    return release(BUFFER, pointer);
}

/* Arrays hold floats, and a mipmap is as large as its first level. */

CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    return allocate(ARRAY, array,
                    shape->Width * shape->Height * shape->NumChannels * sizeof(float));
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    size_t elements = shape->Width * shape->Height * shape->Depth;
    return allocate(ARRAY, array, elements * shape->NumChannels * sizeof(float));
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                unsigned levels)
{
    return cuArray3DCreate_v2((CUarray *)array, shape);
}

CUresult cuArrayDestroy(CUarray array)
{
    return release(ARRAY, (uintptr_t)array);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array)
{
    return release(ARRAY, (uintptr_t)array);
}

/* Modules. */

static CUresult load(void *handle, const char *size)
{
    return allocate(MODULE, handle, strtoull(size, NULL, DECIMAL));
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    return load(module, path);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return load(module, image);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    return load(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    return load(module, image);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    return load(library, image);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    return load(library, path);
}

CUresult cuModuleUnload(CUmodule module)
{
    return release(MODULE, (uintptr_t)module);
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return release(MODULE, (uintptr_t)library);
}

/* Physical memory. Each mapping holds a reference. */

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    LOCKED;
    bool is_on_card = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    if (!cards_have(properties->location.id))
        return CUDA_ERROR_INVALID_VALUE;
    *handle = (uintptr_t)object_new(PHYSICAL, properties->location.id, is_on_card ? bytes : 0);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    LOCKED;
    struct object *memory = FIND(PHYSICAL, handle);
    if (!memory)
        return CUDA_ERROR_INVALID_VALUE;
    if (--memory->references == 0)
        object_free(memory);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    LOCKED;
    struct object *memory = FIND(PHYSICAL, handle);
    struct object *mapping = memory ? object_new(MAPPING, memory->card, 0) : NULL;
    if (!mapping)
        return CUDA_ERROR_INVALID_VALUE;
    mapping->owner = memory;
    mapping->address = address;
    memory->references++;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    LOCKED;
    for (struct object *each = NULL; (each = object_next(each));) {
        if (each->kind == MAPPING && each->address - address < bytes) {
            cuMemRelease((uintptr_t)each->owner);
            object_free(each);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    LOCKED;
    for (struct object *each = NULL; (each = object_next(each));) {
        if (each->kind == MAPPING && each->address == (uintptr_t)address) {
            each->owner->references++;
            *handle = (uintptr_t)each->owner;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}
