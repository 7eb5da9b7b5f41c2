#include "limiter/contexts.h"

#include <stdlib.h>

#include "limiter/admission.h"
#include "limiter/driver.h"
#include "limiter/holdings.h"
#include "limiter/share.h"
#include "limiter/units.h"

/* The device's lock is held in the first four functions, and while the driver ends a context, so
 * that the watcher never asks about the events of a dead one. */

static struct context **link_to(struct device *device, CUcontext handle)
{
    struct context **link = &device->contexts;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static struct context *remember(struct device *device, CUcontext handle, bool is_primary)
{
    struct context **link = link_to(device, handle);
    if (!*link && (*link = calloc(1, sizeof **link))) {
        (*link)->handle = handle;
        (*link)->device = device;
        (*link)->is_primary = is_primary;
    }
    return *link;
}

static void forget(struct context **link)
{
    struct context *context = *link;
    *link = context->next;
    charge_refund(&context->charge);
    free(context);
}

static void forget_primary_if_ended(struct device *device)
{
    unsigned flags;
    int is_active = true;
    REAL(cuDevicePrimaryCtxGetState)(device->ordinal, &flags, &is_active);
    if (is_active)
        return;
    charge_refund(&device->primary);
    for (struct context **link = &device->contexts; *link;) {
        if ((*link)->is_primary) {
            holdings_end_context((*link)->handle);
            forget(link);
        } else {
            link = &(*link)->next;
        }
    }
}

/* A context that we did not see created is the primary one: CUDA's runtime has
 * private ways to it. */
struct context *context_current(void)
{
    struct device *device = tenant_current_device();
    CUcontext handle = NULL;
    if (!device || REAL(cuCtxGetCurrent)(&handle) != CUDA_SUCCESS || !handle)
        return NULL;
    pthread_mutex_lock(&device->lock);
    struct context *context = remember(device, handle, true);
    if (context && context->is_primary)
        charge_force(&device->primary, device->context_bytes);
    pthread_mutex_unlock(&device->lock);
    return context;
}

void contexts_settle(struct device *device)
{
    for (struct context *context = device->contexts; context; context = context->next) {
        CUcontext popped;
        if (!context->timeline.running_count ||
            REAL(cuCtxPushCurrent_v2)(context->handle) != CUDA_SUCCESS)
            continue;
        timeline_settle(&context->timeline, device->card);
        REAL(cuCtxPopCurrent_v2)(&popped);
        if (context->timeline.running_count)
            share_want(device->card, clock_now_ns());
    }
}

/* Contexts that the program creates. */

struct creation {
    struct device *device;
    struct charge charge;
};

static bool creation_begin(struct creation *creation, CUdevice ordinal)
{
    struct device *device = tenant_device(ordinal);
    *creation = (struct creation){.device = device};
    if (!device)
        return true;
    creation->charge = (struct charge){.card = device->card, .kind = LIMITER_MEMORY_CONTEXT};
    return admit(&creation->charge, device->context_bytes);
}

static CUresult creation_end(struct creation *creation, CUresult result, const CUcontext *handle)
{
    struct device *device = creation->device;
    if (!device)
        return result;
    pthread_mutex_lock(&device->lock);
    struct context *context = result == CUDA_SUCCESS ? remember(device, *handle, false) : NULL;
    if (context)
        context->charge = creation->charge;
    else
        charge_refund(&creation->charge);
    pthread_mutex_unlock(&device->lock);
    return result;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice ordinal)
{
    struct creation creation;
    if (!creation_begin(&creation, ordinal))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return creation_end(&creation, REAL(cuCtxCreate_v2)(context, flags, ordinal), context);
}

CUresult cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int count,
                        unsigned flags, CUdevice ordinal)
{
    struct creation creation;
    if (!creation_begin(&creation, ordinal))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = REAL(cuCtxCreate_v3)(context, affinities, count, flags, ordinal);
    return creation_end(&creation, result, context);
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                        CUdevice ordinal)
{
    struct creation creation;
    if (!creation_begin(&creation, ordinal))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = REAL(cuCtxCreate_v4)(context, parameters, flags, ordinal);
    return creation_end(&creation, result, context);
}

/* The device that has the context, locked and with its launches counted; or NULL. */
static struct device *prepare_to_end(CUcontext handle)
{
    if (!tenant_is_limited())
        return NULL;
    for (struct device *device = NULL; (device = tenant_next_device(device));) {
        pthread_mutex_lock(&device->lock);
        if (*link_to(device, handle)) {
            contexts_settle(device);
            return device;
        }
        pthread_mutex_unlock(&device->lock);
    }
    return NULL;
}

static CUresult destroy(__typeof__(&cuCtxDestroy) real, CUcontext handle)
{
    struct device *device = prepare_to_end(handle);
    CUresult result = real(handle);
    if (!device)
        return result;
    if (result == CUDA_SUCCESS) {
        holdings_end_context(handle);
        forget(link_to(device, handle));
    }
    pthread_mutex_unlock(&device->lock);
    return result;
}

CUresult cuCtxDestroy(CUcontext context)
{
    return destroy(REAL(cuCtxDestroy), context);
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
    return destroy(REAL(cuCtxDestroy_v2), context);
}

/* Its events end with it. Its memory is the primary context's, and stays. */
CUresult cuGreenCtxDestroy(CUgreenCtx green)
{
    CUcontext handle = NULL;
    REAL(cuCtxFromGreenCtx)(&handle, green);
    struct device *device = prepare_to_end(handle);
    CUresult result = REAL(cuGreenCtxDestroy)(green);
    if (!device)
        return result;
    if (result == CUDA_SUCCESS)
        forget(link_to(device, handle));
    forget_primary_if_ended(device);
    pthread_mutex_unlock(&device->lock);
    return result;
}

/* Primary contexts. The driver counts their references, and says when one has ended. */

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice ordinal)
{
    struct device *device = tenant_device(ordinal);
    if (!device)
        return REAL(cuDevicePrimaryCtxRetain)(context, ordinal);
    pthread_mutex_lock(&device->lock);
    CUresult result = admit(&device->primary, device->context_bytes)
                          ? REAL(cuDevicePrimaryCtxRetain)(context, ordinal)
                          : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS)
        forget_primary_if_ended(device);
    pthread_mutex_unlock(&device->lock);
    return result;
}

static CUresult let_go(__typeof__(&cuDevicePrimaryCtxRelease) real, CUdevice ordinal)
{
    struct device *device = tenant_device(ordinal);
    if (!device)
        return real(ordinal);
    pthread_mutex_lock(&device->lock);
    contexts_settle(device);
    CUresult result = real(ordinal);
    forget_primary_if_ended(device);
    pthread_mutex_unlock(&device->lock);
    return result;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal)
{
    return let_go(REAL(cuDevicePrimaryCtxRelease), ordinal);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice ordinal)
{
    return let_go(REAL(cuDevicePrimaryCtxRelease_v2), ordinal);
}

CUresult cuDevicePrimaryCtxReset(CUdevice ordinal)
{
    return let_go(REAL(cuDevicePrimaryCtxReset), ordinal);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice ordinal)
{
    return let_go(REAL(cuDevicePrimaryCtxReset_v2), ordinal);
}
