#include "dialect/vendor_row.h"

#include <string.h>

#include "base/number.h"
#include "base/vec.h"

#define PLACEHOLDER "{name}"

enum key_type {
    KEY_TEXT,
    KEY_NUMBER,
    KEY_PERCENT,
    KEY_SWITCH,
    KEY_PROTOCOL,
    KEY_TEMPLATES,
    KEY_GEOMETRIES,
};

#define AT(field) offsetof(struct vendor, field)

static const struct key {
    const char *name;
    enum key_type type;
    size_t offset;
} keys[] = {
    {"protocol", KEY_PROTOCOL, AT(protocol)},
    {"cardsOf", KEY_TEXT, AT(cards_of)},
    {"chargedAs", KEY_TEXT, AT(family.charged_as)},
    {"unsupported", KEY_SWITCH, AT(unsupported)},
    {"servedByAgent", KEY_SWITCH, AT(served_by_agent)},

    {"resourceCountName", KEY_TEXT, AT(family.resource)},
    {"resourceMemoryName", KEY_TEXT, AT(memory)},
    {"resourceMemoryPercentageName", KEY_TEXT, AT(memory_percent)},
    {"resourceCoreName", KEY_TEXT, AT(cores)},
    {"resourcePriorityName", KEY_TEXT, AT(priority)},
    {"memoryFactor", KEY_NUMBER, AT(memory_factor)},
    {"defaultMemory", KEY_NUMBER, AT(default_memory_mib)},
    {"defaultCores", KEY_PERCENT, AT(default_cores)},
    {"defaultGPUNum", KEY_NUMBER, AT(default_count)},
    {"wholeIsExclusive", KEY_SWITCH, AT(whole_is_exclusive)},
    {"severalAreWhole", KEY_SWITCH, AT(several_are_whole)},
    {"coresFollowMemory", KEY_SWITCH, AT(cores_follow_memory)},
    {"coresInUnits", KEY_SWITCH, AT(family.cores_in_units)},
    {"equalShares", KEY_SWITCH, AT(family.equal_shares)},
    {"superPod", KEY_SWITCH, AT(family.paired)},
    {"templates", KEY_TEMPLATES, AT(templates)},
    {"memoryAllocatable", KEY_NUMBER, AT(whole_mib)},
    {"memoryCapacity", KEY_NUMBER, AT(most_mib)},

    {"useTypes", KEY_TEXT, AT(use_types)},
    {"avoidTypes", KEY_TEXT, AT(avoid_types)},
    {"useIds", KEY_TEXT, AT(use_ids)},
    {"avoidIds", KEY_TEXT, AT(avoid_ids)},
    {"numaBind", KEY_TEXT, AT(numa_bind)},
    {"modes", KEY_TEXT, AT(modes)},
    {"softMode", KEY_TEXT, AT(soft_mode)},

    {"inventory", KEY_TEXT, AT(inventory)},
    {"links", KEY_TEXT, AT(links)},
    {"linkedBy", KEY_TEXT, AT(linked_by)},
    {"inferredIds", KEY_TEXT, AT(inferred_ids)},
    {"softNodes", KEY_TEXT, AT(soft_nodes)},
    {"hamiVnpuCore", KEY_SWITCH, AT(all_nodes_soft)},
    {"cardMemory", KEY_NUMBER, AT(card_memory_mib)},
    {"cardCores", KEY_NUMBER, AT(card_cores)},
    {"knownMigGeometries", KEY_GEOMETRIES, AT(geometries)},

    {"stem", KEY_TEXT, AT(stem)},
    {"runtimeRecord", KEY_TEXT, AT(runtime_record)},
    {"recordsType", KEY_SWITCH, AT(records_type)},

    {"runtimeClassName", KEY_TEXT, AT(runtime_class)},
    {"gpuCorePolicy", KEY_TEXT, AT(core_policy)},
    {"hidingEnv", KEY_TEXT, AT(hiding_env)},
    {"overwriteEnv", KEY_SWITCH, AT(hides_cards)},
    {"containerNameEnv", KEY_TEXT, AT(container_name_env)},
};

static const char *const protocols[] = {
    [PROTOCOL_HAMI] = "hami",
    [PROTOCOL_GPUSHARE] = "gpushare",
    [PROTOCOL_VOLCANO_VGPU] = "volcano-vgpu",
    [PROTOCOL_VOLCANO_INDEX] = "volcano-index",
};

static void *field_of(struct vendor *vendor, const struct key *key)
{
    return (char *)vendor + key->offset;
}

static int smallest_first(const void *a, const void *b)
{
    return compare64(((const struct template *)a)->memory_mib,
                     ((const struct template *)b)->memory_mib);
}

static struct templates read_templates(struct decoder *decoder, const struct value *row,
                                       const char *key)
{
    const struct value *array = read_array(decoder, row, key);
    struct templates all = {arena_alloc(&decoder->arena, value_count(array), sizeof *all.items), 0};
    VALUE_FOR_EACH (item, array) {
        struct template *template = &all.items[all.count++];
        template->name = read_text(decoder, item, "name", NULL);
        template->memory_mib = read_int_between(decoder, item, "memory", 1, CARD_AMOUNT_MAX);
    }
    VEC_SORT(&all, smallest_first);
    return all;
}

/* Each layout lists sizes with counts. Its slots are numbered through them, as plugins do. */
static struct partitions read_layouts(struct decoder *decoder, const struct value *layouts)
{
    VEC(struct partition) all = {0};
    struct partition slot = {.size = 1};
    VALUE_FOR_EACH (layout, layouts) {
        slot.layout++;
        slot.start = 0;
        if (layout->type != VALUE_ARRAY)
            decoder_fault(decoder, decoder_complaint(decoder, layout, "is not a list"));
        VALUE_FOR_EACH (size, layout) {
            slot.name = read_text(decoder, size, "name", "");
            slot.memory_mib = read_int_between(decoder, size, "memory", 1, CARD_AMOUNT_MAX);
            slot.cores = read_int_between(decoder, size, "core", 0, WHOLE_PERCENT);
            int64_t room = CARD_SLICES_MAX - slot.start;
            for (int64_t left = read_int_between(decoder, size, "count", 0, room); left; left--) {
                VEC_PUSH(&all, slot);
                slot.start++;
            }
        }
    }
    if (all.count > CARD_PARTITIONS_MAX)
        decoder_fault(decoder, decoder_complaint(decoder, layouts, "has more than %d slots in all",
                                                 CARD_PARTITIONS_MAX));
    struct partitions partitions = {ARENA_COPY(&decoder->arena, &all), all.count};
    VEC_FREE(&all);
    return partitions;
}

static struct geometries read_geometries(struct decoder *decoder, const struct value *row,
                                         const char *key)
{
    const struct value *array = read_array(decoder, row, key);
    struct geometries all = {0};
    all.items = arena_alloc(&decoder->arena, value_count(array), sizeof *all.items);
    VALUE_FOR_EACH (item, array) {
        struct geometry *geometry = &all.items[all.count++];
        geometry->models = read_strings(decoder, item, "models");
        geometry->partitions =
            read_layouts(decoder, read_array(decoder, item, "allowedGeometries"));
    }
    return all;
}

static const char *expand(const char *text, const char *name, struct arena *arena)
{
    const char *at = text ? strstr(text, PLACEHOLDER) : NULL;
    if (!at)
        return text;
    return arena_printf(arena, "%.*s%s%s", (int)(at - text), text, name,
                        expand(at + strlen(PLACEHOLDER), name, arena));
}

/* HAMi's chart spells out what {name} stands for. The pattern stays, for rows that
 * copy this one. */
static void read_text_field(struct decoder *decoder, const struct value *member, const char *name,
                            const char **field)
{
    const char *text = read_text(decoder, value_parent(member), member->key, NULL);
    if (!text_equal(text, expand(*field, name, &decoder->arena)))
        *field = text;
}

static void read_field(struct decoder *decoder, const struct value *member, const struct key *key,
                       struct vendor *vendor)
{
    const struct value *row = value_parent(member);
    void *field = field_of(vendor, key);
    switch (key->type) {
    case KEY_TEXT:
        read_text_field(decoder, member, vendor->family.name, field);
        break;
    case KEY_NUMBER:
        *(int64_t *)field = read_int_between(decoder, row, member->key, 0, CARD_AMOUNT_MAX);
        break;
    case KEY_PERCENT:
        *(int64_t *)field = read_int_between(decoder, row, member->key, 0, WHOLE_PERCENT);
        break;
    case KEY_SWITCH:
        *(bool *)field = read_bool(decoder, row, member->key);
        break;
    case KEY_PROTOCOL:
        *(enum protocol *)field =
            (enum protocol)read_choice(decoder, row, member->key, protocols, COUNT_OF(protocols));
        break;
    case KEY_TEMPLATES:
        *(struct templates *)field = read_templates(decoder, row, member->key);
        break;
    case KEY_GEOMETRIES:
        *(struct geometries *)field = read_geometries(decoder, row, member->key);
        break;
    }
}

bool vendor_row_set(struct decoder *decoder, struct vendor *vendor, const char *key,
                    const struct value *member)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!text_equal(keys[i].name, key))
            continue;
        /* Helm leaves a key empty when its value is not set. */
        if (member->type != VALUE_NULL)
            read_field(decoder, member, &keys[i], vendor);
        return true;
    }
    return false;
}

void vendor_row_expand(struct vendor *vendor, struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].type != KEY_TEXT)
            continue;
        const char **text = field_of(vendor, &keys[i]);
        *text = expand(*text, vendor->family.name, arena);
    }
}
