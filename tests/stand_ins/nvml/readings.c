/* Each reading is one fact. A card without the fact does not support the reading. */
#include "call.h"

#define SAMPLING_PERIOD_US 167000

static nvml_result read_narrow(const char *function, struct nvml_device *device, const char *key,
                               unsigned *number)
{
    struct facts facts;
    TRY(enter_card(function, device, &facts));
    return give_number(&facts, key, number);
}

static nvml_result read_wide(const char *function, struct nvml_device *device, const char *key,
                             unsigned long long *number)
{
    struct facts facts;
    TRY(enter_card(function, device, &facts));
    if (fact_number(&facts, key) == ABSENT)
        return NVML_ERROR_NOT_SUPPORTED;
    *number = (unsigned long long)fact_number(&facts, key);
    return NVML_SUCCESS;
}

static nvml_result read_memory(const char *function, struct nvml_device *device,
                               struct nvml_memory_v2 *memory)
{
    TRY(read_wide(function, device, "total_bytes", &memory->total));
    TRY(read_wide(function, device, "reserved_bytes", &memory->reserved));
    TRY(read_wide(function, device, "used_bytes", &memory->used));
    memory->free = memory->total - memory->reserved - memory->used;
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetMemoryInfo(struct nvml_device *device, struct nvml_memory *memory)
{
    struct nvml_memory_v2 parts;
    TRY(read_memory(__func__, device, &parts));
    *memory = (struct nvml_memory){parts.total, parts.free, parts.used + parts.reserved};
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetMemoryInfo_v2(struct nvml_device *device, struct nvml_memory_v2 *memory)
{
    if (memory->version != NVML_MEMORY_VERSION)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    return read_memory(__func__, device, memory);
}

nvml_result nvmlDeviceGetTemperature(struct nvml_device *device, unsigned sensor, unsigned *celsius)
{
    if (sensor != NVML_TEMPERATURE_GPU)
        return NVML_ERROR_INVALID_ARGUMENT;
    return read_narrow(__func__, device, "temperature", celsius);
}

nvml_result nvmlDeviceGetPowerUsage(struct nvml_device *device, unsigned *milliwatts)
{
    return read_narrow(__func__, device, "power_milliwatts", milliwatts);
}

nvml_result nvmlDeviceGetTotalEnergyConsumption(struct nvml_device *device,
                                                unsigned long long *millijoules)
{
    return read_wide(__func__, device, "energy_millijoules", millijoules);
}

nvml_result nvmlDeviceGetClockInfo(struct nvml_device *device, unsigned clock, unsigned *mhz)
{
    return read_narrow(__func__, device, clock == NVML_CLOCK_MEM ? "memory_clock" : "sm_clock",
                       mhz);
}

nvml_result nvmlDeviceGetUtilizationRates(struct nvml_device *device,
                                          struct nvml_utilization *percent)
{
    TRY(read_narrow(__func__, device, "utilization", &percent->gpu));
    return read_narrow(__func__, device, "memory_utilization", &percent->memory);
}

nvml_result nvmlDeviceGetEncoderUtilization(struct nvml_device *device, unsigned *percent,
                                            unsigned *period_us)
{
    *period_us = SAMPLING_PERIOD_US;
    return read_narrow(__func__, device, "encoder_utilization", percent);
}

nvml_result nvmlDeviceGetDecoderUtilization(struct nvml_device *device, unsigned *percent,
                                            unsigned *period_us)
{
    *period_us = SAMPLING_PERIOD_US;
    return read_narrow(__func__, device, "decoder_utilization", percent);
}

nvml_result nvmlDeviceGetPcieReplayCounter(struct nvml_device *device, unsigned *count)
{
    return read_narrow(__func__, device, "pcie_replays", count);
}

static const char *field_key(unsigned id)
{
    if (id == NVML_FI_DEV_MEMORY_TEMP)
        return "memory_temperature";
    return id == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION ? "recovery_action" : "unknown_field";
}

nvml_result nvmlDeviceGetFieldValues(struct nvml_device *device, int count,
                                     struct nvml_field *fields)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    for (struct nvml_field *field = fields; field < fields + count; field++) {
        field->type = NVML_VALUE_TYPE_UNSIGNED_INT;
        field->result = give_number(&facts, field_key(field->id), &field->value.as_unsigned);
    }
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetTotalEccErrors(struct nvml_device *device, unsigned kind, unsigned since,
                                        unsigned long long *count)
{
    if (kind != NVML_MEMORY_ERROR_TYPE_UNCORRECTED || since != NVML_VOLATILE_ECC)
        return NVML_ERROR_NOT_SUPPORTED;
    return read_wide(__func__, device, "uncorrected_errors", count);
}

nvml_result nvmlDeviceGetRemappedRows(struct nvml_device *device, unsigned *corrected,
                                      unsigned *uncorrected, unsigned *pending, unsigned *failed)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    TRY(give_number(&facts, "corrected_rows", corrected));
    TRY(give_number(&facts, "uncorrected_rows", uncorrected));
    TRY(give_number(&facts, "row_remap_pending", pending));
    return give_number(&facts, "row_remap_failed", failed);
}

nvml_result nvmlDeviceGetRetiredPagesPendingStatus(struct nvml_device *device, unsigned *pending)
{
    return read_narrow(__func__, device, "retirement_pending", pending);
}
