#include "node/description.h"

#include <inttypes.h>

#include "node/helper_protocol.h"

static struct placement read_placement(const struct value *value)
{
    return (struct placement){field_number(value, "start"), field_number(value, "size")};
}

static struct mig_profile read_profile(const struct value *value, struct arena *arena)
{
    const struct value *placements = value_get(value, "placements");
    struct mig_profile profile = {
        .name = arena_strdup(arena, value_get_text(value, "name")),
        .memory_mib = field_number(value, "memory_mib"),
        .slices = field_number(value, "slices"),
        .multiprocessors = field_number(value, "multiprocessors"),
        .most_instances = field_number(value, "most_instances"),
        .placements = arena_alloc(arena, value_count(placements), sizeof *profile.placements),
    };
    VALUE_FOR_EACH (each, placements)
        profile.placements[profile.placement_count++] = read_placement(each);
    read_numbers(value_get(value, "engines"), profile.engines, ENGINE_KIND_COUNT);
    return profile;
}

static struct mig_instance read_instance(const struct value *value, const struct gpu *gpu,
                                         struct arena *arena)
{
    size_t profile = (size_t)field_number(value, "profile");
    CHECK(profile < gpu->profile_count);
    struct mig_instance instance = {
        .uuid = arena_strdup(arena, value_get_text(value, "uuid")),
        .name = gpu->profiles[profile].name,
        .profile = &gpu->profiles[profile],
        .placement = read_placement(value),
        .gpu_instance = field_number(value, "gpu_instance"),
        .compute_instance = field_number(value, "compute_instance"),
        .compute_slices = field_number(value, "compute_slices"),
    };
    if (instance.uuid && instance.compute_slices != instance.profile->slices)
        instance.name =
            arena_printf(arena, "%" PRId64 "c.%s", instance.compute_slices, instance.name);
    return instance;
}

static void read_mig(const struct value *description, struct arena *arena, struct gpu *gpu)
{
    const struct value *profiles = value_get(description, "profiles");
    const struct value *instances = value_get(description, "instances");
    gpu->mig_capable = field_is_true(description, "mig_capable");
    gpu->mig_enabled = field_is_true(description, "mig_enabled");
    gpu->profiles = arena_alloc(arena, value_count(profiles), sizeof *gpu->profiles);
    gpu->instances = arena_alloc(arena, value_count(instances), sizeof *gpu->instances);
    VALUE_FOR_EACH (each, profiles)
        gpu->profiles[gpu->profile_count++] = read_profile(each, arena);
    VALUE_FOR_EACH (each, instances)
        gpu->instances[gpu->instance_count++] = read_instance(each, gpu, arena);
}

void description_read(const struct value *description, struct arena *arena, struct gpu *gpu)
{
    *gpu = (struct gpu){
        .name = arena_strdup(arena, value_get_text(description, "name")),
        .bus_id = arena_strdup(arena, value_get_text(description, "bus_id")),
        .clique = arena_strdup(arena, value_get_text(description, "clique")),
        .index = field_number(description, "index"),
        .minor = field_number(description, "minor"),
        .numa = field_number(description, "numa"),
        .memory_mib = field_number(description, "memory_mib"),
        .compute_major = field_number(description, "compute_major"),
        .compute_minor = field_number(description, "compute_minor"),
        .drives_displays = field_is_true(description, "drives_displays"),
    };
    read_mig(description, arena, gpu);
}
