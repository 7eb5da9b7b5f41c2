#include "dialect/volcano_conf.h"

#include "base/number.h"
#include "dialect/config_file.h"
#include "dialect/decoder.h"

#define OVERCOMMIT_MILLI_MAX (1000 * MILLI)

enum plugin {
    /* allot always does the work of these. */
    PLUGIN_GANG,
    PLUGIN_PRIORITY,
    PLUGIN_CONFORMANCE,
    PLUGIN_PREDICATES,
    /* It does that of these too, but a configuration without them is no surprise. */
    PLUGIN_FIRST_OPTIONAL,
    PLUGIN_TOPOLOGY = PLUGIN_FIRST_OPTIONAL,
    PLUGIN_NODE_GROUP,
    PLUGIN_PDB,
    /* These change what it does. */
    PLUGIN_DRF,
    PLUGIN_PROPORTION,
    PLUGIN_CAPACITY,
    PLUGIN_OVERCOMMIT,
    PLUGIN_BINPACK,
    PLUGIN_NODE_ORDER,
    PLUGIN_DEVICE_SHARE,
    PLUGIN_COUNT,
};

static const char *const plugin_names[PLUGIN_COUNT] = {
    [PLUGIN_GANG] = "gang",
    [PLUGIN_PRIORITY] = "priority",
    [PLUGIN_CONFORMANCE] = "conformance",
    [PLUGIN_PREDICATES] = "predicates",
    [PLUGIN_TOPOLOGY] = "network-topology-aware",
    [PLUGIN_NODE_GROUP] = "nodegroup",
    [PLUGIN_PDB] = "pdb",
    [PLUGIN_DRF] = "drf",
    [PLUGIN_PROPORTION] = "proportion",
    [PLUGIN_CAPACITY] = "capacity",
    [PLUGIN_OVERCOMMIT] = "overcommit",
    [PLUGIN_BINPACK] = "binpack",
    [PLUGIN_NODE_ORDER] = "nodeorder",
    [PLUGIN_DEVICE_SHARE] = "deviceshare",
};

/* Settings that ask for what allot does anyway, if they are true. */
static const char *const granted_wishes[] = {
    "deviceshare.VGPUEnable",
    "deviceshare.GPUSharingEnable",
    "deviceshare.GPUNumberEnable",
};

/* One document. Whatever is not taken from it is reported as having no effect. */
struct reading {
    struct decoder decoder;
    struct volcano_conf conf;
    const struct value *plugins[PLUGIN_COUNT];
    VEC(const struct value *) taken;
    struct buf *moot;
    bool is_read;
};

static void note_moot(struct reading *reading, const char *what, const char *name,
                      const char *detail)
{
    const char *text = arena_printf(&reading->decoder.arena, "%s%s%s%s", what, name,
                                    detail ? "'s " : "", text_or(detail, ""));
    buf_separate(reading->moot, ", ");
    buf_append_printable(reading->moot, text);
}

static const struct value *take(struct reading *reading, const struct value *parent,
                                const char *key)
{
    const struct value *value = value_get(parent, key);
    if (value)
        VEC_PUSH(&reading->taken, value);
    return value;
}

static bool is_taken(const struct reading *reading, const struct value *value)
{
    for (size_t i = 0; i < reading->taken.count; i++) {
        if (reading->taken.items[i] == value)
            return true;
    }
    return false;
}

static bool apply_action(struct reading *reading, const char *name)
{
    struct sharing_rules *sharing = &reading->conf.sharing;
    if (text_equal(name, "enqueue"))
        sharing->admits_all = false;
    else if (text_equal(name, "preempt") || text_equal(name, "gangpreempt"))
        sharing->preempt = true;
    else if (text_equal(name, "reclaim") || text_equal(name, "gangreclaim"))
        sharing->reclaim = true;
    else if (text_equal(name, "shuffle"))
        note_moot(reading, "action ", name, NULL);
    else
        return text_equal(name, "allocate") || text_equal(name, "backfill");
    return true;
}

static void read_actions(struct reading *reading, const struct value *root)
{
    struct decoder *decoder = &reading->decoder;
    const struct value *value = take(reading, root, "actions");
    struct strings names = text_split_list(&decoder->arena, peek_text(decoder, value));
    if (!names.count)
        decoder_fault(decoder, "it lacks actions, such as \"enqueue, allocate, backfill\"");
    reading->conf.sharing.admits_all = true;
    for (size_t i = 0; i < names.count; i++) {
        if (!apply_action(reading, names.items[i]))
            decoder_fault(decoder, decoder_complaint(decoder, value, "has the unknown action %s",
                                                     text_excerpt(names.items[i]).text));
    }
    if (!strings_contain(names, "allocate"))
        note_moot(reading, "the lack of action ", "allocate", NULL);
}

static void find_plugin(struct reading *reading, const struct value *item)
{
    struct decoder *decoder = &reading->decoder;
    const char *name = read_text(decoder, item, "name", NULL);
    enum plugin plugin = 0;
    while (plugin < PLUGIN_COUNT && !text_equal(name, plugin_names[plugin]))
        plugin++;
    if (!name)
        decoder_fault(decoder, decoder_complaint(decoder, item, "lacks name"));
    else if (plugin == PLUGIN_COUNT)
        note_moot(reading, "plugin ", name, NULL);
    else
        reading->plugins[plugin] = item;
    take(reading, item, "name");
    take(reading, item, "arguments");
}

/* A plugin's switches are on unless they say otherwise. */
static bool is_switched_off(struct reading *reading, enum plugin plugin, const char *key)
{
    const struct value *item = reading->plugins[plugin];
    return take(reading, item, key) && !read_bool(&reading->decoder, item, key);
}

static const struct value *arguments_of(struct reading *reading, enum plugin plugin)
{
    return read_object(&reading->decoder, reading->plugins[plugin], "arguments");
}

static int64_t take_milli(struct reading *reading, enum plugin plugin, const char *key)
{
    return read_quantity(&reading->decoder, take(reading, arguments_of(reading, plugin), key),
                         IN_MILLI)
        .amount;
}

static void read_sharing(struct reading *reading)
{
    struct sharing_rules *sharing = &reading->conf.sharing;
    enum plugin of_queues = reading->plugins[PLUGIN_CAPACITY] ? PLUGIN_CAPACITY : PLUGIN_PROPORTION;
    sharing->only_deserved = of_queues == PLUGIN_CAPACITY;
    sharing->oldest_first =
        !reading->plugins[PLUGIN_DRF] || is_switched_off(reading, PLUGIN_DRF, "enableJobOrder");
    sharing->preempt &= !is_switched_off(reading, PLUGIN_PRIORITY, "enablePreemptable");
    sharing->reclaim &= !is_switched_off(reading, of_queues, "enableReclaimable");
    /* As in Volcano, a factor under 1 is as good as none. */
    int64_t overcommit = take_milli(reading, PLUGIN_OVERCOMMIT, "overcommit-factor");
    sharing->overcommit_milli = overcommit < MILLI ? 0 : min64(overcommit, OVERCOMMIT_MILLI_MAX);
}

static void read_policies(struct reading *reading)
{
    enum {
        UNSET,
        BINPACK,
        SPREAD
    };
    static const char *const policies[] = {
        [UNSET] = "", [BINPACK] = "binpack", [SPREAD] = "spread"};
    static const char card_key[] = "deviceshare.SchedulePolicy";
    const struct value *arguments = arguments_of(reading, PLUGIN_DEVICE_SHARE);
    take(reading, arguments, card_key);
    int by_card = read_choice(&reading->decoder, arguments, card_key, policies, COUNT_OF(policies));
    reading->conf.card_policy = text_or(policies[by_card], NULL);
    if (reading->plugins[PLUGIN_BINPACK])
        reading->conf.node_policy = policies[BINPACK];
    else if (take_milli(reading, PLUGIN_NODE_ORDER, "leastrequested.weight") >
             take_milli(reading, PLUGIN_NODE_ORDER, "mostrequested.weight"))
        reading->conf.node_policy = policies[SPREAD];
}

/* drf's hierarchy is one of annotations, which are not read. */
static bool is_granted(enum plugin plugin, const struct value *setting)
{
    bool is_switch = text_starts_with(setting->key, "enable") &&
                     !(plugin == PLUGIN_DRF && text_equal(setting->key, "enableHierarchy"));
    bool on;
    return (is_switch || strings_contain(STRINGS_OF(granted_wishes), setting->key)) &&
           value_to_bool(setting, &on) && on;
}

static void note_settings_left(struct reading *reading, enum plugin plugin,
                               const struct value *settings)
{
    VALUE_FOR_EACH (setting, settings) {
        if (setting->type != VALUE_NULL && !is_taken(reading, setting) &&
            !is_granted(plugin, setting))
            note_moot(reading, "", plugin_names[plugin], setting->key);
    }
}

static void note_keys_left(struct reading *reading, const char *what, const struct value *object)
{
    VALUE_FOR_EACH (member, object) {
        if (member->type != VALUE_NULL && !is_taken(reading, member))
            note_moot(reading, what, member->key, NULL);
    }
}

static void read_tier(struct reading *reading, const struct value *tier)
{
    take(reading, tier, "plugins");
    VALUE_FOR_EACH (item, read_array(&reading->decoder, tier, "plugins"))
        find_plugin(reading, item);
    if (!reading->decoder.fault)
        note_keys_left(reading, "a tier's key ", tier);
}

static void note_all_left(struct reading *reading, const struct value *root)
{
    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        if (plugin < PLUGIN_FIRST_OPTIONAL && !reading->plugins[plugin])
            note_moot(reading, "the lack of plugin ", plugin_names[plugin], NULL);
        note_settings_left(reading, plugin, reading->plugins[plugin]);
        note_settings_left(reading, plugin, arguments_of(reading, plugin));
    }
    note_keys_left(reading, "key ", root);
}

static bool on_document(void *context, const struct value *root, struct err *err)
{
    struct reading *reading = context;
    struct decoder *decoder = &reading->decoder;
    if (reading->is_read)
        return err_set(err, "it has more than one document");
    reading->is_read = true;
    decoder->root = root;
    read_actions(reading, root);
    take(reading, root, "tiers");
    VALUE_FOR_EACH (tier, read_array(decoder, root, "tiers"))
        read_tier(reading, tier);
    read_sharing(reading);
    read_policies(reading);
    if (!decoder->fault)
        note_all_left(reading, root);
    return !decoder->fault || err_set(err, "%s", decoder->fault);
}

bool volcano_conf_read(const char *text, struct volcano_conf *conf, struct buf *moot,
                       struct err *err)
{
    const struct config_form form = {"volcano-scheduler.conf", "actions and tiers"};
    struct reading reading = {.moot = moot};
    bool ok = config_file_read(text, form, on_document, &reading, err);
    if (ok)
        *conf = reading.conf;
    VEC_FREE(&reading.taken);
    decoder_free(&reading.decoder);
    return ok;
}
