/* MIG. Instances are files, so they outlast the process that made them. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "call.h"

#define SLICES_MAX 8
#define FIRST_GPU_INSTANCE 1

/* The columns of the fact "profile<number>". The starts of its placements follow. */
enum {
    ID,
    SLICES,
    MOST,
    MULTIPROCESSORS,
    MEMORY_MIB,
    COPY_ENGINES,
    DECODERS,
    SIZE,
    STARTS
};

struct profile {
    unsigned columns[STARTS + SLICES_MAX];
    size_t start_count;
};

/* By the number of a compute profile, which is also its id. */
static const unsigned compute_slices[] = {1, 2, 3, 4, 7};
#define COMPUTE_PROFILES (sizeof compute_slices / sizeof *compute_slices)

static struct path file_of(struct target target, const char *suffix)
{
    struct word name;
    if (target.compute_instance == WHOLE)
        snprintf(name.text, sizeof name.text, "gi%d", target.gpu_instance);
    else
        snprintf(name.text, sizeof name.text, "gi%d.ci%d%s", target.gpu_instance,
                 target.compute_instance, suffix);
    return slot_path(target.slot, name.text);
}

static bool read_gpu_instance(struct target target, struct nvml_gpu_instance_info *info)
{
    struct word line;
    unsigned row[3];
    target.compute_instance = WHOLE;
    if (!read_file(file_of(target, ""), line.text, sizeof line.text) ||
        parse_numbers(line.text, row, 3) != 3)
        return false;
    *info = (struct nvml_gpu_instance_info){
        card_handle(target.slot), (unsigned)target.gpu_instance, row[0], {row[1], row[2]}};
    return true;
}

static bool read_compute_instance(struct target target, unsigned *profile_id)
{
    struct word line;
    return read_file(file_of(target, ""), line.text, sizeof line.text) &&
           parse_numbers(line.text, profile_id, 1) == 1 && *profile_id < COMPUTE_PROFILES;
}

static bool read_profile(const struct facts *facts, unsigned number, struct profile *profile)
{
    struct word line = fact_word(facts, numbered("profile", number).text);
    size_t count = parse_numbers(line.text, profile->columns, STARTS + SLICES_MAX);
    if (count <= STARTS)
        return false;
    profile->start_count = count - STARTS;
    return true;
}

static nvml_result find_profile(const struct facts *facts, unsigned id, struct profile *profile)
{
    for (unsigned number = 0; number < NVML_GPU_INSTANCE_PROFILE_COUNT; number++) {
        if (read_profile(facts, number, profile) && profile->columns[ID] == id)
            return NVML_SUCCESS;
    }
    return NVML_ERROR_NOT_SUPPORTED;
}

static nvml_result enter_mig(const char *function, const void *handle, struct facts *facts)
{
    TRY(enter_card(function, handle, facts));
    return fact_number(facts, "mig") > 0 ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

/* Gives the profile of the GPU instance. */
static nvml_result enter_instance(const char *function, const void *handle, struct profile *profile)
{
    struct facts facts;
    struct nvml_gpu_instance_info info;
    TRY(enter_mig(function, handle, &facts));
    if (!read_gpu_instance(target_of(handle), &info))
        return NVML_ERROR_INVALID_ARGUMENT;
    return find_profile(&facts, info.profile_id, profile);
}

/* Until it is closed, no other process changes the card's instances. */
static int lock_card(int slot)
{
    int folder = open(slot_path(slot, ".").text, O_RDONLY | O_CLOEXEC);
    flock(folder, LOCK_EX);
    return folder;
}

nvml_result nvmlDeviceGetMigMode(struct nvml_device *device, unsigned *current, unsigned *pending)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    TRY(give_number(&facts, "mig", current));
    *pending = *current;
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetMaxMigDeviceCount(struct nvml_device *device, unsigned *count)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    *count = fact_number(&facts, "mig") == ABSENT ? 0 : SLICES_MAX - 1;
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetMigDeviceHandleByIndex(struct nvml_device *device, unsigned index,
                                                struct nvml_device **part)
{
    struct facts facts;
    struct nvml_gpu_instance_info info;
    unsigned profile_id;
    TRY(enter_mig(__func__, device, &facts));
    struct target each = target_of(device);
    for (each.gpu_instance = 0; each.gpu_instance < INSTANCE_IDS; each.gpu_instance++) {
        if (!read_gpu_instance(each, &info))
            continue;
        for (each.compute_instance = 0; each.compute_instance < SLICES_MAX;
             each.compute_instance++) {
            if (read_compute_instance(each, &profile_id) && index-- == 0) {
                *part = handle_of(each);
                return NVML_SUCCESS;
            }
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvml_result nvmlDeviceGetGpuInstanceId(struct nvml_device *device, unsigned *id)
{
    struct profile profile;
    TRY(enter_instance(__func__, device, &profile));
    *id = (unsigned)target_of(device).gpu_instance;
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetComputeInstanceId(struct nvml_device *device, unsigned *id)
{
    struct profile profile;
    TRY(enter_instance(__func__, device, &profile));
    *id = (unsigned)target_of(device).compute_instance;
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetGpuInstanceProfileInfo(struct nvml_device *device, unsigned number,
                                                struct nvml_gpu_profile *profile)
{
    struct facts facts;
    struct profile found;
    TRY(enter_mig(__func__, device, &facts));
    if (!read_profile(&facts, number, &found))
        return NVML_ERROR_NOT_SUPPORTED;
    *profile = (struct nvml_gpu_profile){
        .id = found.columns[ID],
        .slices = found.columns[SLICES],
        .most_instances = found.columns[MOST],
        .multiprocessors = found.columns[MULTIPROCESSORS],
        .copy_engines = found.columns[COPY_ENGINES],
        .decoders = found.columns[DECODERS],
        .memory_mib = found.columns[MEMORY_MIB],
    };
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetGpuInstancePossiblePlacements_v2(struct nvml_device *device,
                                                          unsigned profile_id,
                                                          struct nvml_placement *placements,
                                                          unsigned *count)
{
    struct facts facts;
    struct profile profile;
    TRY(enter_card(__func__, device, &facts));
    TRY(find_profile(&facts, profile_id, &profile));
    *count = (unsigned)profile.start_count;
    for (size_t i = 0; placements && i < profile.start_count; i++)
        placements[i] = (struct nvml_placement){profile.columns[STARTS + i], profile.columns[SIZE]};
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetGpuInstances(struct nvml_device *device, unsigned profile_id,
                                      struct nvml_gpu_instance **instances, unsigned *count)
{
    struct facts facts;
    struct nvml_gpu_instance_info info;
    TRY(enter_mig(__func__, device, &facts));
    *count = 0;
    struct target each = target_of(device);
    for (each.gpu_instance = 0; each.gpu_instance < INSTANCE_IDS; each.gpu_instance++) {
        if (read_gpu_instance(each, &info) && info.profile_id == profile_id)
            instances[(*count)++] = handle_of(each);
    }
    return NVML_SUCCESS;
}

static bool allows(const struct profile *profile, struct nvml_placement placement)
{
    for (size_t i = 0; i < profile->start_count; i++) {
        if (profile->columns[STARTS + i] == placement.start)
            return profile->columns[SIZE] == placement.size;
    }
    return false;
}

static nvml_result add_gpu_instance(int slot, const struct profile *profile,
                                    struct nvml_placement placement,
                                    struct nvml_gpu_instance **instance)
{
    struct target made = {slot, WHOLE, WHOLE};
    unsigned alike = 0;
    for (int id = INSTANCE_IDS - 1; id >= FIRST_GPU_INSTANCE; id--) {
        struct nvml_gpu_instance_info other;
        if (!read_gpu_instance((struct target){slot, id, WHOLE}, &other)) {
            made.gpu_instance = id;
            continue;
        }
        alike += other.profile_id == profile->columns[ID];
        if (alike == profile->columns[MOST] ||
            (other.placement.start < placement.start + placement.size &&
             placement.start < other.placement.start + other.placement.size))
            return NVML_ERROR_INSUFFICIENT_RESOURCES;
    }
    struct word line;
    snprintf(line.text, sizeof line.text, "%u %u %u", profile->columns[ID], placement.start,
             placement.size);
    *instance = handle_of(made);
    return write_file(file_of(made, ""), line.text) ? NVML_SUCCESS : NVML_ERROR_NO_PERMISSION;
}

nvml_result nvmlDeviceCreateGpuInstanceWithPlacement(struct nvml_device *device,
                                                     unsigned profile_id,
                                                     const struct nvml_placement *placement,
                                                     struct nvml_gpu_instance **instance)
{
    struct facts facts;
    struct profile profile;
    TRY(enter_mig(__func__, device, &facts));
    TRY(find_profile(&facts, profile_id, &profile));
    if (!allows(&profile, *placement))
        return NVML_ERROR_INVALID_ARGUMENT;
    int lock = lock_card(target_of(device).slot);
    nvml_result result = add_gpu_instance(target_of(device).slot, &profile, *placement, instance);
    close(lock);
    return result;
}

nvml_result nvmlGpuInstanceGetInfo(struct nvml_gpu_instance *instance,
                                   struct nvml_gpu_instance_info *info)
{
    struct facts facts;
    TRY(enter_mig(__func__, instance, &facts));
    return read_gpu_instance(target_of(instance), info) ? NVML_SUCCESS
                                                        : NVML_ERROR_INVALID_ARGUMENT;
}

/* Leaves the lowest free id in `target`. */
static unsigned slices_in_use(struct target *target)
{
    unsigned slices = 0, profile_id;
    struct target each = *target;
    for (each.compute_instance = SLICES_MAX - 1; each.compute_instance >= 0;
         each.compute_instance--) {
        if (read_compute_instance(each, &profile_id))
            slices += compute_slices[profile_id];
        else
            *target = each;
    }
    return slices;
}

nvml_result nvmlGpuInstanceDestroy(struct nvml_gpu_instance *instance)
{
    struct profile profile;
    TRY(enter_instance(__func__, instance, &profile));
    struct target target = target_of(instance);
    int lock = lock_card(target.slot);
    bool is_empty = slices_in_use(&target) == 0;
    bool is_gone = is_empty && unlink(file_of(target_of(instance), "").text) == 0;
    close(lock);
    if (!is_empty)
        return NVML_ERROR_IN_USE;
    return is_gone ? NVML_SUCCESS : NVML_ERROR_NO_PERMISSION;
}

nvml_result nvmlGpuInstanceGetComputeInstanceProfileInfo(struct nvml_gpu_instance *instance,
                                                         unsigned number, unsigned engines,
                                                         struct nvml_compute_profile *profile)
{
    struct profile whole;
    TRY(enter_instance(__func__, instance, &whole));
    if (engines != NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED || number >= COMPUTE_PROFILES ||
        compute_slices[number] > whole.columns[SLICES])
        return NVML_ERROR_NOT_SUPPORTED;
    unsigned slices = compute_slices[number];
    *profile = (struct nvml_compute_profile){
        .id = number,
        .slices = slices,
        .most_instances = whole.columns[SLICES] / slices,
        .multiprocessors = whole.columns[MULTIPROCESSORS] * slices / whole.columns[SLICES],
    };
    return NVML_SUCCESS;
}

nvml_result nvmlGpuInstanceGetComputeInstances(struct nvml_gpu_instance *instance,
                                               unsigned profile_id,
                                               struct nvml_compute_instance **parts,
                                               unsigned *count)
{
    struct profile profile;
    unsigned its_profile;
    TRY(enter_instance(__func__, instance, &profile));
    *count = 0;
    struct target each = target_of(instance);
    for (each.compute_instance = 0; each.compute_instance < SLICES_MAX; each.compute_instance++) {
        if (read_compute_instance(each, &its_profile) && its_profile == profile_id)
            parts[(*count)++] = handle_of(each);
    }
    return NVML_SUCCESS;
}

nvml_result nvmlGpuInstanceCreateComputeInstance(struct nvml_gpu_instance *instance,
                                                 unsigned profile_id,
                                                 struct nvml_compute_instance **part)
{
    struct profile whole;
    TRY(enter_instance(__func__, instance, &whole));
    if (profile_id >= COMPUTE_PROFILES)
        return NVML_ERROR_INVALID_ARGUMENT;
    struct target made = target_of(instance);
    int lock = lock_card(made.slot);
    bool fits = slices_in_use(&made) + compute_slices[profile_id] <= whole.columns[SLICES];
    bool is_made = fits && write_file(file_of(made, ""), numbered("", profile_id).text);
    close(lock);
    *part = handle_of(made);
    if (!fits)
        return NVML_ERROR_INSUFFICIENT_RESOURCES;
    return is_made ? NVML_SUCCESS : NVML_ERROR_NO_PERMISSION;
}

nvml_result nvmlComputeInstanceGetInfo_v2(struct nvml_compute_instance *part,
                                          struct nvml_compute_instance_info *info)
{
    struct profile profile;
    TRY(enter_instance(__func__, part, &profile));
    struct target target = target_of(part);
    *info = (struct nvml_compute_instance_info){
        .device = card_handle(target.slot),
        .gpu_instance = handle_of((struct target){target.slot, target.gpu_instance, WHOLE}),
        .id = (unsigned)target.compute_instance,
    };
    if (!read_compute_instance(target, &info->profile_id))
        return NVML_ERROR_INVALID_ARGUMENT;
    info->placement.size = compute_slices[info->profile_id];
    return NVML_SUCCESS;
}

nvml_result nvmlComputeInstanceDestroy(struct nvml_compute_instance *part)
{
    struct profile profile;
    TRY(enter_instance(__func__, part, &profile));
    if (access(file_of(target_of(part), ".busy").text, F_OK) == 0)
        return NVML_ERROR_IN_USE;
    return unlink(file_of(target_of(part), "").text) ? NVML_ERROR_INVALID_ARGUMENT : NVML_SUCCESS;
}
