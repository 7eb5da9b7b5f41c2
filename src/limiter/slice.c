/* Shows the program its slice where it asks about the card. */
#include "limiter/books.h"
#include "limiter/contexts.h"
#include "limiter/driver.h"
#include "limiter/pools.h"
#include "limiter/settings.h"
#include "limiter/units.h"

enum {
    NVML_UUID_SIZE = 96
};

/* Never more free than the card itself has. */
static nvmlMemory_t slice_of(int card, uint64_t used_bytes, uint64_t free_bytes,
                             uint64_t total_bytes)
{
    uint64_t total = bytes_min(total_bytes, settings_memory_limit(card));
    uint64_t used = bytes_min(used_bytes, total);
    return (nvmlMemory_t){
        .total = total, .used = used, .free = bytes_min(free_bytes, total - used)};
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    const struct context *context = context_current();
    if (!context)
        return REAL(cuMemGetInfo_v2)(free_bytes, total_bytes);
    size_t card_free, card_total;
    CUresult result = REAL(cuMemGetInfo_v2)(&card_free, &card_total);
    if (result != CUDA_SUCCESS)
        return result;
    pools_refresh();
    int card = context->device->card;
    nvmlMemory_t slice = slice_of(card, charge_total(card), card_free, card_total);
    if (free_bytes)
        *free_bytes = slice.free;
    if (total_bytes)
        *total_bytes = slice.total;
    return result;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice ordinal)
{
    CUresult result = REAL(cuDeviceTotalMem_v2)(bytes, ordinal);
    const struct device *device = result == CUDA_SUCCESS ? tenant_device(ordinal) : NULL;
    if (device)
        *bytes = bytes_min(*bytes, settings_memory_limit(device->card));
    return result;
}

/* NO_CARD unless its memory is limited. */
static int card_of(nvmlDevice_t device)
{
    char uuid[NVML_UUID_SIZE] = "";
    unsigned index = LIMITER_CARDS_MAX;
    if (settings_get()->has_uuids)
        REAL(nvmlDeviceGetUUID)(device, uuid, sizeof uuid);
    else
        REAL(nvmlDeviceGetIndex)(device, &index);
    int card = settings_find_card(uuid, index);
    return card != NO_CARD && settings_memory_limit(card) < UINT64_MAX ? card : NO_CARD;
}

/* A program that only looks, such as nvidia-smi, takes no slot and gets no thread. */
static uint64_t used_on(int card)
{
    if (tenant_has_joined())
        return charge_total(card);
    struct limiter_card_usage usage = books_peek(settings_get()->usage_path, card);
    return charge_sum(&usage);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    nvmlReturn_t result = REAL(nvmlDeviceGetMemoryInfo)(device, memory);
    int card = result == NVML_SUCCESS ? card_of(device) : NO_CARD;
    if (card != NO_CARD)
        *memory = slice_of(card, used_on(card), memory->free, memory->total);
    return result;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    nvmlReturn_t result = REAL(nvmlDeviceGetMemoryInfo_v2)(device, memory);
    int card = result == NVML_SUCCESS ? card_of(device) : NO_CARD;
    if (card != NO_CARD) {
        nvmlMemory_t slice = slice_of(card, used_on(card), memory->free, memory->total);
        *memory = (nvmlMemory_v2_t){.version = memory->version,
                                    .total = slice.total,
                                    .free = slice.free,
                                    .used = slice.used};
    }
    return result;
}
