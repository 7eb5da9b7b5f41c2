/* Every way of launching work on a card. */
#include "limiter/graphs.h"
#include "limiter/stream.h"
#include "limiter/turn.h"

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    struct turn turn = turn_begin(stream);
    return turn_end(turn, REAL(cuLaunchKernel)(kernel, grid_x, grid_y, grid_z, block_x, block_y,
                                               block_z, shared_bytes, stream, arguments, extra));
}

CUresult cuLaunchKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    struct turn turn = turn_begin(stream_per_thread(stream));
    return turn_end(turn,
                    REAL(cuLaunchKernel_ptsz)(kernel, grid_x, grid_y, grid_z, block_x, block_y,
                                              block_z, shared_bytes, stream, arguments, extra));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction kernel, void **arguments,
                          void **extra)
{
    struct turn turn = turn_begin(config ? config->hStream : NULL);
    return turn_end(turn, REAL(cuLaunchKernelEx)(config, kernel, arguments, extra));
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *config, CUfunction kernel, void **arguments,
                               void **extra)
{
    struct turn turn = turn_begin(stream_per_thread(config ? config->hStream : NULL));
    return turn_end(turn, REAL(cuLaunchKernelEx_ptsz)(config, kernel, arguments, extra));
}

CUresult cuLaunchCooperativeKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **arguments)
{
    struct turn turn = turn_begin(stream);
    return turn_end(turn, REAL(cuLaunchCooperativeKernel)(kernel, grid_x, grid_y, grid_z, block_x,
                                                          block_y, block_z, shared_bytes, stream,
                                                          arguments));
}

CUresult cuLaunchCooperativeKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y,
                                        unsigned block_z, unsigned shared_bytes, CUstream stream,
                                        void **arguments)
{
    struct turn turn = turn_begin(stream_per_thread(stream));
    return turn_end(turn, REAL(cuLaunchCooperativeKernel_ptsz)(kernel, grid_x, grid_y, grid_z,
                                                               block_x, block_y, block_z,
                                                               shared_bytes, stream, arguments));
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    CUresult result = graph_admit(graph, stream);
    if (result != CUDA_SUCCESS)
        return result;
    struct turn turn = turn_begin(stream);
    return turn_end(turn, REAL(cuGraphLaunch)(graph, stream));
}

CUresult cuGraphLaunch_ptsz(CUgraphExec graph, CUstream stream)
{
    CUresult result = graph_admit(graph, stream_per_thread(stream));
    if (result != CUDA_SUCCESS)
        return result;
    struct turn turn = turn_begin(stream_per_thread(stream));
    return turn_end(turn, REAL(cuGraphLaunch_ptsz)(graph, stream));
}
