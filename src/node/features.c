#include "node/features.h"

#include <ctype.h>
#include <string.h>

#include "base/number.h"

#define PREFIX "nvidia.com/"
#define LABEL_BYTES_MAX 63
#define SHARED_SUFFIX ".shared"
#define MINORS_A_MAJOR 10

struct labelling {
    const struct catalog *catalog;
    json_t *labels;
    struct arena arena;
};

/* Each begins at this compute capability, with its dot left out. */
static const struct {
    int64_t from;
    const char *name;
} families[] = {
    {0, "undefined"}, {30, "kepler"},     {50, "maxwell"}, {60, "pascal"},
    {70, "volta"},    {75, "turing"},     {80, "ampere"},  {89, "ada-lovelace"},
    {90, "hopper"},   {100, "blackwell"}, {130, "rubin"},  {140, "undefined"},
};

/* What follows "gpu." or the name of a MIG resource, such as "mig-1g.5gb.". */
static const char *const details[] = {
    "count",           "product",      "memory",      "replicas",     "sharing-strategy",
    "multiprocessors", "slices.gi",    "slices.ci",   "engines.copy", "engines.decoder",
    "engines.encoder", "engines.jpeg", "engines.ofa",
};

/* Those that every machine has are not here, as they never go. */
static const char *const other_names[] = {
    "cuda.driver-version.full",
    "cuda.driver-version.major",
    "cuda.driver-version.minor",
    "cuda.driver-version.revision",
    "cuda.driver.major",
    "cuda.driver.minor",
    "cuda.driver.rev",
    "gpu.clique",
    "gpu.compute.major",
    "gpu.compute.minor",
    "gpu.family",
    "gpu.mode",
};

static bool is_detail(const char *name)
{
    if (text_starts_with(name, "gpu."))
        return strings_contain(STRINGS_OF(details), name + strlen("gpu."));
    if (!text_starts_with(name, "mig-") || !isdigit((unsigned char)name[strlen("mig-")]))
        return false;
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
        if (strings_contain(STRINGS_OF(details), dot + 1))
            return true;
    }
    return false;
}

/* Whole names only, as people put labels of their own beside these, such as gpu.model. */
bool features_include(const char *key)
{
    if (!text_starts_with(key, PREFIX))
        return false;
    const char *name = key + strlen(PREFIX);
    return is_detail(name) || strings_contain(STRINGS_OF(other_names), name);
}

/* Spaces become dashes, and what else a label cannot hold is left out. */
json_t *label_value(const char *text)
{
    char value[LABEL_BYTES_MAX];
    size_t length = 0;
    for (; *text && length < sizeof value; text++) {
        bool follows_word = length && isalnum((unsigned char)value[length - 1]);
        if (isalnum((unsigned char)*text) || (length && strchr("-_.", *text)))
            value[length++] = *text;
        else if (*text == ' ' && follows_word)
            value[length++] = '-';
    }
    while (length && !isalnum((unsigned char)value[length - 1]))
        length--;
    return json_stringn(value, length);
}

static void set_text(struct labelling *labelling, const char *stem, const char *name,
                     const char *text)
{
    if (!text_empty(text))
        json_object_set_new(labelling->labels,
                            arena_printf(&labelling->arena, PREFIX "%s.%s", stem, name),
                            label_value(text));
}

static void set_number(struct labelling *labelling, const char *stem, const char *name,
                       int64_t number)
{
    if (number >= 0)
        set_text(labelling, stem, name, arena_printf(&labelling->arena, "%jd", (intmax_t)number));
}

static void label_driver(struct labelling *labelling, const struct machine *machine)
{
    static const char *const new_names[] = {"major", "minor", "revision"};
    static const char *const old_names[] = {"major", "minor", "rev"};
    struct strings parts = text_split(&labelling->arena, machine->driver_version, '.');
    set_text(labelling, "cuda.driver-version", "full", machine->driver_version);
    for (size_t i = 0; i < parts.count && i < COUNT_OF(new_names); i++) {
        set_text(labelling, "cuda.driver-version", new_names[i], parts.items[i]);
        set_text(labelling, "cuda.driver", old_names[i], parts.items[i]);
    }
    set_text(labelling, "cuda.runtime-version", "full",
             arena_printf(&labelling->arena, "%jd.%jd", (intmax_t)machine->cuda_major,
                          (intmax_t)machine->cuda_minor));
    set_number(labelling, "cuda.runtime-version", "major", machine->cuda_major);
    set_number(labelling, "cuda.runtime-version", "minor", machine->cuda_minor);
    set_number(labelling, "cuda.runtime", "major", machine->cuda_major);
    set_number(labelling, "cuda.runtime", "minor", machine->cuda_minor);
}

static const char *family_of(const struct gpu *gpu)
{
    size_t row = COUNT_OF(families) - 1;
    while (row > 0 && families[row].from > gpu->compute_major * MINORS_A_MAJOR + gpu->compute_minor)
        row--;
    return families[row].name;
}

/* Of unlike cards, the first speaks for all. */
static void label_cards(struct labelling *labelling, const struct gpu *first, int64_t count)
{
    const struct catalog *catalog = labelling->catalog;
    set_number(labelling, "gpu", "count", count);
    set_text(labelling, "gpu", "product", first->name);
    set_number(labelling, "gpu", "memory", catalog_memory_mib(catalog, first));
    set_number(labelling, "gpu", "replicas", 1);
    set_text(labelling, "gpu", "sharing-strategy", "none");
    set_number(labelling, "gpu", "compute.major", first->compute_major);
    set_number(labelling, "gpu", "compute.minor", first->compute_minor);
    set_text(labelling, "gpu", "family", family_of(first));
    set_text(labelling, "gpu", "mode", first->drives_displays ? "display" : "compute");
    set_text(labelling, "gpu", "clique", first->clique);
    if (catalog->is_mig_uneven)
        set_text(labelling, "gpu", "product",
                 arena_printf(&labelling->arena, "%s-MIG-INVALID", first->name));
}

static void label_instances(struct labelling *labelling, const char *stem,
                            const struct offer *offer)
{
    static const char *const engine_names[ENGINE_KIND_COUNT] = {
        "engines.copy", "engines.decoder", "engines.encoder", "engines.jpeg", "engines.ofa"};
    const struct mig_instance *instance = offer->wares.items[0].instance;
    const struct mig_profile *profile = instance->profile;
    set_number(labelling, stem, "count", (int64_t)offer->wares.count);
    set_number(labelling, stem, "slices.ci", instance->compute_slices);
    if (!profile)
        return;
    set_number(labelling, stem, "memory", profile->memory_mib);
    set_number(labelling, stem, "slices.gi", profile->slices);
    set_number(labelling, stem, "multiprocessors",
               profile->multiprocessors * instance->compute_slices / max64(profile->slices, 1));
    for (enum engine_kind kind = 0; kind < ENGINE_KIND_COUNT; kind++)
        set_number(labelling, stem, engine_names[kind], profile->engines[kind]);
}

static void label_picks(struct labelling *labelling, const struct offer *offer)
{
    struct arena *arena = &labelling->arena;
    const struct ware *ware = &offer->wares.items[0];
    bool is_renamed = text_ends_with(offer->resource, SHARED_SUFFIX);
    const char *name = strrchr(offer->resource, '/') + 1;
    const char *stem = "gpu";
    if (ware->instance && labelling->catalog->settings->mig_strategy == MIG_MIXED)
        stem = arena_printf(arena, "%.*s",
                            (int)(strlen(name) - (is_renamed ? strlen(SHARED_SUFFIX) : 0)), name);
    set_text(labelling, stem, "product",
             arena_printf(arena, "%s%s%s%s", ware->gpu->name, ware->instance ? "-MIG-" : "",
                          ware->instance ? ware->instance->name : "",
                          offer->separator && !is_renamed ? "-SHARED" : ""));
    set_number(labelling, stem, "replicas", ware->copies);
    set_text(labelling, stem, "sharing-strategy", offer->separator ? "time-slicing" : "none");
    if (ware->instance)
        label_instances(labelling, stem, offer);
    else /* The machine's first card may be a partitioned one, of another model. */
        set_number(labelling, stem, "memory", catalog_memory_mib(labelling->catalog, ware->gpu));
}

json_t *features_of(const struct catalog *catalog)
{
    const struct machine *machine = catalog->machine;
    struct labelling labelling = {catalog, .labels = json_object()};
    const struct gpu *first = NULL;
    int64_t count = 0;
    bool is_mig_capable = false;
    for (const struct gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++) {
        if (!catalog_shows(catalog, gpu))
            continue;
        first = first ? first : gpu;
        count++;
        is_mig_capable |= gpu->mig_capable;
    }
    label_driver(&labelling, machine);
    set_text(&labelling, "gpu", "machine", text_or(machine->product, "unknown"));
    set_text(&labelling, "mig", "capable", is_mig_capable ? "true" : "false");
    set_text(&labelling, "mig", "strategy", settings_strategy_name(catalog->settings));
    set_text(&labelling, "mps", "capable", "false");
    if (first)
        label_cards(&labelling, first, count);
    for (size_t i = 0; i < catalog->offers.count; i++) {
        if (catalog->offers.items[i].kind == OFFER_PICKS)
            label_picks(&labelling, &catalog->offers.items[i]);
    }
    arena_free(&labelling.arena);
    return labelling.labels;
}
