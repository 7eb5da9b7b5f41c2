/* Every route to a card's memory, and back. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tenant.h"

enum {
    TEXT_SIZE = 32,
    ROW_BYTES = 512,
    ROW_USED_BYTES = 400,
    SIDE = 256,
    HALVES = 2,
    MAPPINGS_MAX = 64,
    CONTEXT_CREATE_V3_VERSION = 11040,
    CONTEXT_CREATE_V4_VERSION = 12050,
    ADD_NODE_V2_VERSION = 12030,
};

static CUresult plain(uint64_t bytes, void **handle)
{
    return CU(cuMemAlloc_v2)((CUdeviceptr *)handle, bytes);
}

static CUresult managed(uint64_t bytes, void **handle)
{
    return CU(cuMemAllocManaged)((CUdeviceptr *)handle, bytes, 1);
}

static CUresult pitched(uint64_t bytes, void **handle)
{
    size_t pitch;
    return CU(cuMemAllocPitch_v2)((CUdeviceptr *)handle, &pitch, ROW_USED_BYTES, bytes / ROW_BYTES,
                                  sizeof(float));
}

static CUresult free_buffer(void *handle)
{
    return CU(cuMemFree_v2)((uintptr_t)handle);
}

static CUresult array(uint64_t bytes, void **handle)
{
    CUDA_ARRAY_DESCRIPTOR shape = {SIDE, bytes / SIDE / sizeof(float), CU_AD_FORMAT_FLOAT, 1};
    return CU(cuArrayCreate_v2)((CUarray *)handle, &shape);
}

static CUDA_ARRAY3D_DESCRIPTOR box_of(uint64_t bytes)
{
    size_t depth = bytes / SIDE / SIDE / sizeof(float[2]);
    return (CUDA_ARRAY3D_DESCRIPTOR){SIDE, SIDE, depth, CU_AD_FORMAT_FLOAT, 2, 0};
}

static CUresult array_3d(uint64_t bytes, void **handle)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = box_of(bytes);
    return CU(cuArray3DCreate_v2)((CUarray *)handle, &shape);
}

static CUresult free_array(void *handle)
{
    return CU(cuArrayDestroy)(handle);
}

static CUresult mipmap(uint64_t bytes, void **handle)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = box_of(bytes);
    return CU(cuMipmappedArrayCreate)((CUmipmappedArray *)handle, &shape, 1);
}

static CUresult free_mipmap(void *handle)
{
    return CU(cuMipmappedArrayDestroy)(handle);
}

static CUresult physical(uint64_t bytes, void **handle)
{
    CUmemAllocationProp properties = {.location = current_card()};
    return CU(cuMemCreate)((CUmemGenericAllocationHandle *)handle, bytes, &properties, 0);
}

static CUresult free_physical(void *handle)
{
    return CU(cuMemRelease)((uintptr_t)handle);
}

/* Only the mapping, one byte long, keeps it alive. */
static CUresult map_at(const char *address, uint64_t bytes)
{
    void *memory;
    CUresult result = physical(bytes, &memory);
    if (result == CUDA_SUCCESS)
        result = CU(cuMemMap)((uintptr_t)address, 1, 0, (uintptr_t)memory, 0);
    return result ? result : free_physical(memory);
}

static CUresult unmap(void *handle)
{
    return CU(cuMemUnmap)((uintptr_t)handle, HALVES);
}

/* In halves, which one call unmaps. */
static CUresult mapped(uint64_t bytes, void **handle)
{
    static char addresses[MAPPINGS_MAX][HALVES];
    static size_t count;
    char *address = *handle = addresses[count++ % MAPPINGS_MAX];
    CUresult result = map_at(address, bytes / HALVES);
    if (result == CUDA_SUCCESS && (result = map_at(address + 1, bytes / HALVES)))
        unmap(address);
    return result;
}

/* Only a handle that was recovered from a mapping keeps it alive. */
static CUresult retained(uint64_t bytes, void **handle)
{
    static char address[HALVES];
    CUresult result = map_at(address, bytes);
    if (result == CUDA_SUCCESS)
        result = CU(cuMemRetainAllocationHandle)((CUmemGenericAllocationHandle *)handle, address);
    return result ? result : unmap(address);
}

static CUresult ordered(uint64_t bytes, void **handle)
{
    return CU(cuMemAllocAsync)((CUdeviceptr *)handle, bytes, NULL);
}

static CUresult free_ordered(void *handle)
{
    return CU(cuMemFreeAsync)((uintptr_t)handle, NULL);
}

/* The pool is destroyed at once, and lives on until the free. */
static CUresult pooled(uint64_t bytes, void **handle)
{
    CUmemoryPool pool;
    CU(cuMemPoolCreate)(&pool, &(CUmemPoolProps){.location = current_card()});
    CUresult result = CU(cuMemAllocFromPoolAsync)((CUdeviceptr *)handle, bytes, pool, NULL);
    CU(cuMemPoolDestroy)(pool);
    return result;
}

static CUresult captured(uint64_t bytes, void **handle)
{
    cuStreamBeginCapture_v2(way_stream(), CU_STREAM_CAPTURE_MODE_GLOBAL);
    ordered(bytes, handle);
    CUresult result = cuStreamEndCapture(way_stream(), (CUgraph *)handle);
    return result ? result : CU(cuGraphLaunch)(*handle, NULL);
}

static CUresult memory_node(uint64_t bytes, void **handle)
{
    cuGraphCreate((CUgraph *)handle, 0);
    CU(cuGraphAddMemAllocNode)(NULL, *handle, NULL, 0, &(CUDA_MEM_ALLOC_NODE_PARAMS){bytes});
    return CU(cuGraphUpload)(*handle, NULL);
}

static CUresult any_node(uint64_t bytes, void **handle)
{
    struct allocation_node node = {{CU_GRAPH_NODE_TYPE_MEM_ALLOC}, {bytes}};
    cuGraphCreate((CUgraph *)handle, 0);
    if (way_version() < ADD_NODE_V2_VERSION)
        CU(cuGraphAddNode)(NULL, *handle, NULL, 0, &node.common);
    else
        CU(cuGraphAddNode_v2)(NULL, *handle, NULL, NULL, 0, &node.common);
    return CU(cuGraphLaunch)(*handle, NULL);
}

static CUresult trim_graphs(void *handle)
{
    (void)handle;
    return CU(cuDeviceGraphMemTrim)(current_card().id);
}

static const char *image_of(uint64_t bytes)
{
    static char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%" PRIu64, bytes);
    return text;
}

static CUresult module_file(uint64_t bytes, void **handle)
{
    return CU(cuModuleLoad)((CUmodule *)handle, image_of(bytes));
}

static CUresult module_data(uint64_t bytes, void **handle)
{
    return CU(cuModuleLoadData)((CUmodule *)handle, image_of(bytes));
}

static CUresult module_options(uint64_t bytes, void **handle)
{
    return CU(cuModuleLoadDataEx)((CUmodule *)handle, image_of(bytes), 0, NULL, NULL);
}

static CUresult module_fat(uint64_t bytes, void **handle)
{
    return CU(cuModuleLoadFatBinary)((CUmodule *)handle, image_of(bytes));
}

static CUresult unload_module(void *handle)
{
    return CU(cuModuleUnload)(handle);
}

static CUresult library_data(uint64_t bytes, void **handle)
{
    return CU(cuLibraryLoadData)((CUlibrary *)handle, image_of(bytes), NULL, NULL, 0, NULL, NULL,
                                 0);
}

static CUresult library_file(uint64_t bytes, void **handle)
{
    return CU(cuLibraryLoadFromFile)((CUlibrary *)handle, image_of(bytes), NULL, NULL, 0, NULL,
                                     NULL, 0);
}

static CUresult unload_library(void *handle)
{
    return CU(cuLibraryUnload)(handle);
}

/* It becomes the current one. */
static CUresult context(uint64_t bytes, void **handle)
{
    (void)bytes;
    CUdevice ordinal = current_card().id;
    if (way_version() < CONTEXT_CREATE_V3_VERSION)
        return CU(cuCtxCreate_v2)((CUcontext *)handle, 0, ordinal);
    if (way_version() < CONTEXT_CREATE_V4_VERSION)
        return CU(cuCtxCreate_v3)((CUcontext *)handle, NULL, 0, 0, ordinal);
    return CU(cuCtxCreate_v4)((CUcontext *)handle, NULL, 0, ordinal);
}

static CUresult destroy_context(void *handle)
{
    return CU(cuCtxDestroy_v2)(handle);
}

static CUresult green_context(uint64_t bytes, void **handle)
{
    (void)bytes;
    cuGreenCtxCreate((CUgreenCtx *)handle, NULL, current_card().id, 0);
    return cuCtxPushCurrent_v2(*handle);
}

static CUresult destroy_green_context(void *handle)
{
    return cuGreenCtxDestroy(handle);
}

static const struct route routes[] = {
    {"plain", plain, free_buffer},
    {"managed", managed, free_ordered},
    {"pitched", pitched, free_buffer},
    {"array", array, free_array},
    {"array-3d", array_3d, free_array},
    {"mipmap", mipmap, free_mipmap},
    {"physical", physical, free_physical},
    {"mapped", mapped, unmap},
    {"retained", retained, free_physical},
    {"ordered", ordered, free_ordered},
    {"pooled", pooled, free_buffer},
    {"captured", captured, trim_graphs},
    {"memory-node", memory_node, trim_graphs},
    {"any-node", any_node, trim_graphs},
    {"module-file", module_file, unload_module},
    {"module-data", module_data, unload_module},
    {"module-options", module_options, unload_module},
    {"module-fat", module_fat, unload_module},
    {"library-data", library_data, unload_library},
    {"library-file", library_file, unload_library},
    {"context", context, destroy_context},
    {"green-context", green_context, destroy_green_context},
};

const struct route *route_named(const char *name)
{
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++)
        if (strcmp(routes[i].name, name) == 0)
            return &routes[i];
    return NULL;
}
