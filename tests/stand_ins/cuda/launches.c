/* A launch returns at once, and moves the time at which its stream falls idle. */
#include "model.h"

static CUresult run(CUstream stream, int64_t length_ns)
{
    LOCKED;
    struct object *queue = stream_find(stream);
    if (!queue)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (queue->graph)
        queue->graph->ns += length_ns;
    else
        queue->ns = card_run(queue->card, ns_max(queue->ns, clock_now_ns()), length_ns);
    return CUDA_SUCCESS;
}

static CUresult run_kernel(CUstream stream, void **arguments)
{
    return run(stream, *(const int64_t *)arguments[0]);
}

CUresult cuGraphUpload(CUgraphExec graph, CUstream stream)
{
    LOCKED;
    const struct object *object = FIND(GRAPH, graph);
    if (!object)
        return CUDA_ERROR_INVALID_VALUE;
    return graph_reserve(object) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphUpload_ptsz(CUgraphExec graph, CUstream stream)
{
    return cuGraphUpload(graph, per_thread(stream));
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    CUresult result = cuGraphUpload(graph, stream);
    return result ? result : run(stream, ((const struct object *)graph)->ns);
}

CUresult cuGraphLaunch_ptsz(CUgraphExec graph, CUstream stream)
{
    return cuGraphLaunch(graph, per_thread(stream));
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    return run_kernel(stream, arguments);
}

CUresult cuLaunchKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    return run_kernel(per_thread(stream), arguments);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction kernel, void **arguments,
                          void **extra)
{
    return run_kernel(config->hStream, arguments);
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *config, CUfunction kernel, void **arguments,
                               void **extra)
{
    return run_kernel(per_thread(config->hStream), arguments);
}

CUresult cuLaunchCooperativeKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **arguments)
{
    return run_kernel(stream, arguments);
}

CUresult cuLaunchCooperativeKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y,
                                        unsigned block_z, unsigned shared_bytes, CUstream stream,
                                        void **arguments)
{
    return run_kernel(per_thread(stream), arguments);
}
