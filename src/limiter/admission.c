#include "limiter/admission.h"

#include "limiter/contexts.h"
#include "limiter/pools.h"
#include "limiter/units.h"

/* The driver packs small allocations into pages, and gives whole pages to the others. */
#define PAGE_BYTES (2 * MIB)
#define PACKED_ALIGNMENT_BYTES UINT64_C(512)

bool admit(struct charge *charge, uint64_t bytes)
{
    if (charge_resize(charge, bytes))
        return true;
    pools_trim(charge->card); /* As the driver does when the card itself is full. */
    if (charge_resize(charge, bytes))
        return true;
    charge_refuse(charge->card, bytes - charge->bytes);
    return false;
}

struct holding admission_new(enum holding_kind kind, enum limiter_memory_kind memory_kind)
{
    const struct context *context = context_current();
    if (!context)
        return (struct holding){0};
    return (struct holding){
        .kind = kind,
        .charge = {.card = context->device->card, .kind = memory_kind},
        .context = context->handle,
    };
}

bool admission_grow(struct holding *holding, uint64_t bytes)
{
    uint64_t unit = bytes > PAGE_BYTES / 2 ? PAGE_BYTES : PACKED_ALIGNMENT_BYTES;
    return !holding->kind || admit(&holding->charge, bytes_plus(bytes, unit - 1) / unit * unit);
}

CUresult admission_finish(struct holding *holding, CUresult result, uint64_t key)
{
    holding->key = key;
    if (result != CUDA_SUCCESS)
        charge_refund(&holding->charge);
    else if (holding->kind)
        holdings_add(holding);
    return result;
}
