/* What the stand-in libcuda.so.1 has beyond the functions that the limiter knows.
 *
 * Its cards are those of the stand-in NVML. Processes share their memory and their time, and a card
 * runs one kernel after another. A kernel's first argument is its length in nanoseconds, as a
 * uint64_t. A module's image, or its path, is its size in bytes, as text. */
#pragma once

#include "limiter/cuda_types.h"

#include "limiter/cuda_functions.h"

#define CUDA_ERROR_NO_DEVICE ((CUresult)100)
#define CUDA_ERROR_INVALID_CONTEXT ((CUresult)201)
#define CUDA_ERROR_NOT_FOUND ((CUresult)500)
#define CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ((CUresult)901)
#define CU_STREAM_CAPTURE_MODE_GLOBAL ((CUstreamCaptureMode)0)
#define CU_STREAM_CAPTURE_STATUS_ACTIVE ((CUstreamCaptureStatus)1)

/* A version of CUDA in which cuCtxCreate has changed once more. */
enum {
    FUTURE_VERSION = 99000
};

/* Shorter than NVIDIA's. The limiter does not look inside. */
struct CUDA_MEM_ALLOC_NODE_PARAMS_st {
    size_t bytesize;
};

struct allocation_node {
    CUgraphNodeParams common;
    CUDA_MEM_ALLOC_NODE_PARAMS allocation;
};

CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuDeviceGet(CUdevice *device, int ordinal);
CUresult cuDriverGetVersion(int *version);
CUresult cuGraphCreate(CUgraph *graph, unsigned flags);
CUresult cuGraphInstantiateWithFlags(CUgraphExec *instance, CUgraph graph,
                                     unsigned long long flags);
CUresult cuGreenCtxCreate(CUgreenCtx *green, void *resources, CUdevice ordinal, unsigned flags);
CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode);
CUresult cuStreamCreate(CUstream *stream, unsigned flags);
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph);
CUresult cuStreamSynchronize(CUstream stream);

#define OTHER_ENTRY_POINTS(ROW)                                                                    \
    ROW(cuCtxSetCurrent)                                                                           \
    ROW(cuDeviceGet)                                                                               \
    ROW(cuDriverGetVersion)                                                                        \
    ROW(cuGraphCreate)                                                                             \
    ROW(cuGraphInstantiateWithFlags)                                                               \
    ROW(cuGreenCtxCreate)                                                                          \
    ROW(cuStreamBeginCapture_v2)                                                                   \
    ROW(cuStreamCreate)                                                                            \
    ROW(cuStreamEndCapture)                                                                        \
    ROW(cuStreamSynchronize)
