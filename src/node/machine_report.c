#include "node/machine_report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "view/table.h"

static const char *const health_names[AILMENT_COUNT] = {
    [AILMENT_NONE] = "healthy", [AILMENT_XID] = "xid",   [AILMENT_ECC] = "ecc",
    [AILMENT_LOST] = "lost",    [AILMENT_HUNG] = "hung",
};

static const char *const reading_names[READING_COUNT] = {
    [READING_TEMPERATURE] = "temperature",
    [READING_MEMORY_TEMPERATURE] = "memoryTemperature",
    [READING_POWER_MILLIWATTS] = "powerMilliwatts",
    [READING_ENERGY_MILLIJOULES] = "energyMillijoules",
    [READING_SM_CLOCK] = "smClock",
    [READING_MEMORY_CLOCK] = "memoryClock",
    [READING_UTILIZATION] = "utilization",
    [READING_MEMORY_UTILIZATION] = "memoryUtilization",
    [READING_ENCODER_UTILIZATION] = "encoderUtilization",
    [READING_DECODER_UTILIZATION] = "decoderUtilization",
    [READING_USED_BYTES] = "usedBytes",
    [READING_FREE_BYTES] = "freeBytes",
    [READING_RESERVED_BYTES] = "reservedBytes",
    [READING_PCIE_REPLAYS] = "pcieReplays",
    [READING_CORRECTED_ROWS] = "correctedRows",
    [READING_UNCORRECTED_ROWS] = "uncorrectedRows",
    [READING_ROW_REMAP_FAILED] = "rowRemapFailed",
    [READING_LAST_XID] = "lastXid",
};

static const char *const engine_names[ENGINE_KIND_COUNT] = {
    [ENGINE_COPY] = "copy", [ENGINE_DECODER] = "decoder", [ENGINE_ENCODER] = "encoder",
    [ENGINE_JPEG] = "jpeg", [ENGINE_OFA] = "ofa",
};

static const char *mig_mode(const struct gpu *gpu)
{
    if (!gpu->mig_capable)
        return NULL;
    return gpu->mig_enabled ? "enabled" : "disabled";
}

static json_t *with_figure(json_t *object, const char *key, int64_t number)
{
    return json_with(object, key, number == NOT_REPORTED ? json_null() : json_integer(number));
}

static json_t *figures_json(const char *const *names, const int64_t *numbers, size_t count)
{
    json_t *figures = json_object();
    for (size_t i = 0; i < count; i++)
        with_figure(figures, names[i], numbers[i]);
    return figures;
}

static json_t *placement_json(struct placement placement)
{
    return with_figure(with_figure(json_object(), "start", placement.start), "size",
                       placement.size);
}

static json_t *profile_json(const struct mig_profile *profile)
{
    json_t *tree = json_pack("{s:s}", "name", profile->name);
    with_figure(tree, "memoryMiB", profile->memory_mib);
    with_figure(tree, "slices", profile->slices);
    with_figure(tree, "multiprocessors", profile->multiprocessors);
    with_figure(tree, "mostInstances", profile->most_instances);
    json_with(tree, "engines", figures_json(engine_names, profile->engines, ENGINE_KIND_COUNT));
    json_t *placements = json_open_array(tree, "placements");
    for (size_t i = 0; i < profile->placement_count; i++)
        json_array_append_new(placements, placement_json(profile->placements[i]));
    return tree;
}

static json_t *instance_json(const struct mig_instance *instance)
{
    json_t *tree =
        json_pack("{s:s?, s:s, s:s, s:o}", "uuid", instance->uuid, "name", instance->name, "health",
                  health_names[instance->ailing ? AILMENT_XID : AILMENT_NONE], "placement",
                  placement_json(instance->placement));
    with_figure(tree, "gpuInstance", instance->gpu_instance);
    return with_figure(tree, "computeInstance", instance->compute_instance);
}

static json_t *mig_json(const struct gpu *gpu)
{
    if (!gpu->mig_capable)
        return json_null();
    json_t *tree = json_pack("{s:b}", "enabled", gpu->mig_enabled);
    json_t *profiles = json_open_array(tree, "profiles");
    json_t *instances = json_open_array(tree, "instances");
    for (size_t i = 0; i < gpu->profile_count; i++)
        json_array_append_new(profiles, profile_json(&gpu->profiles[i]));
    for (size_t i = 0; i < gpu->instance_count; i++)
        json_array_append_new(instances, instance_json(&gpu->instances[i]));
    return tree;
}

static json_t *version_json(int64_t major, int64_t minor)
{
    return json_sprintf("%" PRId64 ".%" PRId64, major, minor);
}

static json_t *gpu_json(const struct gpu *gpu, size_t gpu_count)
{
    json_t *tree =
        json_pack("{s:s, s:s, s:s, s:s?, s:s, s:s?, s:b}", "uuid", gpu->uuid, "name", gpu->name,
                  "health", health_names[gpu->ailment], "symptom", gpu->symptom, "busId",
                  gpu->bus_id, "clique", gpu->clique, "drivesDisplays", gpu->drives_displays);
    with_figure(tree, "index", gpu->index);
    with_figure(tree, "minor", gpu->minor);
    with_figure(tree, "numa", gpu->numa);
    with_figure(tree, "memoryMiB", gpu->memory_mib);
    json_with(tree, "computeCapability", version_json(gpu->compute_major, gpu->compute_minor));
    json_t *scores = json_open_array(tree, "linkScores");
    for (size_t i = 0; i < gpu_count; i++)
        json_array_append_new(scores, json_integer(gpu->link_scores[i]));
    json_with(tree, "mig", mig_json(gpu));
    return json_with(tree, "readings", figures_json(reading_names, gpu->readings, READING_COUNT));
}

json_t *machine_report_json(const struct machine *machine, const char *trouble)
{
    json_t *tree = json_with(json_object(), "trouble", json_printable(trouble));
    json_with(tree, "driverVersion", json_printable(machine ? machine->driver_version : NULL));
    json_with(tree, "cudaVersion",
              machine ? version_json(machine->cuda_major, machine->cuda_minor) : json_null());
    json_with(tree, "product", json_printable(machine ? machine->product : NULL));
    json_t *cards = json_open_array(tree, "cards");
    for (size_t i = 0; machine && i < machine->gpu_count; i++)
        json_array_append_new(cards, gpu_json(&machine->gpus[i], machine->gpu_count));
    return tree;
}

static void add_figure(struct table *table, int64_t number)
{
    if (number == NOT_REPORTED)
        table_add(table, NULL);
    else
        table_add_number(table, number);
}

static void add_gpu_row(struct table *table, const struct gpu *gpu)
{
    table_add_number(table, gpu->index);
    table_add(table, gpu->uuid);
    table_add(table, gpu->name);
    add_figure(table, gpu->memory_mib);
    add_figure(table, gpu->numa);
    table_add(table, mig_mode(gpu));
    char *health = text_printf("%s%s%s", health_names[gpu->ailment], gpu->ailment ? ": " : "",
                               text_or(gpu->symptom, ""));
    table_add(table, health);
    free(health);
    table_end_row(table);
}

static void add_instance_row(struct table *table, const struct gpu *gpu,
                             const struct mig_instance *instance)
{
    table_add_number(table, gpu->index);
    table_add(table, instance->uuid);
    table_add(table, instance->name);
    table_add_number(table, instance->profile->memory_mib);
    add_figure(table, gpu->numa);
    char *slices = text_printf("%" PRId64 "-%" PRId64, instance->placement.start,
                               instance->placement.start + instance->placement.size - 1);
    table_add(table, slices);
    free(slices);
    table_add(table, health_names[instance->ailing ? AILMENT_XID : gpu->ailment]);
    table_end_row(table);
}

void machine_report_text(const struct machine *machine, const char *trouble, struct buf *out)
{
    static const char *const headings[] = {"INDEX", "UUID", "NAME", "MIB", "NUMA", "MIG", "HEALTH"};
    if (trouble)
        buf_printf(out, "No driver: %s\n", trouble);
    if (!machine)
        return;
    buf_printf(out, "Driver %s, CUDA %" PRId64 ".%" PRId64 "%s\n", machine->driver_version,
               machine->cuda_major, machine->cuda_minor, machine->gpu_count ? "" : ", no cards");
    if (!machine->gpu_count)
        return;
    struct table table = {0};
    table_add_all(&table, STRINGS_OF(headings));
    table_end_row(&table);
    for (const struct gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++) {
        add_gpu_row(&table, gpu);
        for (size_t i = 0; i < gpu->instance_count; i++)
            add_instance_row(&table, gpu, &gpu->instances[i]);
    }
    table_write(&table, "", out);
    table_free(&table);
}
