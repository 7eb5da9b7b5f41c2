#include "node/nvml_orders.h"

#include "node/nvml_mig.h"
#include "node/nvml_reports.h"
#include "node/nvml_survey.h"

static bool succeeded(nvml_result result, const char *action, struct err *err)
{
    return result == NVML_SUCCESS || err_set(err, "cannot %s: %s", action, nvml_describe(result));
}

static bool overlap(struct nvml_placement a, struct nvml_placement b)
{
    return a.start < b.start + b.size && b.start < a.start + a.size;
}

/* An order that was killed between its two steps has left an empty GPU instance. */
static nvml_result clear_remains(const struct mig_layout *layout, const struct gpu_profile *profile,
                                 struct nvml_placement placement)
{
    for (size_t i = 0; i < layout->instance_count; i++) {
        const struct gpu_instance *other = &layout->instances[i];
        bool holds_only_turn = other->profile == profile && profile->info.most_instances == 1;
        if (!other->part_count && (holds_only_turn || overlap(other->info.placement, placement)))
            NVML_TRY(NVML(nvmlGpuInstanceDestroy, other->handle));
    }
    return NVML_SUCCESS;
}

/* Two compute profiles can have all the slices, and differ in their multiprocessors. */
static nvml_result fill(struct nvml_gpu_instance *instance, unsigned slices)
{
    struct nvml_compute_profile best = {0}, each;
    for (unsigned number = 0; number < NVML_COMPUTE_INSTANCE_PROFILE_COUNT; number++) {
        if (NVML(nvmlGpuInstanceGetComputeInstanceProfileInfo, instance, number,
                 NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED, &each) == NVML_SUCCESS &&
            each.slices == slices && each.multiprocessors > best.multiprocessors)
            best = each;
    }
    struct nvml_compute_instance *part;
    if (!best.slices)
        return NVML_ERROR_NOT_SUPPORTED;
    return NVML(nvmlGpuInstanceCreateComputeInstance, instance, best.id, &part);
}

static const struct gpu_profile *find_profile(const struct mig_layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->profile_count; i++) {
        if (text_equal(layout->profiles[i].name, name))
            return &layout->profiles[i];
    }
    return NULL;
}

static bool make(struct nvml_device *device, const struct mig_layout *layout,
                 const struct value *order, struct err *err)
{
    const char *name = text_or(value_get_text(order, "profile"), "");
    const struct gpu_profile *profile = find_profile(layout, name);
    if (!profile)
        return err_set(err, "the card has no profile %s", name);
    const struct nvml_placement placement = {(unsigned)field_number(order, "start"),
                                             (unsigned)field_number(order, "size")};
    struct nvml_gpu_instance *instance = NULL;
    if (!succeeded(clear_remains(layout, profile, placement), "destroy an empty GPU instance",
                   err) ||
        !succeeded(NVML(nvmlDeviceCreateGpuInstanceWithPlacement, device, profile->info.id,
                        &placement, &instance),
                   "make the GPU instance", err))
        return false;
    if (succeeded(fill(instance, profile->info.slices), "make the compute instance", err))
        return true;
    (void)NVML(nvmlGpuInstanceDestroy, instance);
    return false;
}

static bool destroy_gpu_instance(const struct gpu_instance *instance, struct err *err)
{
    return succeeded(NVML(nvmlGpuInstanceDestroy, instance->handle), "destroy the GPU instance",
                     err);
}

/* The driver refuses to destroy a compute instance that a process uses. */
static bool destroy_part(const struct gpu_instance *instance, const char *uuid, struct err *err)
{
    for (size_t i = 0; i < instance->part_count; i++) {
        const struct compute_instance *part = &instance->parts[i];
        if (text_equal(part->uuid, uuid))
            return succeeded(NVML(nvmlComputeInstanceDestroy, part->handle),
                             "destroy the compute instance", err) &&
                   (instance->part_count > 1 || destroy_gpu_instance(instance, err));
    }
    return uuid || err_set(err, "the GPU instance is no longer empty");
}

/* Ids and even UUIDs are used again, so the placement must match too. What is gone stays gone. */
static bool destroy(const struct mig_layout *layout, const struct value *order, struct err *err)
{
    for (size_t i = 0; i < layout->instance_count; i++) {
        const struct gpu_instance *instance = &layout->instances[i];
        if (instance->info.id != field_number(order, "gpu_instance") ||
            instance->info.placement.start != field_number(order, "start") ||
            !text_equal(instance->profile->name, value_get_text(order, "profile")))
            continue;
        return instance->part_count
                   ? destroy_part(instance, value_get_text(order, "instance_uuid"), err)
                   : destroy_gpu_instance(instance, err);
    }
    return true;
}

static bool change(const struct identity *card, const struct value *order, struct err *err)
{
    struct mig_layout layout;
    bool ok =
        succeeded(mig_layout_read(card->device, card->memory_mib, &layout),
                  "list the card's instances", err) &&
        (field_number(order, "job") == JOB_MAKE_INSTANCE ? make(card->device, &layout, order, err)
                                                         : destroy(&layout, order, err));
    mig_layout_free(&layout);
    return ok;
}

static nvml_result find_card(const struct value *order, struct identity *card)
{
    struct nvml_device *device;
    NVML_TRY(NVML(nvmlDeviceGetHandleByUUID, text_or(value_get_text(order, "uuid"), ""), &device));
    return nvml_identify(device, value_get_text(order, "sysfs"), card);
}

void nvml_carry_out(const struct value *order)
{
    struct err err;
    struct identity card = {0};
    if (!succeeded(find_card(order, &card), "reach the card", &err))
        report_failure(NVML_ERROR_UNKNOWN, &err);
    bool ok = change(&card, order, &err);
    json_t *description;
    nvml_result result = nvml_survey(&card, &description);
    if (result == NVML_SUCCESS)
        report_send(REPORT_DESCRIPTION, description);
    if (!ok || !succeeded(result, "see the outcome", &err))
        report_failure(NVML_ERROR_UNKNOWN, &err);
    report_send(REPORT_ORDER_DONE, json_object());
}
