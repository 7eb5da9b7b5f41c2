#include "node/nvml_vitals.h"

#include "node/nvml_reports.h"

struct rows {
    unsigned corrected, uncorrected, pending, failed;
};

static nvml_result read_rows(struct nvml_device *device, struct rows *rows)
{
    return NVML(nvmlDeviceGetRemappedRows, device, &rows->corrected, &rows->uncorrected,
                &rows->pending, &rows->failed);
}

static int64_t read_field(struct nvml_device *device, unsigned id)
{
    struct nvml_field field = {.id = id};
    if (NVML(nvmlDeviceGetFieldValues, device, 1, &field) != NVML_SUCCESS ||
        field.result != NVML_SUCCESS)
        return NOT_REPORTED;
    switch (field.type) {
    case NVML_VALUE_TYPE_UNSIGNED_INT:
        return field.value.as_unsigned;
    case NVML_VALUE_TYPE_SIGNED_INT:
        return field.value.as_int;
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
        return (int64_t)field.value.as_unsigned_long;
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
        return field.value.as_long_long;
    default:
        return NOT_REPORTED;
    }
}

static nvml_result if_fatal(nvml_result result)
{
    return result == NVML_ERROR_GPU_IS_LOST || result == NVML_ERROR_RESET_REQUIRED ? result
                                                                                   : NVML_SUCCESS;
}

static nvml_result read_memory_faults(struct nvml_device *device, json_t *check)
{
    unsigned long long errors;
    nvml_result result = NVML(nvmlDeviceGetTotalEccErrors, device,
                              NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC, &errors);
    NVML_TRY(if_fatal(result));
    if (result == NVML_SUCCESS)
        with_number(check, "uncorrected_errors", (int64_t)errors);

    struct rows rows = {0};
    unsigned pages_pending = 0;
    NVML_TRY(if_fatal(read_rows(device, &rows)));
    NVML_TRY(if_fatal(NVML(nvmlDeviceGetRetiredPagesPendingStatus, device, &pages_pending)));
    bool is_told_to =
        read_field(device, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION) > NVML_GPU_RECOVERY_ACTION_NONE;
    json_with(check, "remap_failed", json_boolean(rows.failed));
    json_with(check, "awaits_reset", json_boolean(rows.pending || pages_pending || is_told_to));
    return NVML_SUCCESS;
}

/* Nearly every card reports its memory in use, so that serves as the sign of life. */
nvml_result nvml_read_vitals(struct nvml_device *device, json_t *check)
{
    struct nvml_memory memory;
    nvml_result result = NVML(nvmlDeviceGetMemoryInfo, device, &memory);
    if (result != NVML_SUCCESS && !nvml_is_unavailable(result))
        return result;
    return read_memory_faults(device, check);
}

static void read_memory(struct nvml_device *device, int64_t *readings)
{
    struct nvml_memory_v2 memory = {.version = NVML_MEMORY_VERSION};
    struct nvml_memory older;
    if (NVML(nvmlDeviceGetMemoryInfo_v2, device, &memory) == NVML_SUCCESS) {
        readings[READING_USED_BYTES] = (int64_t)memory.used;
        readings[READING_FREE_BYTES] = (int64_t)memory.free;
        readings[READING_RESERVED_BYTES] = (int64_t)memory.reserved;
    } else if (NVML(nvmlDeviceGetMemoryInfo, device, &older) == NVML_SUCCESS) {
        readings[READING_USED_BYTES] = (int64_t)older.used;
        readings[READING_FREE_BYTES] = (int64_t)older.free;
    }
}

static void read_activity(struct nvml_device *device, int64_t *readings)
{
    struct nvml_utilization percent;
    unsigned number, period_us;
    if (NVML(nvmlDeviceGetUtilizationRates, device, &percent) == NVML_SUCCESS) {
        readings[READING_UTILIZATION] = percent.gpu;
        readings[READING_MEMORY_UTILIZATION] = percent.memory;
    }
    if (NVML(nvmlDeviceGetEncoderUtilization, device, &number, &period_us) == NVML_SUCCESS)
        readings[READING_ENCODER_UTILIZATION] = number;
    if (NVML(nvmlDeviceGetDecoderUtilization, device, &number, &period_us) == NVML_SUCCESS)
        readings[READING_DECODER_UTILIZATION] = number;
    if (NVML(nvmlDeviceGetClockInfo, device, NVML_CLOCK_SM, &number) == NVML_SUCCESS)
        readings[READING_SM_CLOCK] = number;
    if (NVML(nvmlDeviceGetClockInfo, device, NVML_CLOCK_MEM, &number) == NVML_SUCCESS)
        readings[READING_MEMORY_CLOCK] = number;
}

static void read_heat(struct nvml_device *device, int64_t *readings)
{
    unsigned number;
    unsigned long long energy;
    if (NVML(nvmlDeviceGetTemperature, device, NVML_TEMPERATURE_GPU, &number) == NVML_SUCCESS)
        readings[READING_TEMPERATURE] = number;
    if (NVML(nvmlDeviceGetPowerUsage, device, &number) == NVML_SUCCESS)
        readings[READING_POWER_MILLIWATTS] = number;
    if (NVML(nvmlDeviceGetTotalEnergyConsumption, device, &energy) == NVML_SUCCESS)
        readings[READING_ENERGY_MILLIJOULES] = (int64_t)energy;
    readings[READING_MEMORY_TEMPERATURE] = read_field(device, NVML_FI_DEV_MEMORY_TEMP);
}

static void read_wear(struct nvml_device *device, int64_t *readings)
{
    unsigned replays;
    struct rows rows = {0};
    if (NVML(nvmlDeviceGetPcieReplayCounter, device, &replays) == NVML_SUCCESS)
        readings[READING_PCIE_REPLAYS] = replays;
    if (read_rows(device, &rows) == NVML_SUCCESS) {
        readings[READING_CORRECTED_ROWS] = rows.corrected;
        readings[READING_UNCORRECTED_ROWS] = rows.uncorrected;
        readings[READING_ROW_REMAP_FAILED] = rows.failed;
    }
}

json_t *nvml_read_readings(struct nvml_device *device)
{
    int64_t readings[READING_COUNT];
    for (size_t i = 0; i < READING_COUNT; i++)
        readings[i] = NOT_REPORTED;
    read_memory(device, readings);
    read_activity(device, readings);
    read_heat(device, readings);
    read_wear(device, readings);
    json_t *array = json_array();
    for (size_t i = 0; i < READING_COUNT; i++)
        json_array_append_new(array, json_integer(readings[i]));
    return array;
}
