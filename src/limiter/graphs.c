#include "limiter/graphs.h"

#include "limiter/pools.h"
#include "limiter/stream.h"

static atomic_bool may_allocate;

void graphs_expect_memory(void)
{
    may_allocate = true;
}

/* A graph may allocate on any device. */
static CUresult cover_all(void)
{
    for (struct device *device = NULL; (device = tenant_next_device(device));)
        if (!pools_cover_graphs(device))
            return CUDA_ERROR_OUT_OF_MEMORY;
    return CUDA_SUCCESS;
}

static bool needs_checking(CUstream stream)
{
    return may_allocate && tenant_is_limited() && stream_is_live(stream);
}

CUresult graph_admit(CUgraphExec graph, CUstream stream)
{
    /* If the upload fails, the launch will have the better error. */
    bool is_uploaded = needs_checking(stream) && REAL(cuGraphUpload)(graph, stream) == CUDA_SUCCESS;
    return is_uploaded ? cover_all() : CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec graph, CUstream stream)
{
    CUresult result = REAL(cuGraphUpload)(graph, stream);
    return result == CUDA_SUCCESS && needs_checking(stream) ? cover_all() : result;
}

CUresult cuGraphUpload_ptsz(CUgraphExec graph, CUstream stream)
{
    return cuGraphUpload(graph, stream_per_thread(stream));
}

CUresult cuDeviceGraphMemTrim(CUdevice ordinal)
{
    CUresult result = REAL(cuDeviceGraphMemTrim)(ordinal);
    pools_refresh();
    return result;
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    graphs_expect_memory();
    return REAL(cuGraphAddMemAllocNode)(node, graph, after, count, parameters);
}

static void notice(const CUgraphNodeParams *parameters)
{
    if (parameters && parameters->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        graphs_expect_memory();
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                        CUgraphNodeParams *parameters)
{
    notice(parameters);
    return REAL(cuGraphAddNode)(node, graph, after, count, parameters);
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                           const CUgraphEdgeData *edges, size_t count,
                           CUgraphNodeParams *parameters)
{
    notice(parameters);
    return REAL(cuGraphAddNode_v2)(node, graph, after, edges, count, parameters);
}
