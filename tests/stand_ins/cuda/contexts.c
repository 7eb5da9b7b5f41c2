#include "model.h"

enum {
    STACK_MAX = 8
};

static _Thread_local struct object *stack[STACK_MAX];
static _Thread_local int top;
static struct object *primaries[CARDS_MAX];

struct object *current_context(void)
{
    return cards_have(0) ? FIND(CONTEXT, stack[top]) : NULL;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    stack[top] = (struct object *)context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    if (top + 1 == STACK_MAX || !FIND(CONTEXT, context))
        return CUDA_ERROR_INVALID_CONTEXT;
    top++;
    return cuCtxSetCurrent(context);
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    if (!top)
        return CUDA_ERROR_INVALID_CONTEXT;
    *context = (CUcontext)stack[top--];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = (CUcontext)current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *ordinal)
{
    const struct object *context = current_context();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    *ordinal = context->card;
    return CUDA_SUCCESS;
}

static CUresult create(CUcontext *context, CUdevice ordinal, uint64_t bytes)
{
    LOCKED;
    if (!cards_have(ordinal))
        return CUDA_ERROR_NOT_INITIALIZED;
    *context = (CUcontext)object_new(CONTEXT, ordinal, bytes);
    return *context ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice ordinal)
{
    CUresult result = create(context, ordinal, CONTEXT_BYTES);
    return result ? result : cuCtxPushCurrent_v2(*context);
}

CUresult cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int count,
                        unsigned flags, CUdevice ordinal)
{
    return cuCtxCreate_v2(context, flags, ordinal);
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                        CUdevice ordinal)
{
    return cuCtxCreate_v2(context, flags, ordinal);
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
    LOCKED;
    struct object *dying = FIND(CONTEXT, context);
    if (!dying)
        return CUDA_ERROR_INVALID_CONTEXT;
    for (struct object *each = NULL; (each = object_next(each));)
        if (each->owner == dying)
            object_free(each);
    object_free(dying);
    if (top && stack[top] == dying)
        top--;
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context)
{
    return cuCtxDestroy_v2(context);
}

CUresult cuGreenCtxCreate(CUgreenCtx *green, void *resources, CUdevice ordinal, unsigned flags)
{
    return create((CUcontext *)green, ordinal, 0);
}

CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx green)
{
    *context = (CUcontext)green;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxDestroy(CUgreenCtx green)
{
    return cuCtxDestroy_v2((CUcontext)green);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice ordinal)
{
    LOCKED;
    if (cards_have(ordinal) && primaries[ordinal]) {
        primaries[ordinal]->references++;
        *context = (CUcontext)primaries[ordinal];
        return CUDA_SUCCESS;
    }
    CUresult result = create(context, ordinal, CONTEXT_BYTES);
    if (result == CUDA_SUCCESS)
        primaries[ordinal] = (struct object *)*context;
    return result;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice ordinal)
{
    LOCKED;
    if (!cards_have(ordinal))
        return CUDA_ERROR_NOT_INITIALIZED;
    cuCtxDestroy_v2((CUcontext)primaries[ordinal]);
    primaries[ordinal] = NULL;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice ordinal)
{
    LOCKED;
    if (!cards_have(ordinal) || !primaries[ordinal])
        return CUDA_ERROR_INVALID_CONTEXT;
    return --primaries[ordinal]->references ? CUDA_SUCCESS : cuDevicePrimaryCtxReset_v2(ordinal);
}

CUresult cuDevicePrimaryCtxReset(CUdevice ordinal)
{
    return cuDevicePrimaryCtxReset_v2(ordinal);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal)
{
    return cuDevicePrimaryCtxRelease_v2(ordinal);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *is_active)
{
    LOCKED;
    *flags = 0;
    *is_active = cards_have(ordinal) && primaries[ordinal];
    return CUDA_SUCCESS;
}
