#include "dialect/device_config.h"

#include <string.h>

#include "dialect/config_file.h"
#include "dialect/vendor_row.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* The rows that a chip of HAMi's lists starts from, if it has none of its own yet. */
#define ILUVATAR_PATTERN "MR-V100"
#define ASCEND_PATTERN "Ascend910A"

/* HAMi's sections whose keys are those of a row. */
static const struct {
    const char *section, *vendor;
} sections[] = {
    {"nvidia", "NVIDIA"}, {"hygon", "DCU"},         {"amd", "AMD"},
    {"biren", "Biren"},   {"vastai", "Vastai"},     {"metax", "Metax-GPU"},
    {"cambricon", "MLU"}, {"mthreads", "Mthreads"}, {"iluvatar", "Iluvatar"},
};

/* HAMi's keys that mean some other key of a row. */
static const struct renaming {
    const char *section, *key;
    const char *vendor, *row_key;
} renamings[] = {
    {"kunlun", "resourceVCountName", "XPU", "resourceCountName"},
    {"kunlun", "resourceVMemoryName", "XPU", "resourceMemoryName"},
    {"enflame", "resourceNameGCU", "GCU", "resourceCountName"},
    {"enflame", "resourceNameDRSGCU", "Enflame", "resourceCountName"},
    {"enflame", "resourceNameVGCU", "Enflame-VGCU", "resourceCountName"},
    {"enflame", "resourceCountName", "Enflame-VGCU", "resourceCountName"},
    {"metax", "resourceVCountName", "Metax-SGPU", "resourceCountName"},
};

struct reading {
    struct dialect *dialect;
    struct decoder decoder; /* Has the dialect's arena for the length of a document. */
    struct buf *moot_keys;
    struct map moot_seen;
};

/* A key that every item of a list has is named once. */
static void note_moot(struct reading *reading, const char *section, const struct value *member)
{
    char *name = arena_printf(&reading->decoder.arena, "%s%s%s", section, *section ? "." : "",
                              text_or(member->key, ""));
    if (map_get(&reading->moot_seen, name))
        return;
    map_put(&reading->moot_seen, name, name);
    buf_separate(reading->moot_keys, ", ");
    buf_append_printable(reading->moot_keys, name);
}

static void complain(struct reading *reading, const struct value *value, const char *problem)
{
    decoder_fault(&reading->decoder, decoder_complaint(&reading->decoder, value, "%s", problem));
}

/* Finds the row that `item` names, or adds one. Returns NULL on a fault. */
static struct vendor *open_row(struct reading *reading, const struct value *item,
                               const char *name_key, const struct vendor *pattern)
{
    const char *name = read_text(&reading->decoder, item, name_key, NULL);
    if (!name) {
        decoder_fault(&reading->decoder,
                      decoder_complaint(&reading->decoder, item, "lacks %s", name_key));
        return NULL;
    }
    if (name[strspn(name, NAME_CHARACTERS)]) {
        complain(reading, value_get(item, name_key), "may have only letters, digits and - _ .");
        return NULL;
    }
    struct vendor *vendor = dialect_vendor_named(reading->dialect, name);
    if (vendor)
        return vendor;
    vendor = arena_alloc(&reading->decoder.arena, 1, sizeof *vendor);
    if (pattern)
        *vendor = *pattern;
    vendor->family.name = name;
    VEC_PUSH(&reading->dialect->vendors, vendor);
    return vendor;
}

static void read_own_row(struct reading *reading, const struct value *item)
{
    const char *like = read_text(&reading->decoder, item, "like", NULL);
    const struct vendor *pattern = dialect_vendor_named(reading->dialect, like);
    if (like && !pattern)
        complain(reading, value_get(item, "like"), "is not the name of an earlier row");
    if (like && dialect_vendor_named(reading->dialect, value_get_text(item, "name")))
        complain(reading, value_get(item, "like"), "is only for a new row, and this one exists");
    struct vendor *vendor = open_row(reading, item, "name", pattern);
    VALUE_FOR_EACH (member, vendor ? item : NULL) {
        if (!text_equal(member->key, "name") && !text_equal(member->key, "like") &&
            !vendor_row_set(&reading->decoder, vendor, member->key, member))
            complain(reading, member, "has a key that no vendor row takes");
    }
}

/* A new chip takes its pattern's ways, but none of its sizes. */
static void read_chip(struct reading *reading, const char *section, const struct value *item,
                      const char *pattern_name)
{
    struct vendor pattern = *dialect_vendor_named(reading->dialect, pattern_name);
    pattern.templates = (struct templates){0};
    pattern.whole_mib = pattern.most_mib = 0;
    struct vendor *vendor = open_row(reading, item, "commonWord", &pattern);
    VALUE_FOR_EACH (member, vendor ? item : NULL) {
        const char *key =
            text_equal(member->key, "resourceName") ? "resourceCountName" : member->key;
        if (!text_equal(key, "commonWord") &&
            !vendor_row_set(&reading->decoder, vendor, key, member))
            note_moot(reading, section, member);
    }
}

/* A list up to v2.8, and since then a mapping around that list. */
static void read_ascend(struct reading *reading, const struct value *section)
{
    struct decoder *decoder = &reading->decoder;
    bool is_list = section->type == VALUE_ARRAY;
    VALUE_FOR_EACH (item, is_list ? section : read_array(decoder, section, "configs"))
        read_chip(reading, section->key, item, ASCEND_PATTERN);
    VALUE_FOR_EACH (member, is_list ? NULL : section) {
        if (!text_equal(member->key, "configs") && !text_equal(member->key, "hamiVnpuCore"))
            note_moot(reading, section->key, member);
    }
    bool soft = !is_list && read_bool(decoder, section, "hamiVnpuCore");
    for (size_t i = 0; i < reading->dialect->vendors.count; i++) {
        struct vendor *vendor = reading->dialect->vendors.items[i];
        vendor->all_nodes_soft |= soft && vendor->soft_mode;
    }
}

static bool set_from_section(struct reading *reading, const char *section,
                             const struct value *member)
{
    struct renaming meaning = {.row_key = member->key};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (text_equal(sections[i].section, section))
            meaning.vendor = sections[i].vendor;
    }
    for (size_t i = 0; i < COUNT_OF(renamings); i++) {
        if (text_equal(renamings[i].section, section) && text_equal(renamings[i].key, member->key))
            meaning = renamings[i];
    }
    struct vendor *vendor = dialect_vendor_named(reading->dialect, meaning.vendor);
    return vendor && vendor_row_set(&reading->decoder, vendor, meaning.row_key, member);
}

static void read_section(struct reading *reading, const struct value *root,
                         const struct value *section)
{
    struct decoder *decoder = &reading->decoder;
    const char *name = section->key;
    if (text_equal(name, "vendors")) {
        VALUE_FOR_EACH (item, read_array(decoder, root, name))
            read_own_row(reading, item);
    } else if (text_equal(name, "iluvatars")) {
        VALUE_FOR_EACH (item, read_array(decoder, root, name))
            read_chip(reading, name, item, ILUVATAR_PATTERN);
    } else if (text_equal(name, "vnpus")) {
        read_ascend(reading, section);
    } else {
        VALUE_FOR_EACH (member, read_object(decoder, root, name)) {
            if (!set_from_section(reading, name, member))
                note_moot(reading, name, member);
        }
    }
}

static bool read_sections(void *context, const struct value *root, struct err *err)
{
    struct reading *reading = context;
    struct dialect *dialect = reading->dialect;
    reading->decoder = (struct decoder){root, .arena = dialect->arena};
    VALUE_FOR_EACH (section, root) {
        if (section->type != VALUE_NULL)
            read_section(reading, root, section);
    }
    dialect->arena = reading->decoder.arena;
    buf_free(&reading->decoder.fingerprint);
    return !reading->decoder.fault || err_set(err, "%s", reading->decoder.fault);
}

bool device_config_read(struct dialect *dialect, const char *text, struct buf *moot_keys,
                        struct err *err)
{
    struct reading reading = {dialect, .moot_keys = moot_keys};
    const struct config_form form = {"device-config.yaml", "nvidia and vendors"};
    bool ok = config_file_read(text, form, read_sections, &reading, err);
    map_free(&reading.moot_seen);
    return ok;
}
