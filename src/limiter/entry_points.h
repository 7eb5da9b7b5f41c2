/* Every function of cuda_functions.h, as rows for whoever needs a table of them. A hooked one comes
 * with the CUDA version at which cuGetProcAddress began to give it out. */
#pragma once

#define ENTRY_POINTS(HOOKED, CALLED)                                                               \
    HOOKED(cuInit, 2000)                                                                           \
    HOOKED(cuGetProcAddress, 11030)                                                                \
    HOOKED(cuGetProcAddress_v2, 12000)                                                             \
    HOOKED(cuCtxCreate_v2, 3020)                                                                   \
    HOOKED(cuCtxCreate_v3, 11040)                                                                  \
    HOOKED(cuCtxCreate_v4, 12050)                                                                  \
    HOOKED(cuCtxDestroy, 2000)                                                                     \
    HOOKED(cuCtxDestroy_v2, 4000)                                                                  \
    HOOKED(cuGreenCtxDestroy, 12040)                                                               \
    HOOKED(cuDevicePrimaryCtxRetain, 7000)                                                         \
    HOOKED(cuDevicePrimaryCtxRelease, 7000)                                                        \
    HOOKED(cuDevicePrimaryCtxRelease_v2, 11000)                                                    \
    HOOKED(cuDevicePrimaryCtxReset, 7000)                                                          \
    HOOKED(cuDevicePrimaryCtxReset_v2, 11000)                                                      \
    HOOKED(cuModuleLoad, 2000)                                                                     \
    HOOKED(cuModuleLoadData, 2000)                                                                 \
    HOOKED(cuModuleLoadDataEx, 2010)                                                               \
    HOOKED(cuModuleLoadFatBinary, 2000)                                                            \
    HOOKED(cuModuleUnload, 2000)                                                                   \
    HOOKED(cuLibraryLoadData, 12000)                                                               \
    HOOKED(cuLibraryLoadFromFile, 12000)                                                           \
    HOOKED(cuLibraryUnload, 12000)                                                                 \
    HOOKED(cuMemAlloc_v2, 3020)                                                                    \
    HOOKED(cuMemAllocManaged, 6000)                                                                \
    HOOKED(cuMemAllocPitch_v2, 3020)                                                               \
    HOOKED(cuMemFree_v2, 3020)                                                                     \
    HOOKED(cuMemFreeAsync, 11020)                                                                  \
    HOOKED(cuMemFreeAsync_ptsz, 11020)                                                             \
    HOOKED(cuArrayCreate_v2, 3020)                                                                 \
    HOOKED(cuArray3DCreate_v2, 3020)                                                               \
    HOOKED(cuArrayDestroy, 2000)                                                                   \
    HOOKED(cuMipmappedArrayCreate, 5000)                                                           \
    HOOKED(cuMipmappedArrayDestroy, 5000)                                                          \
    HOOKED(cuMemCreate, 10020)                                                                     \
    HOOKED(cuMemRetainAllocationHandle, 11000)                                                     \
    HOOKED(cuMemRelease, 10020)                                                                    \
    HOOKED(cuMemMap, 10020)                                                                        \
    HOOKED(cuMemUnmap, 10020)                                                                      \
    HOOKED(cuMemPoolCreate, 11020)                                                                 \
    HOOKED(cuMemPoolDestroy, 11020)                                                                \
    HOOKED(cuMemPoolTrimTo, 11020)                                                                 \
    HOOKED(cuMemAllocAsync, 11020)                                                                 \
    HOOKED(cuMemAllocAsync_ptsz, 11020)                                                            \
    HOOKED(cuMemAllocFromPoolAsync, 11020)                                                         \
    HOOKED(cuMemAllocFromPoolAsync_ptsz, 11020)                                                    \
    HOOKED(cuGraphAddMemAllocNode, 11040)                                                          \
    HOOKED(cuGraphAddNode, 12020)                                                                  \
    HOOKED(cuGraphAddNode_v2, 12030)                                                               \
    HOOKED(cuGraphUpload, 11010)                                                                   \
    HOOKED(cuGraphUpload_ptsz, 11010)                                                              \
    HOOKED(cuDeviceGraphMemTrim, 11040)                                                            \
    HOOKED(cuMemGetInfo_v2, 3020)                                                                  \
    HOOKED(cuDeviceTotalMem_v2, 3020)                                                              \
    HOOKED(nvmlDeviceGetMemoryInfo, 0)                                                             \
    HOOKED(nvmlDeviceGetMemoryInfo_v2, 0)                                                          \
    HOOKED(cuLaunchKernel, 4000)                                                                   \
    HOOKED(cuLaunchKernel_ptsz, 7000)                                                              \
    HOOKED(cuLaunchKernelEx, 11060)                                                                \
    HOOKED(cuLaunchKernelEx_ptsz, 11060)                                                           \
    HOOKED(cuLaunchCooperativeKernel, 9000)                                                        \
    HOOKED(cuLaunchCooperativeKernel_ptsz, 9000)                                                   \
    HOOKED(cuGraphLaunch, 10000)                                                                   \
    HOOKED(cuGraphLaunch_ptsz, 10000)                                                              \
    CALLED(cuCtxFromGreenCtx)                                                                      \
    CALLED(cuCtxGetCurrent)                                                                        \
    CALLED(cuCtxGetDevice)                                                                         \
    CALLED(cuCtxPopCurrent_v2)                                                                     \
    CALLED(cuCtxPushCurrent_v2)                                                                    \
    CALLED(cuDeviceGetAttribute)                                                                   \
    CALLED(cuDeviceGetCount)                                                                       \
    CALLED(cuDeviceGetDefaultMemPool)                                                              \
    CALLED(cuDeviceGetGraphMemAttribute)                                                           \
    CALLED(cuDeviceGetMemPool)                                                                     \
    CALLED(cuDeviceGetUuid)                                                                        \
    CALLED(cuDevicePrimaryCtxGetState)                                                             \
    CALLED(cuEventCreate)                                                                          \
    CALLED(cuEventElapsedTime)                                                                     \
    CALLED(cuEventQuery)                                                                           \
    CALLED(cuEventRecord)                                                                          \
    CALLED(cuMemPoolGetAttribute)                                                                  \
    CALLED(cuStreamGetCtx)                                                                         \
    CALLED(cuStreamIsCapturing)                                                                    \
    CALLED(cuThreadExchangeStreamCaptureMode)                                                      \
    CALLED(nvmlDeviceGetIndex)                                                                     \
    CALLED(nvmlDeviceGetUUID)
