#include "dialect/hami_mig.h"

#include <string.h>

#include "base/document.h"
#include "base/number.h"

/* An absent number is 0, as Go leaves zeros out. */
static bool read_amount(const struct value *parent, const char *key, int64_t *out)
{
    const struct value *value = value_get(parent, key);
    *out = 0;
    return !value || (text_to_int(value->text, out) && *out >= 0 && *out <= CARD_AMOUNT_MAX);
}

static bool read_placement(const struct value *placement, struct partition *partition)
{
    return read_amount(placement, "start", &partition->start) &&
           read_amount(placement, "size", &partition->size) && partition->size > 0 &&
           partition->start + partition->size <= CARD_SLICES_MAX;
}

static int lowest_first(const void *a, const void *b)
{
    return compare64(((const struct partition *)a)->start, ((const struct partition *)b)->start);
}

static int highest_first(const void *a, const void *b)
{
    return lowest_first(b, a);
}

struct profiles {
    struct partition items[CARD_PARTITIONS_MAX];
    size_t count;
};

static bool read_profile(const struct value *profile, struct arena *arena, struct profiles *all,
                         struct err *err)
{
    struct partition partition = {arena_strdup(arena, value_get_text(profile, "name")),
                                  .layout = PLACED_LAYOUT};
    if (!partition.name || !read_amount(profile, "memoryMB", &partition.memory_mib) ||
        !read_amount(profile, "core", &partition.cores) || !partition.memory_mib)
        return err_set(err, "a MIG profile needs a name, and whole numbers as memoryMB and core");
    size_t first = all->count;
    VALUE_FOR_EACH (placement, value_get(profile, "placements")) {
        if (!read_placement(placement, &partition))
            return err_set(err, "MIG profile %s has a placement outside slices 0 to %d",
                           text_excerpt(partition.name).text, CARD_SLICES_MAX - 1);
        if (all->count == CARD_PARTITIONS_MAX)
            return err_set(err, "a card has more than %d MIG placements", CARD_PARTITIONS_MAX);
        all->items[all->count++] = partition;
    }
    /* The large profiles can only start low, so the odd sizes keep out of their way. */
    bool is_odd =
        text_starts_with(partition.name, "1g.") || text_starts_with(partition.name, "3g.");
    sort(all->items + first, all->count - first, sizeof partition,
         is_odd ? highest_first : lowest_first);
    return true;
}

bool hami_mig_read_profiles(const struct value *profiles, struct arena *arena,
                            struct partitions *partitions, struct err *err)
{
    struct profiles all = {.count = 0};
    VALUE_FOR_EACH (profile, profiles) {
        if (!read_profile(profile, arena, &all, err))
            return false;
    }
    *partitions = (struct partitions){ARENA_COPY(arena, &all), all.count};
    return true;
}

struct partitions hami_mig_geometry(const struct vendor *vendor, const char *type)
{
    for (size_t i = 0; i < vendor->geometries.count; i++) {
        const struct geometry *geometry = &vendor->geometries.items[i];
        for (size_t j = 0; j < geometry->models.count; j++) {
            if (strstr(type, geometry->models.items[j]))
                return geometry->partitions;
        }
    }
    return (struct partitions){0};
}

const struct partition *hami_mig_read_slot(const char *suffix, struct arena *arena)
{
    if (!text_starts_with(suffix, "[") || !text_ends_with(suffix, "]"))
        return NULL;
    int length = (int)(strlen(suffix) - strlen("[]"));
    struct strings numbers =
        text_split(arena, arena_printf(arena, "%.*s", length, suffix + 1), '-');
    struct partition slot = {"", .size = 1};
    if (numbers.count != 2 || !text_to_int(numbers.items[0], &slot.layout) ||
        !text_to_int(numbers.items[1], &slot.start) || slot.start >= CARD_SLICES_MAX)
        return NULL;
    slot.layout = add64(slot.layout, 1);
    return arena_copy(arena, &slot, 1, sizeof slot);
}

static void read_allocation(const struct value *entry, struct grant *grant,
                            struct instance *instance, struct arena *arena)
{
    struct partition partition = {
        arena_strdup(arena, text_or(value_get_text(entry, "profile"), "")),
        grant->memory_mib,
        grant->cores,
        .layout = PLACED_LAYOUT,
    };
    if (!text_equal(value_get_text(entry, "gpuUUID"), grant->card_id) ||
        !read_placement(value_get(entry, "placement"), &partition))
        return;
    grant->partition = arena_copy(arena, &partition, 1, sizeof partition);
    if (read_amount(entry, "gpuInstanceID", &instance->gpu_instance) &&
        read_amount(entry, "computeInstanceID", &instance->compute_instance))
        instance->id = arena_strdup(arena, text_or(value_get_text(entry, "migUUID"), NULL));
}

/* Entries are matched in order, as a record's are. */
void hami_mig_read_allocations(const char *text, struct pod *pod, struct arena *arena)
{
    struct grants grants = pod->holding.grants;
    struct document document = {0};
    struct err err;
    const struct value *entry = value_first(document_parse(&document, text, strlen(text), &err));
    pod->instances = arena_alloc(arena, grants.count, sizeof *pod->instances);
    for (size_t i = 0; entry && i < grants.count; i++) {
        read_allocation(entry, &grants.items[i], &pod->instances[i], arena);
        if (grants.items[i].partition)
            entry = value_next(entry);
    }
    document_free(&document);
}

json_t *hami_mig_allocations(const struct pod *pod)
{
    struct grants grants = pod->holding.grants;
    json_t *entries = NULL;
    json_int_t in_container = 0;
    for (size_t i = 0; i < grants.count; i++) {
        const struct grant *grant = &grants.items[i];
        const struct partition *partition = grant->partition;
        in_container = i && grants.items[i - 1].request == grant->request ? in_container + 1 : 0;
        if (!partition || partition->layout != PLACED_LAYOUT)
            continue;
        json_int_t container = (json_int_t)pod->shape->cards.items[grant->request].position;
        json_t *placement = json_pack("{s:I, s:I}", "start", (json_int_t)partition->start, "size",
                                      (json_int_t)partition->size);
        entries = entries ? entries : json_array();
        json_array_append_new(entries,
                              json_pack("{s:I, s:I, s:o, s:o, s:o}", "containerIndex", container,
                                        "deviceIndex", in_container, "gpuUUID",
                                        json_printable(grant->card_id), "profile",
                                        json_printable(partition->name), "placement", placement));
    }
    return entries;
}
