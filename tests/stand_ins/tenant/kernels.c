/* Every kind of launch, on the NULL stream. */
#include <string.h>

#include "tenant.h"

static CUresult launch_kernels(void **arguments, uint64_t count)
{
    __typeof__(&cuLaunchKernel) launch = CU(cuLaunchKernel);
    CUresult result = CUDA_SUCCESS;
    while (count-- && !result)
        result = launch(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL);
    return result;
}

static CUresult launch_graph(void **arguments)
{
    CUgraph graph;
    cuStreamBeginCapture_v2(way_stream(), CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch_kernels(arguments, 1);
    CUresult result = cuStreamEndCapture(way_stream(), &graph);
    return result ? result : CU(cuGraphLaunch)((CUgraphExec)graph, NULL);
}

static CUresult launch_other(const char *kind, void **arguments)
{
    if (strcmp(kind, "extended") == 0)
        return CU(cuLaunchKernelEx)(&(CUlaunchConfig){0}, NULL, arguments, NULL);
    if (strcmp(kind, "cooperative") == 0)
        return CU(cuLaunchCooperativeKernel)(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, arguments);
    return strcmp(kind, "graph") == 0 ? launch_graph(arguments) : CUDA_ERROR_INVALID_VALUE;
}

CUresult kernels_launch(const char *kind, int64_t length_ns, uint64_t count)
{
    void *arguments[] = {&length_ns};
    if (strcmp(kind, "kernel") == 0)
        return launch_kernels(arguments, count);
    CUresult result = CUDA_SUCCESS;
    while (count-- && !result)
        result = launch_other(kind, arguments);
    return result;
}
