#include "node/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/quantity.h"
#include "dialect/config_file.h"
#include "limiter/layout.h"
#include "node/setting_keys.h"

#define USUAL_KEY "default"
#define RESOURCE_PREFIX "nvidia.com/"

static const struct config_form whole_form = {"device-config.yaml", "nvidia, flags and sharing"};
static const struct config_form node_form = {"config.json", "nodeconfig"};

struct reading {
    struct settings *settings;
    const char *node_name;
    struct buf *moot;
    struct decoder decoder; /* Has the settings' arena for the length of a document. */
};

static void note_moot(struct reading *reading, const struct value *member)
{
    struct buf path = {0};
    value_path(reading->decoder.root, member, &path);
    buf_separate(reading->moot, ", ");
    buf_append_printable(reading->moot, buf_text(&path));
    buf_free(&path);
}

/* Every member must be a setting, but for the one that the caller reads. */
static void read_members(struct reading *reading, const struct value *mapping,
                         const char *exception, struct settings *settings)
{
    VALUE_FOR_EACH (member, mapping) {
        if (!text_equal(member->key, exception) &&
            !setting_key_read(&reading->decoder, mapping, text_or(member->key, ""), settings))
            note_moot(reading, member);
    }
}

static void read_replications(struct reading *reading, const struct value *list)
{
    struct decoder *decoder = &reading->decoder;
    struct settings *settings = reading->settings;
    settings->replications =
        arena_alloc(&decoder->arena, value_count(list), sizeof *settings->replications);
    settings->replication_count = 0;
    VALUE_FOR_EACH (item, list) {
        const char *name = read_text(decoder, item, "name", "");
        if (!*name || !value_get(item, "replicas"))
            DECODER_REFUSE(decoder, item, "needs both name and replicas");
        settings->replications[settings->replication_count++] = (struct replication){
            strchr(name, '/') ? name : arena_printf(&decoder->arena, RESOURCE_PREFIX "%s", name),
            read_int_between(decoder, item, "replicas", 1, SPLIT_COUNT_MAX)};
        VALUE_FOR_EACH (member, item) {
            if (!text_equal(member->key, "name") && !text_equal(member->key, "replicas"))
                note_moot(reading, member);
        }
    }
}

static void read_nvidia_form(struct reading *reading, const struct value *root)
{
    struct decoder *decoder = &reading->decoder;
    const struct value *flags = read_object(decoder, root, "flags");
    const struct value *sharing = read_object(decoder, root, "sharing");
    const struct value *slicing = read_object(decoder, sharing, "timeSlicing");
    read_members(reading, flags, "plugin", reading->settings);
    read_members(reading, read_object(decoder, flags, "plugin"), NULL, reading->settings);
    read_members(reading, slicing, "resources", reading->settings);
    if (slicing)
        read_replications(reading, read_array(decoder, slicing, "resources"));
    VALUE_FOR_EACH (member, sharing) {
        if (!text_equal(member->key, "timeSlicing") && value_count(member))
            DECODER_REFUSE(decoder, member, "is not supported; only timeSlicing is");
    }
}

/* Other nodes' entries are not judged, so that one mistake stops one node. */
static void read_hami_form(struct reading *reading, const struct value *root)
{
    struct decoder *decoder = &reading->decoder;
    const struct value *section = read_object(decoder, root, "nvidia");
    VALUE_FOR_EACH (member, section) /* The scheduler's keys stand here too. */
        setting_key_read(decoder, section, text_or(member->key, ""), reading->settings);
    VALUE_FOR_EACH (entry, read_array(decoder, root, "nodeconfig")) {
        const char *name = value_get_text(entry, "name");
        if (text_empty(name))
            note_moot(reading, entry);
        else if (text_equal(name, reading->node_name))
            read_members(reading, entry, "name", reading->settings);
    }
}

static bool read_document(void *context, const struct value *root, struct err *err)
{
    static const char *const sections[] = {"nvidia", "nodeconfig", "version", "flags", "sharing"};
    struct reading *reading = context;
    bool is_known = false;
    VALUE_FOR_EACH (section, root)
        is_known |= strings_contain(STRINGS_OF(sections), section->key);
    if (!is_known)
        return err_set(err, "it has none of the keys nvidia, nodeconfig, flags and sharing");
    reading->decoder = (struct decoder){root, .arena = reading->settings->arena};
    /* Beside HAMi's section stand those of other vendors. */
    VALUE_FOR_EACH (section, value_get(root, "nvidia") ? NULL : root) {
        if (!strings_contain(STRINGS_OF(sections), section->key))
            note_moot(reading, section);
    }
    read_hami_form(reading, root);
    read_nvidia_form(reading, root);
    reading->settings->arena = reading->decoder.arena;
    buf_free(&reading->decoder.fingerprint);
    return !reading->decoder.fault || err_set(err, "%s", reading->decoder.fault);
}

static bool read_config(struct reading *reading, const char *text, struct config_form form,
                        struct err *err)
{
    reading->settings->digest = text_hash(reading->settings->digest, text);
    return config_file_read(text, form, read_document, reading, err);
}

static bool read_file(struct reading *reading, const char *path, struct config_form form,
                      struct err *err)
{
    struct buf text = {0};
    bool ok = !path ||
              (file_read_text(path, &text, err) &&
               (read_config(reading, buf_text(&text), form, err) || err_prefix(err, "%s", path)));
    buf_free(&text);
    return ok;
}

static bool read_flag(struct reading *reading, const struct setting_flag *flag, struct err *err)
{
    if (!flag->value)
        return true;
    char *text =
        json_to_text_new(json_pack("{s:{s:o}}", "flags", flag->key, json_printable(flag->value)));
    bool ok = read_config(reading, text, whole_form, err);
    free(text);
    return ok;
}

bool settings_check_flag(const struct setting_flag *flag, struct err *err)
{
    const struct setting_sources sources = {.flags = flag, .flag_count = 1};
    struct settings settings;
    struct buf moot = {0};
    struct err fault;
    bool ok = settings_load(&settings, &sources, NULL, &moot, &fault);
    settings_free(&settings);
    buf_free(&moot);
    const char *after_key = ok ? NULL : strstr(fault.text, flag->key);
    return ok || err_set(err, "%s",
                         after_key ? after_key + strlen(flag->key) + strlen(": ") : fault.text);
}

static bool read_folder(struct reading *reading, const struct setting_sources *sources,
                        const char *key, struct err *err)
{
    if (access(sources->folder, X_OK) != 0)
        return err_set(err, "cannot read %s: %s", sources->folder, strerror(errno));
    const char *named = text_or(key, sources->default_key);
    char *path = text_printf("%s/%s", sources->folder, text_or(named, USUAL_KEY));
    bool ok = (!named && !file_is_regular(path)) || read_file(reading, path, whole_form, err);
    free(path);
    return ok;
}

bool settings_load(struct settings *settings, const struct setting_sources *sources,
                   const char *key, struct buf *moot, struct err *err)
{
    *settings = (struct settings){.memory_milli = MILLI,
                                  .cores_milli = MILLI,
                                  .ways = 1U << BY_VARIABLE,
                                  .limiter_log_level = LIMITER_LOG_WARNINGS};
    struct reading reading = {settings, sources->node_name, .moot = moot};
    bool ok = read_file(&reading, sources->file, whole_form, err);
    for (size_t i = 0; ok && i < sources->flag_count; i++)
        ok = read_flag(&reading, &sources->flags[i], err);
    return ok && (!sources->folder || read_folder(&reading, sources, key, err)) &&
           read_file(&reading, sources->node_file, node_form, err);
}

void settings_free(struct settings *settings)
{
    arena_free(&settings->arena);
}

static bool note_form(void *context, const struct value *root, struct err *err)
{
    (void)err;
    *(bool *)context |= value_get(root, "nvidia") != NULL;
    return true;
}

bool settings_file_is_hamis(const char *path)
{
    struct buf text = {0};
    struct err err;
    bool is_hamis = false;
    if (file_read_text(path, &text, &err))
        config_file_read(buf_text(&text), whole_form, note_form, &is_hamis, &err);
    buf_free(&text);
    return is_hamis;
}

int64_t settings_replicas(const struct settings *settings, const char *resource)
{
    for (size_t i = 0; i < settings->replication_count; i++) {
        if (text_equal(settings->replications[i].resource, resource))
            return settings->replications[i].replicas;
    }
    return 0;
}

static bool names_model(const struct allowance *allowance, const char *model)
{
    for (size_t i = 0; i < allowance->models.count; i++) {
        if (strstr(model, allowance->models.items[i]))
            return true;
    }
    return false;
}

bool settings_allow_profile(const struct settings *settings, const char *model, const char *profile)
{
    bool is_named = false;
    for (size_t i = 0; i < settings->allowance_count; i++) {
        if (!names_model(&settings->allowances[i], model))
            continue;
        if (strings_contain(settings->allowances[i].profiles, profile))
            return true;
        is_named = true;
    }
    return !is_named;
}
