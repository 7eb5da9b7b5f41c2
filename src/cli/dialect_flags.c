#include "cli/dialect_flags.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "dialect/device_config.h"
#include "dialect/hami_wishes.h"

/* Each of these flags sets one key of one row. HAMi had them before it had a config file. */
static const struct {
    const char *flag, *vendor, *key;
} renamings[] = {
    {"resource-name", "NVIDIA", "resourceCountName"},
    {"resource-mem", "NVIDIA", "resourceMemoryName"},
    {"resource-mem-percentage", "NVIDIA", "resourceMemoryPercentageName"},
    {"resource-cores", "NVIDIA", "resourceCoreName"},
    {"resource-priority", "NVIDIA", "resourcePriorityName"},
    {"default-mem", "NVIDIA", "defaultMemory"},
    {"default-cores", "NVIDIA", "defaultCores"},
    {"default-gpu", "NVIDIA", "defaultGPUNum"},
    {"dcu-name", "DCU", "resourceCountName"},
    {"dcu-memory", "DCU", "resourceMemoryName"},
    {"dcu-cores", "DCU", "resourceCoreName"},
    {"kunlun-vcount", "XPU", "resourceCountName"},
    {"kunlun-vmemory", "XPU", "resourceMemoryName"},
    {"metax-name", "Metax-GPU", "resourceCountName"},
    {"enflame-gcu-resource-name", "GCU", "resourceCountName"},
};

_Static_assert(COUNT_OF(renamings) <= RENAMINGS_MAX, "each needs a place in the settings");

struct flags dialect_flags(struct dialect_settings *settings, struct arena *arena)
{
    const struct flag flags[] = {
        {"device-config-file", "FILE", "HAMi's device-config.yaml, and further vendors.",
         .text = &settings->config_file},
        {"node-scheduler-policy", "POLICY",
         "For pods with cards: binpack or spread, in the\nplace of the least waste.",
         .text = &settings->node_policy},
        {"gpu-scheduler-policy", "POLICY",
         "Likewise for their cards: binpack, spread,\ntopology-aware, mutex, numa, or a list of "
         "these.",
         .text = &settings->card_policy},
        {"node-label-selector", "KEY=VALUE,...", "Use the HAMi inventories of these nodes only.",
         .text = &settings->node_labels, .may_be_empty = true},
    };
    return FLAGS_COPY(arena, flags);
}

struct flags dialect_peer_flags(struct dialect_settings *settings, struct arena *arena)
{
    struct flag flags[COUNT_OF(renamings)];
    for (size_t i = 0; i < COUNT_OF(renamings); i++)
        flags[i] = (struct flag){renamings[i].flag, "VALUE", .text = &settings->renamed[i]};
    return FLAGS_COPY(arena, flags);
}

static bool read_node_labels(struct dialect *dialect, const char *text)
{
    struct arena *arena = &dialect->arena;
    struct strings pairs = text_split_list(arena, text);
    struct selector *selector = &dialect->node_labels;
    selector->items = arena_alloc(arena, pairs.count, sizeof *selector->items);
    for (size_t i = 0; i < pairs.count; i++) {
        struct strings sides = text_split(arena, pairs.items[i], '=');
        if (sides.count != 2 || !*sides.items[0])
            return false;
        selector->items[selector->count++] =
            (struct requirement){sides.items[0], MATCH_IN, {&sides.items[1], 1}};
    }
    return true;
}

/* Returns the first item that is not like key:value, or NULL. */
static const char *read_served_nodes(struct dialect *dialect, struct strings lists)
{
    struct buf all = {0};
    for (size_t i = 0; i < lists.count; i++)
        buf_printf(&all, "%s,", lists.items[i]);
    struct strings pairs = dialect->served_nodes = text_split_list(&dialect->arena, buf_text(&all));
    buf_free(&all);
    for (size_t i = 0; i < pairs.count; i++) {
        struct strings sides = text_split(&dialect->arena, pairs.items[i], ':');
        if (sides.count != 2 || !*sides.items[0])
            return pairs.items[i];
        pairs.items[i] = arena_printf(&dialect->arena, "%s:%s", sides.items[0], sides.items[1]);
    }
    return NULL;
}

static bool apply_renaming(struct dialect *dialect, size_t index, const char *value,
                           struct buf *moot_keys, struct err *err)
{
    char *config =
        json_to_text_new(json_pack("{s:[{s:s, s:o}]}", "vendors", "name", renamings[index].vendor,
                                   renamings[index].key, json_printable(value)));
    bool ok = device_config_read(dialect, config, moot_keys, err);
    free(config);
    return ok || err_prefix(err, "--%s", renamings[index].flag);
}

static bool read_config(struct dialect *dialect, const struct dialect_settings *settings,
                        struct buf *moot_keys, struct err *err)
{
    const char *path = settings->config_file;
    struct buf text = {0};
    bool ok = !path || (file_read_text(path, &text, err) &&
                        (device_config_read(dialect, buf_text(&text), moot_keys, err) ||
                         err_prefix(err, "%s", path)));
    buf_free(&text);
    for (size_t i = 0; ok && i < COUNT_OF(renamings); i++)
        ok = !settings->renamed[i] ||
             apply_renaming(dialect, i, settings->renamed[i], moot_keys, err);
    return ok &&
           (dialect_finish(dialect, err) || err_prefix(err, "%s", text_or(path, "the flags")));
}

enum exit_status dialect_from_settings(struct dialect *dialect, const char *command,
                                       const struct dialect_settings *settings,
                                       struct buf *moot_keys)
{
    dialect_init(dialect);
    dialect->node_policy = settings->node_policy;
    dialect->card_policy = settings->card_policy;
    if (settings->node_policy && !hami_node_policy_is_valid(settings->node_policy))
        return usage_error(command, "--node-scheduler-policy: %s is neither binpack nor spread",
                           text_excerpt(settings->node_policy).text);
    if (!hami_card_policy_is_valid(settings->card_policy))
        return usage_error(command,
                           "--gpu-scheduler-policy: %s is not a list of binpack, spread, "
                           "topology-aware, mutex and numa",
                           text_excerpt(settings->card_policy).text);
    if (!read_node_labels(dialect, settings->node_labels))
        return usage_error(command, "--node-label-selector: %s is not like key=value,key=value",
                           text_excerpt(settings->node_labels).text);
    const char *odd_pair = read_served_nodes(dialect, settings->served_nodes);
    if (odd_pair)
        return usage_error(command, "--node-selector: %s is not like key:value",
                           text_excerpt(odd_pair).text);
    struct err err;
    if (read_config(dialect, settings, moot_keys, &err))
        return EXIT_DONE;
    fprintf(stderr, "allot %s: %s\n", command, err.text);
    return EXIT_FAILED;
}
