#include "node/setting_keys.h"

#include <strings.h>

#include "base/quantity.h"

#define SCALING_MOST 100
#define LOG_LEVEL_MOST 4
#define AT(field) offsetof(struct settings, field)
#define NAMES(array) .names = (array), .name_count = COUNT_OF(array)

enum key_type {
    KEY_NUMBER,
    KEY_AMOUNT, /* A number, which HAMi's files have as 0 when it is not set. */
    KEY_SCALING,
    KEY_SWITCH,
    KEY_CHOICE,
    KEY_CHOICES,
    KEY_FILTER,
    KEY_ALLOWANCES,
};

static const char *const strategies[] = {"none", "single", "mixed"};
static const char *const modes[] = {SOFT_MODE, PARTITIONED_MODE};
static const char *const ways[] = {"envvar", "volume-mounts", "cdi-cri", "cdi-annotations"};
static const char *const namings[] = {"uuid", "index"};
static const char *const replica_policies[] = {"distributed", "packed"};
static const char *const core_policies[] = {"default", "force", "disable"};

static const struct key {
    const char *name;
    enum key_type type;
    size_t offset;
    int64_t most;
    const char *const *names;
    size_t name_count;
} keys[] = {
    {"deviceSplitCount", KEY_AMOUNT, AT(split_count), .most = SPLIT_COUNT_MAX},
    {"deviceMemoryScaling", KEY_SCALING, .offset = AT(memory_milli)},
    {"deviceCoreScaling", KEY_SCALING, .offset = AT(cores_milli)},
    {"preConfiguredDeviceMemory", KEY_AMOUNT, AT(assumed_memory_mib), .most = CARD_AMOUNT_MAX},
    {"filterDevices", .type = KEY_FILTER},
    {"enableNumaTopology", KEY_SWITCH, .offset = AT(gives_numa_hints)},
    {"migStrategy", KEY_CHOICE, AT(mig_strategy), NAMES(strategies)},
    {"operatingMode", KEY_CHOICE, AT(makes_instances), NAMES(modes)},
    {"migProfileAllowlist", .type = KEY_ALLOWANCES},
    {"renameByDefault", KEY_SWITCH, .offset = AT(renames_replicas)},
    {"failRequestsGreaterThanOne", KEY_SWITCH, .offset = AT(refuses_several)},
    {"sharedDevicesAllocationPolicy", KEY_CHOICE, AT(packs_replicas), NAMES(replica_policies)},
    {"deviceListStrategy", KEY_CHOICES, AT(ways), NAMES(ways)},
    {"deviceIDStrategy", KEY_CHOICE, AT(names_by_index), NAMES(namings)},
    {"passDeviceSpecs", KEY_SWITCH, .offset = AT(passes_device_files)},
    {"gpuCorePolicy", KEY_CHOICE, AT(core_policy), NAMES(core_policies)},
    {"disableCoreLimit", KEY_SWITCH, .offset = AT(disables_core_limit)},
    {"libCudaLogLevel", KEY_NUMBER, AT(limiter_log_level), .most = LOG_LEVEL_MOST},
};

const char *settings_strategy_name(const struct settings *settings)
{
    return strategies[settings->mig_strategy];
}

static int choose(struct decoder *decoder, const struct value *value, const char *text,
                  const struct key *key)
{
    struct buf names = {0};
    size_t choice = 0;
    for (; choice < key->name_count && strcasecmp(text, key->names[choice]) != 0; choice++) {
        buf_separate(&names, ", ");
        buf_append_text(&names, key->names[choice]);
    }
    if (choice == key->name_count)
        DECODER_REFUSE(decoder, value, "is none of %s", buf_text(&names));
    buf_free(&names);
    return (int)(choice % key->name_count);
}

static unsigned read_choices(struct decoder *decoder, const struct value *parent,
                             const struct value *value, const struct key *key)
{
    struct strings texts = value->text ? text_split_list(&decoder->arena, value->text)
                                       : read_strings(decoder, parent, value->key);
    unsigned bits = 0;
    for (size_t i = 0; i < texts.count; i++)
        bits |= 1U << choose(decoder, value, texts.items[i], key);
    if (!bits)
        DECODER_REFUSE(decoder, value, "names nothing");
    return bits;
}

/* HAMi's files have 0 for a scaling that is not set. */
static void read_scaling(struct decoder *decoder, const struct value *value, int64_t *milli)
{
    int64_t given = read_quantity(decoder, value, IN_MILLI).amount;
    if (given > SCALING_MOST * MILLI)
        DECODER_REFUSE(decoder, value, "is more than %d", SCALING_MOST);
    *milli = given ? given : *milli;
}

static void read_filter(struct decoder *decoder, const struct value *filter,
                        struct settings *settings)
{
    settings->hidden_uuids = read_strings(decoder, filter, "uuid");
    settings->hidden_indexes = read_strings(decoder, filter, "index");
    VALUE_FOR_EACH (item, value_get(filter, "index")) {
        int64_t index;
        if (!text_to_int(item->text, &index) || index < 0)
            DECODER_REFUSE(decoder, item, "is not the index of a card");
    }
    VALUE_FOR_EACH (member, filter) {
        if (!text_equal(member->key, "uuid") && !text_equal(member->key, "index"))
            DECODER_REFUSE(decoder, member, "is under neither uuid nor index");
    }
}

static void read_allowances(struct decoder *decoder, const struct value *list,
                            struct settings *settings)
{
    settings->allowances =
        arena_alloc(&decoder->arena, value_count(list), sizeof *settings->allowances);
    settings->allowance_count = 0;
    VALUE_FOR_EACH (item, list) {
        if (!value_get(item, "models") || !value_get(item, "profiles"))
            DECODER_REFUSE(decoder, item, "needs both models and profiles");
        settings->allowances[settings->allowance_count++] = (struct allowance){
            read_strings(decoder, item, "models"), read_strings(decoder, item, "profiles")};
    }
}

static void read_key(struct decoder *decoder, const struct value *parent, const struct value *value,
                     const struct key *key, struct settings *settings)
{
    void *field = (char *)settings + key->offset;
    switch (key->type) {
    case KEY_NUMBER:
    case KEY_AMOUNT: {
        int64_t number = read_int_between(decoder, parent, value->key, 0, key->most);
        if (number || key->type == KEY_NUMBER)
            *(int64_t *)field = number;
        break;
    }
    case KEY_ALLOWANCES:
        read_allowances(decoder, read_array(decoder, parent, value->key), settings);
        break;
    case KEY_SCALING:
        read_scaling(decoder, value, field);
        break;
    case KEY_SWITCH:
        *(bool *)field = read_bool(decoder, parent, value->key);
        break;
    case KEY_CHOICE:
        *(int *)field = choose(decoder, value, text_or(peek_text(decoder, value), ""), key);
        break;
    case KEY_CHOICES:
        *(unsigned *)field = read_choices(decoder, parent, value, key);
        break;
    case KEY_FILTER:
        read_filter(decoder, read_object(decoder, parent, value->key), settings);
        break;
    }
}

/* HAMi's overrides spell the keys in lower case. An empty value sets nothing. */
bool setting_key_read(struct decoder *decoder, const struct value *parent, const char *name,
                      struct settings *settings)
{
    const struct value *value = value_get(parent, name);
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (strcasecmp(name, key->name) != 0)
            continue;
        if (value && !text_equal(value->text, ""))
            read_key(decoder, parent, value, key, settings);
        return true;
    }
    return false;
}
