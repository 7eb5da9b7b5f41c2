#include "node/nvml_mig.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/number.h"
#include "base/vec.h"
#include "node/nvml_reports.h"

#define GIB_MIB 1024
#define EIGHTHS 8

static const char *const suffixes[NVML_GPU_INSTANCE_PROFILE_COUNT] = {
    [NVML_GPU_INSTANCE_PROFILE_1_SLICE_REV1] = "+me",
    [NVML_GPU_INSTANCE_PROFILE_2_SLICE_REV1] = "+me",
    [NVML_GPU_INSTANCE_PROFILE_1_SLICE_GFX] = "+gfx",
    [NVML_GPU_INSTANCE_PROFILE_2_SLICE_GFX] = "+gfx",
    [NVML_GPU_INSTANCE_PROFILE_4_SLICE_GFX] = "+gfx",
    [NVML_GPU_INSTANCE_PROFILE_1_SLICE_NO_ME] = "-me",
    [NVML_GPU_INSTANCE_PROFILE_2_SLICE_NO_ME] = "-me",
    [NVML_GPU_INSTANCE_PROFILE_1_SLICE_ALL_ME] = "+me.all",
    [NVML_GPU_INSTANCE_PROFILE_2_SLICE_ALL_ME] = "+me.all",
};

static int64_t divide_up(int64_t amount, int64_t unit)
{
    return (amount + unit - 1) / unit;
}

/* A name gives whole eighths of the card's nominal size, which is more than can be used. */
static int64_t nominal_gb(int64_t profile_mib, int64_t card_mib)
{
    if (card_mib <= 0)
        return divide_up(profile_mib, GIB_MIB);
    int64_t eighths = divide_up(profile_mib * EIGHTHS, card_mib);
    return (eighths * divide_up(card_mib, GIB_MIB) + EIGHTHS / 2) / EIGHTHS;
}

/* A driver that is older than a profile's number calls it invalid. */
static bool is_no_such_profile(nvml_result result)
{
    return result == NVML_ERROR_NOT_SUPPORTED || result == NVML_ERROR_INVALID_ARGUMENT;
}

static int compare_profiles(const void *left, const void *right)
{
    const struct gpu_profile *a = left, *b = right;
    if (a->info.memory_mib != b->info.memory_mib)
        return a->info.memory_mib < b->info.memory_mib ? -1 : 1;
    if (a->info.slices != b->info.slices)
        return compare64(a->info.slices, b->info.slices);
    return compare64(a->number, b->number);
}

static nvml_result read_profiles(struct nvml_device *device, int64_t card_mib,
                                 struct mig_layout *layout)
{
    for (unsigned number = 0; number < NVML_GPU_INSTANCE_PROFILE_COUNT; number++) {
        struct gpu_profile profile = {.number = number};
        nvml_result result =
            NVML(nvmlDeviceGetGpuInstanceProfileInfo, device, number, &profile.info);
        if (is_no_such_profile(result))
            continue;
        NVML_TRY(result);
        snprintf(profile.name, sizeof profile.name, "%ug.%" PRId64 "gb%s", profile.info.slices,
                 nominal_gb((int64_t)profile.info.memory_mib, card_mib),
                 text_or(suffixes[number], ""));
        layout->profiles[layout->profile_count++] = profile;
    }
    sort(layout->profiles, layout->profile_count, sizeof *layout->profiles, compare_profiles);
    return NVML_SUCCESS;
}

static int compare_parts(const void *left, const void *right)
{
    const struct compute_instance *a = left, *b = right;
    return compare64(a->id, b->id);
}

static nvml_result read_parts(struct gpu_instance *instance)
{
    for (unsigned number = 0; number < NVML_COMPUTE_INSTANCE_PROFILE_COUNT; number++) {
        struct nvml_compute_profile profile;
        nvml_result result = NVML(nvmlGpuInstanceGetComputeInstanceProfileInfo, instance->handle,
                                  number, NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED, &profile);
        if (is_no_such_profile(result))
            continue;
        NVML_TRY(result);
        struct nvml_compute_instance *handles[MIG_PARTS_MAX];
        unsigned count = MIG_PARTS_MAX;
        NVML_TRY(NVML(nvmlGpuInstanceGetComputeInstances, instance->handle, profile.id, handles,
                      &count));
        for (unsigned i = 0; i < count && instance->part_count < MIG_PARTS_MAX; i++) {
            struct nvml_compute_instance_info info;
            NVML_TRY(NVML(nvmlComputeInstanceGetInfo_v2, handles[i], &info));
            instance->parts[instance->part_count++] =
                (struct compute_instance){handles[i], info.id, profile.slices, ""};
        }
    }
    sort(instance->parts, instance->part_count, sizeof *instance->parts, compare_parts);
    return NVML_SUCCESS;
}

static nvml_result read_instances(struct nvml_device *device, const struct gpu_profile *profile,
                                  struct mig_layout *layout)
{
    struct nvml_gpu_instance *handles[MIG_PARTS_MAX];
    unsigned count = MIG_PARTS_MAX;
    NVML_TRY(NVML(nvmlDeviceGetGpuInstances, device, profile->info.id, handles, &count));
    for (unsigned i = 0; i < count; i++) {
        layout->instances =
            mem_resize(layout->instances, layout->instance_count + 1, sizeof *layout->instances);
        struct gpu_instance *instance = &layout->instances[layout->instance_count++];
        *instance = (struct gpu_instance){handles[i], .profile = profile};
        NVML_TRY(NVML(nvmlGpuInstanceGetInfo, handles[i], &instance->info));
        NVML_TRY(read_parts(instance));
    }
    return NVML_SUCCESS;
}

/* Only the device that stands for a compute instance knows its UUID. */
static nvml_result read_uuid(struct nvml_device *device, unsigned gpu_instance,
                             struct compute_instance *part)
{
    unsigned count;
    NVML_TRY(NVML(nvmlDeviceGetMaxMigDeviceCount, device, &count));
    for (unsigned index = 0; index < count; index++) {
        struct nvml_device *handle;
        unsigned outer, inner;
        nvml_result result = NVML(nvmlDeviceGetMigDeviceHandleByIndex, device, index, &handle);
        if (result == NVML_ERROR_NOT_FOUND)
            continue;
        NVML_TRY(result);
        NVML_TRY(NVML(nvmlDeviceGetGpuInstanceId, handle, &outer));
        NVML_TRY(NVML(nvmlDeviceGetComputeInstanceId, handle, &inner));
        if (outer == gpu_instance && inner == part->id)
            return NVML(nvmlDeviceGetUUID, handle, part->uuid, sizeof part->uuid);
    }
    return NVML_ERROR_NOT_FOUND;
}

static int compare_instances(const void *left, const void *right)
{
    const struct gpu_instance *a = left, *b = right;
    if (a->info.placement.start != b->info.placement.start)
        return compare64(a->info.placement.start, b->info.placement.start);
    return compare64(a->info.id, b->info.id);
}

nvml_result mig_layout_read(struct nvml_device *device, int64_t card_mib, struct mig_layout *layout)
{
    *layout = (struct mig_layout){0};
    NVML_TRY(read_profiles(device, card_mib, layout));
    for (size_t i = 0; i < layout->profile_count; i++)
        NVML_TRY(read_instances(device, &layout->profiles[i], layout));
    sort(layout->instances, layout->instance_count, sizeof *layout->instances, compare_instances);
    for (size_t i = 0; i < layout->instance_count; i++) {
        struct gpu_instance *instance = &layout->instances[i];
        for (size_t j = 0; j < instance->part_count; j++)
            NVML_TRY(read_uuid(device, instance->info.id, &instance->parts[j]));
    }
    return NVML_SUCCESS;
}

void mig_layout_free(struct mig_layout *layout)
{
    free(layout->instances);
}

static json_t *describe_placement(struct nvml_placement placement)
{
    return with_number(with_number(json_object(), "start", placement.start), "size",
                       placement.size);
}

static nvml_result describe_profile(struct nvml_device *device, const struct gpu_profile *profile,
                                    json_t *profiles)
{
    const struct nvml_gpu_profile *info = &profile->info;
    struct nvml_placement placements[MIG_PARTS_MAX];
    unsigned count = MIG_PARTS_MAX;
    nvml_result result =
        NVML(nvmlDeviceGetGpuInstancePossiblePlacements_v2, device, info->id, placements, &count);
    if (nvml_is_unavailable(result))
        count = 0;
    else
        NVML_TRY(result);
    json_t *tree =
        json_pack("{s:s, s:[iiiii]}", "name", profile->name, "engines", info->copy_engines,
                  info->decoders, info->encoders, info->jpeg_engines, info->ofa_engines);
    with_number(tree, "memory_mib", (int64_t)info->memory_mib);
    with_number(tree, "slices", info->slices);
    with_number(tree, "multiprocessors", info->multiprocessors);
    with_number(tree, "most_instances", info->most_instances);
    for (unsigned i = 0; i < count; i++)
        json_array_append_new(json_open_array(tree, "placements"),
                              describe_placement(placements[i]));
    json_array_append_new(profiles, tree);
    return NVML_SUCCESS;
}

/* `part` is NULL for a GPU instance that is empty. */
static json_t *describe_instance(const struct mig_layout *layout,
                                 const struct gpu_instance *instance,
                                 const struct compute_instance *part)
{
    json_t *tree = describe_placement(instance->info.placement);
    with_number(tree, "profile", instance->profile - layout->profiles);
    with_number(tree, "gpu_instance", instance->info.id);
    with_number(tree, "compute_slices", part ? part->slices : 0);
    if (part)
        json_with(with_number(tree, "compute_instance", part->id), "uuid",
                  json_printable(part->uuid));
    return tree;
}

static nvml_result describe_layout(struct nvml_device *device, const struct mig_layout *layout,
                                   json_t *tree)
{
    for (size_t i = 0; i < layout->profile_count; i++)
        NVML_TRY(describe_profile(device, &layout->profiles[i], json_open_array(tree, "profiles")));
    json_t *instances = json_open_array(tree, "instances");
    for (size_t i = 0; i < layout->instance_count; i++) {
        const struct gpu_instance *instance = &layout->instances[i];
        if (!instance->part_count)
            json_array_append_new(instances, describe_instance(layout, instance, NULL));
        for (size_t j = 0; j < instance->part_count; j++)
            json_array_append_new(instances,
                                  describe_instance(layout, instance, &instance->parts[j]));
    }
    return NVML_SUCCESS;
}

nvml_result nvml_describe_mig(struct nvml_device *device, int64_t card_mib, json_t *card)
{
    unsigned mode, pending_mode;
    nvml_result result = NVML(nvmlDeviceGetMigMode, device, &mode, &pending_mode);
    if (result != NVML_SUCCESS)
        return nvml_is_unavailable(result) ? NVML_SUCCESS : result;
    json_with(card, "mig_capable", json_true());
    json_with(card, "mig_enabled", json_boolean(mode == NVML_DEVICE_MIG_ENABLE));
    if (mode != NVML_DEVICE_MIG_ENABLE)
        return NVML_SUCCESS;

    struct mig_layout layout;
    json_t *tree = json_object();
    result = mig_layout_read(device, card_mib, &layout);
    if (result == NVML_SUCCESS)
        result = describe_layout(device, &layout, tree);
    if (result == NVML_SUCCESS)
        json_object_update(card, tree);
    json_decref(tree);
    mig_layout_free(&layout);
    return result;
}
