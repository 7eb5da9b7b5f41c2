/* Streams, events, capture and graphs.
 *
 * It is stricter than the real driver: an event that is recorded during a capture spoils it, and
 * an event that has ended with its context aborts the process. */
#include <stdlib.h>

#include "model.h"

static _Thread_local CUstreamCaptureMode thread_mode;
static int captures;
static bool is_spoiled;

struct object *stream_find(CUstream stream)
{
    static struct object legacy[CARDS_MAX];
    static _Thread_local struct object own[CARDS_MAX];
    if ((uintptr_t)stream > (uintptr_t)CU_STREAM_PER_THREAD)
        return FIND(STREAM, stream);
    struct object *context = current_context();
    if (!context)
        return NULL;
    struct object *queue = &(stream == CU_STREAM_PER_THREAD ? own : legacy)[context->card];
    queue->card = context->card;
    queue->owner = context;
    return queue;
}

static CUresult create(enum kind kind, void *handle)
{
    LOCKED;
    struct object *context = current_context();
    struct object *object = context ? object_new(kind, context->card, 0) : NULL;
    if (!object)
        return CUDA_ERROR_INVALID_CONTEXT;
    object->owner = context;
    *(struct object **)handle = object;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    return create(STREAM, stream);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    LOCKED;
    const struct object *queue = stream_find(stream);
    *context = queue ? (CUcontext)queue->owner : NULL;
    return queue ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

static int64_t idle_at(CUstream stream)
{
    LOCKED;
    const struct object *queue = stream_find(stream);
    pools_trim();
    return queue ? queue->ns : 0;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    for (int64_t end_ns = idle_at(stream), left_ns; (left_ns = end_ns - clock_now_ns()) > 0;)
        clock_sleep(left_ns);
    return CUDA_SUCCESS;
}

/* Capture, always in the global mode. */

void spoil_captures(void)
{
    LOCKED;
    is_spoiled |= captures && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    LOCKED;
    const struct object *queue = stream_find(stream);
    *status =
        queue && queue->graph ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return queue ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    LOCKED;
    struct object *queue = stream_find(stream);
    if (!queue || queue->graph)
        return CUDA_ERROR_INVALID_VALUE;
    is_spoiled &= captures++ > 0;
    return create(GRAPH, &queue->graph);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    LOCKED;
    struct object *queue = stream_find(stream);
    if (!queue || !queue->graph)
        return CUDA_ERROR_INVALID_VALUE;
    *graph = (CUgraph)queue->graph;
    queue->graph = NULL;
    captures--;
    return is_spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

/* Events. */

static struct object *live_event(CUevent event)
{
    struct object *object = FIND(EVENT, event);
    if (!object)
        abort();
    return object;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    spoil_captures();
    return create(EVENT, event);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    LOCKED;
    const struct object *queue = stream_find(stream);
    if (!queue || queue->owner != live_event(event)->owner)
        return CUDA_ERROR_INVALID_VALUE;
    is_spoiled |= queue->graph != NULL;
    live_event(event)->ns = ns_max(queue->ns, clock_now_ns());
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    LOCKED;
    spoil_captures();
    return live_event(event)->ns > clock_now_ns() ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end)
{
    LOCKED;
    if (cuEventQuery(start) || cuEventQuery(end))
        return CUDA_ERROR_NOT_READY;
    *ms = (float)((double)(live_event(end)->ns - live_event(start)->ns) / MILLISECOND_NS);
    return CUDA_SUCCESS;
}

/* Graphs. Each is its own instance. */

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    return create(GRAPH, graph);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    ((struct object *)graph)->size += parameters->bytesize;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                        CUgraphNodeParams *parameters)
{
    struct allocation_node *whole = (struct allocation_node *)parameters;
    return cuGraphAddMemAllocNode(node, graph, after, count, &whole->allocation);
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                           const CUgraphEdgeData *edges, size_t count,
                           CUgraphNodeParams *parameters)
{
    return cuGraphAddNode(node, graph, after, count, parameters);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *instance, CUgraph graph, unsigned long long flags)
{
    *instance = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}
