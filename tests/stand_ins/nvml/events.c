/* A set hears the lines that are added to a card's file of events after it has registered. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "call.h"

enum {
    TYPE,
    DATA,
    GPU_INSTANCE,
    COMPUTE_INSTANCE,
    COLUMNS
};

struct nvml_event_set {
    unsigned long long types[SLOTS_MAX];
    long heard_bytes[SLOTS_MAX];
};

nvml_result nvmlEventSetCreate(struct nvml_event_set **set)
{
    struct facts facts;
    TRY(enter_driver(__func__, &facts));
    *set = calloc(1, sizeof **set);
    return *set ? NVML_SUCCESS : NVML_ERROR_UNKNOWN;
}

nvml_result nvmlEventSetFree(struct nvml_event_set *set)
{
    free(set);
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetSupportedEventTypes(struct nvml_device *device, unsigned long long *types)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    bool has_ecc = fact_number(&facts, "uncorrected_errors") != ABSENT;
    *types = NVML_EVENT_XID | (has_ecc ? NVML_EVENT_DOUBLE_BIT_ECC : 0);
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceRegisterEvents(struct nvml_device *device, unsigned long long types,
                                     struct nvml_event_set *set)
{
    struct facts facts;
    unsigned long long supported;
    TRY(enter_card(__func__, device, &facts));
    TRY(nvmlDeviceGetSupportedEventTypes(device, &supported));
    if (types & ~supported)
        return NVML_ERROR_NOT_SUPPORTED;
    int slot = target_of(device).slot;
    struct stat status;
    set->types[slot] |= types;
    set->heard_bytes[slot] = stat(slot_path(slot, "events").text, &status) ? 0 : status.st_size;
    return NVML_SUCCESS;
}

static bool next_event(struct nvml_event_set *set, int slot, struct nvml_event *event)
{
    FILE *file = fopen(slot_path(slot, "events").text, "re");
    if (!file)
        return false;
    fseek(file, set->heard_bytes[slot], SEEK_SET);
    struct word line;
    unsigned row[COLUMNS];
    bool found = false;
    while (!found && fgets(line.text, sizeof line.text, file) && strchr(line.text, '\n')) {
        set->heard_bytes[slot] = ftell(file);
        found = parse_numbers(line.text, row, COLUMNS) == COLUMNS && (row[TYPE] & set->types[slot]);
    }
    fclose(file);
    if (found)
        *event = (struct nvml_event){card_handle(slot), row[TYPE], row[DATA], row[GPU_INSTANCE],
                                     row[COMPUTE_INSTANCE]};
    return found;
}

nvml_result nvmlEventSetWait_v2(struct nvml_event_set *set, struct nvml_event *event,
                                unsigned timeout_ms)
{
    struct facts facts;
    TRY(enter_driver(__func__, &facts));
    for (unsigned waited_ms = 0;; waited_ms += POLL_MS) {
        for (int slot = 0; slot < SLOTS_MAX; slot++) {
            if (set->types[slot] && next_event(set, slot, event))
                return NVML_SUCCESS;
        }
        if (waited_ms >= timeout_ms)
            return NVML_ERROR_TIMEOUT;
        pause_briefly();
    }
}

/* The first version's event ends before the instance ids. */
nvml_result nvmlEventSetWait(struct nvml_event_set *set, struct nvml_event *event,
                             unsigned timeout_ms)
{
    struct nvml_event whole;
    TRY(nvmlEventSetWait_v2(set, &whole, timeout_ms));
    memcpy(event, &whole, offsetof(struct nvml_event, gpu_instance));
    return NVML_SUCCESS;
}
