#include <libgen.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/quantity.h"
#include "cli/commands.h"
#include "cli/dialect_flags.h"
#include "cli/driver_flags.h"
#include "cli/role_flags.h"
#include "daemon/serve_agent.h"

#define NAME "agent"
#define LIMITER_NAME "liballot-limiter.so"
#define ALLOCATE_TIMEOUT_MS (10 * SECOND_MS)

static const char description[] =
    "Finds a node's NVIDIA cards, publishes them, and hands each container what the\n"
    "scheduler has granted it. It is the node's device plugin, feature discovery and\n"
    "metrics exporter.\n";

static const char examples[] =
    "  # On a GPU node, as root\n"
    "  allot agent --node-name gpu-1 --listen :9400\n\n"
    "  # With HAMi's configuration\n"
    "  allot agent --config-file device-config.yaml --node-config-file config.json\n\n"
    "  # Whole cards for any scheduler, as from NVIDIA's plugin\n"
    "  allot agent --standalone\n";

/* Each of these sets one key of the files. The peers' plugins read the variable too. */
static const struct {
    const char *flag, *key, *variable, *operand, *help;
} key_flags[] = {
    {"device-split-count", "deviceSplitCount", "DEVICE_SPLIT_COUNT", "COUNT",
     "Containers on one card. Default: 10; with\n--standalone, 1."},
    {"device-memory-scaling", "deviceMemoryScaling", "DEVICE_MEMORY_SCALING", "FACTOR",
     "Offer this multiple of a card's memory."},
    {"device-cores-scaling", "deviceCoreScaling", "DEVICE_CORES_SCALING", "FACTOR",
     "Likewise of its compute."},
    {"mig-strategy", "migStrategy", "MIG_STRATEGY", "STRATEGY",
     "For existing instances: none (default), single\nor mixed."},
    {"operating-mode", "operatingMode", NULL, "MODE",
     "hami-core (default), or mig to make and destroy\ninstances for the scheduler."},
    {"device-list-strategy", "deviceListStrategy", "DEVICE_LIST_STRATEGY", "WAY,...",
     "envvar (default), volume-mounts, cdi-cri or\ncdi-annotations."},
    {"device-id-strategy", "deviceIDStrategy", "DEVICE_ID_STRATEGY", "KIND",
     "uuid (default) or index."},
    {"pass-device-specs", "passDeviceSpecs", "PASS_DEVICE_SPECS", NULL,
     "Name the cards' device files to the kubelet."},
    {"gpu-core-policy", "gpuCorePolicy", NULL, "POLICY",
     "When a compute share binds: default, force or\ndisable."},
    {"disable-core-limit", "disableCoreLimit", "DISABLE_CORE_LIMIT", NULL, NULL},
};

static const char *const moot_switches[] = {"fail-on-init-error", "health-check", "query-kubelet",
                                            "mps"};

/* Must not move, as its parts point into it. */
struct agent_settings {
    struct role_settings role;
    struct process_options process;
    struct agent_options agent;
    struct setting_flag keys[COUNT_OF(key_flags)];
    struct strings resources;
    const char *memory_unit, *metrics_address;
    bool enforces_limits;
};

static void set_defaults(struct agent_settings *settings)
{
    *settings = (struct agent_settings){
        .role = {NAME, .process = &settings->process},
        .agent.site = {.sources = {.flags = settings->keys,
                                   .flag_count = COUNT_OF(key_flags),
                                   .node_name = getenv("NODE_NAME")},
                       .plugin_folder = "/var/lib/kubelet/device-plugins",
                       .pod_resources_socket = "/var/lib/kubelet/pod-resources/kubelet.sock",
                       .store_root = "/var/lib/allot",
                       .cdi_kind = "nvidia.com/gpu",
                       .allocate_timeout_ms = ALLOCATE_TIMEOUT_MS},
        .agent.sets_labels = true,
        .memory_unit = "GiB",
        .enforces_limits = true,
    };
}

static struct flags sharing_flags(struct agent_settings *settings, struct arena *arena)
{
    struct flag flags[COUNT_OF(key_flags)];
    for (size_t i = 0; i < COUNT_OF(key_flags); i++) {
        const char *variable = key_flags[i].variable;
        settings->keys[i] =
            (struct setting_flag){key_flags[i].key, variable ? getenv(variable) : NULL};
        flags[i] = (struct flag){key_flags[i].flag, key_flags[i].operand, key_flags[i].help,
                                 .text = &settings->keys[i].value};
    }
    return FLAGS_COPY(arena, flags);
}

static struct flags own_flags(struct agent_settings *settings, struct arena *arena)
{
    struct site_options *site = &settings->agent.site;
    const struct flag flags[] = {
        {"node-name", "NAME", "Default: $NODE_NAME.", .text = &site->sources.node_name},
        {"resource", "NAME",
         "What pods ask for: nvidia.com/gpu (default),\nvolcano.sh/vgpu-number, both, or\n"
         "aliyun.com/gpu-mem alone.",
         .list = &settings->resources},
        {"memory-unit", "UNIT", "Of aliyun.com/gpu-mem: GiB (default) or MiB.",
         .text = &settings->memory_unit},
        {"standalone", NULL,
         "Let the kubelet pick whole cards, for a cluster\nwithout allot's scheduler.",
         .on = &site->service.is_standalone},
        {"config-file", "FILE", "HAMi's device-config.yaml, or NVIDIA's plugin's.",
         .text = &site->sources.file},
        {"node-config-file", "FILE", "HAMi's overrides for single nodes.",
         .text = &site->sources.node_file},
        {"config-dir", "DIR", "NVIDIA's files, of which a node's label picks one.",
         .text = &site->sources.folder},
        {"default-config", "NAME", "The one for nodes with no such label.",
         .text = &site->sources.default_key, .may_be_empty = true},
        {"enforce-limits", NULL, "Mount the limiter into slices. On by default.",
         .on = &settings->enforces_limits},
        {"limiter", "FILE", "Default: " LIMITER_NAME " beside the program.",
         .text = &site->limiter},
        {"feature-labels", NULL, "Label the node. On by default.",
         .on = &settings->agent.sets_labels},
        {"cdi-kind", "KIND", "Of the node's CDI specs. Default: nvidia.com/gpu.",
         .text = &site->cdi_kind},
        {"state-dir", "DIR", "The same path as on the host.\nDefault: /var/lib/allot.",
         .text = &site->store_root},
        {"device-plugin-dir", "DIR", "Default: /var/lib/kubelet/device-plugins.",
         .text = &site->plugin_folder},
        {"pod-resources-socket", "FILE", "Default: the kubelet's, under /var/lib/kubelet.",
         .text = &site->pod_resources_socket},
        {"allocate-timeout", "DURATION", "How long to wait to be sure of a pod. Default: 10s.",
         .duration_ms = &site->allocate_timeout_ms, .least = 2 * SECOND_MS},
        {"metrics-bind-address", "HOST:PORT", "Serve /metrics here too.",
         .text = &settings->metrics_address},
        {"legacy-metrics", NULL, "Add the names of HAMi before v2.9.",
         .on = &settings->agent.has_legacy_metrics},
    };
    return FLAGS_COPY(arena, flags);
}

static struct flags all_flags(struct agent_settings *settings, struct arena *arena)
{
    struct flags flags =
        flags_join(own_flags(settings, arena), sharing_flags(settings, arena), arena);
    flags = flags_join(flags, driver_flags(&settings->agent.site.driver, arena), arena);
    flags = flags_join(flags, role_basic_flags(&settings->role, arena), arena);
    return flags_join(
        flags,
        flags_moot(STRINGS_OF(moot_switches), (struct strings){0}, &settings->role.moot, arena),
        arena);
}

static enum exit_status add_resource(struct service *service, const struct dialect *dialect,
                                     const char *resource)
{
    const struct vendor *vendor = dialect_vendor_for(dialect, resource);
    if (!vendor || !vendor->served_by_agent || !text_equal(resource, vendor->family.resource))
        return usage_error(NAME, "--resource: %s is not one that the agent serves",
                           text_excerpt(resource).text);
    if (service->is_standalone && vendor != dialect->vendors.items[0])
        return usage_error(NAME, "--resource: %s needs allot's scheduler, and so no --standalone",
                           resource);
    for (size_t i = 0; i < service->vendor_count; i++) {
        if (service->vendors[i] == vendor)
            return EXIT_DONE;
        if (service->vendors[i]->cards != vendor->cards || i + 1 == SERVED_VENDORS_MAX)
            return usage_error(NAME,
                               "--resource: %s and %s are booked apart, and cannot share cards",
                               service->vendors[i]->family.resource, resource);
    }
    service->vendors[service->vendor_count++] = vendor;
    return EXIT_DONE;
}

static enum exit_status choose_service(struct agent_settings *settings,
                                       const struct dialect *dialect)
{
    struct service *service = &settings->agent.site.service;
    bool in_gib = text_equal(settings->memory_unit, "GiB");
    if (!in_gib && !text_equal(settings->memory_unit, "MiB"))
        return usage_error(NAME, "--memory-unit: %s is neither GiB nor MiB",
                           text_excerpt(settings->memory_unit).text);
    service->unit_mib = in_gib ? GIB_IN_MIB : 1;
    if (!settings->resources.count)
        return add_resource(service, dialect, dialect->vendors.items[0]->family.resource);
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && i < settings->resources.count; i++)
        status = add_resource(service, dialect, settings->resources.items[i]);
    return status;
}

/* Beside the program in a build, and under ../lib once it is installed. */
static const char *find_limiter(struct arena *arena)
{
    char *program = realpath("/proc/self/exe", NULL);
    const char *folder = program ? dirname(program) : ".";
    const char *beside = arena_printf(arena, "%s/" LIMITER_NAME, folder);
    const char *installed = arena_printf(arena, "%s/../lib/allot/" LIMITER_NAME, folder);
    free(program);
    return !file_is_regular(beside) && file_is_regular(installed) ? installed : beside;
}

static enum exit_status run(struct agent_settings *settings, const struct dialect *dialect,
                            struct arena *arena)
{
    struct site_options *site = &settings->agent.site;
    struct role_settings *role = &settings->role;
    struct err err;
    site->dialect = dialect;
    site->watch_timeout_s = settings->process.watch_timeout_s;
    site->limiter = site->limiter ? site->limiter : find_limiter(arena);
    if (!settings->enforces_limits || site->service.is_standalone)
        site->limiter = NULL;
    role_add_door(role, (struct door_options){role->listen, .metrics = true});
    role_add_door(role, (struct door_options){settings->metrics_address, .metrics = true});
    role_log_moot(role);
    if (serve_agent(&settings->process, &settings->agent, &err))
        return EXIT_DONE;
    log_error("%s", err.text);
    return EXIT_FAILED;
}

/* The scheduler and the agent must read a pod alike, so HAMi's file names resources for both. */
static enum exit_status prepare_and_run(struct agent_settings *settings, struct arena *arena)
{
    const char *file = settings->agent.site.sources.file;
    const struct dialect_settings reading = {
        .config_file = file && settings_file_is_hamis(file) ? file : NULL};
    struct dialect dialect;
    struct buf plugins_keys = {0};
    enum exit_status status = dialect_from_settings(&dialect, NAME, &reading, &plugins_keys);
    if (status == EXIT_DONE && (status = choose_service(settings, &dialect)) == EXIT_DONE)
        status = run(settings, &dialect, arena);
    buf_free(&plugins_keys);
    dialect_free(&dialect);
    return status;
}

static enum exit_status check_key(const struct agent_settings *settings, size_t i)
{
    const char *variable = key_flags[i].variable;
    struct err err;
    if (settings_check_flag(&settings->keys[i], &err))
        return EXIT_DONE;
    if (variable && settings->keys[i].value == getenv(variable))
        return usage_error(NAME, "%s: %s", variable, err.text);
    return usage_error(NAME, "--%s: %s", key_flags[i].flag, err.text);
}

/* A pipe would be empty at the second reading. */
static enum exit_status check_file(const char *flag, const char *path)
{
    if (path && !file_is_regular(path) && (text_equal(path, "-") || access(path, F_OK) == 0))
        return usage_error(NAME, "--%s: %s is not a regular file, and so cannot be reloaded", flag,
                           path);
    return EXIT_DONE;
}

static enum exit_status check_sources(const struct agent_settings *settings)
{
    const struct setting_sources *sources = &settings->agent.site.sources;
    if (text_empty(sources->node_name))
        return usage_error(NAME, "name the node with --node-name or NODE_NAME");
    if (sources->default_key && !sources->folder)
        return usage_error(NAME, "--default-config needs --config-dir");
    enum exit_status status = check_file("config-file", sources->file);
    if (status == EXIT_DONE)
        status = check_file("node-config-file", sources->node_file);
    for (size_t i = 0; status == EXIT_DONE && i < COUNT_OF(key_flags); i++)
        status = check_key(settings, i);
    return status;
}

static enum exit_status check(struct agent_settings *settings)
{
    enum exit_status status = check_sources(settings);
    if (status == EXIT_DONE)
        status = role_apply(&settings->role);
    return status == EXIT_DONE ? role_check_address(&settings->role, "--metrics-bind-address",
                                                    settings->metrics_address)
                               : status;
}

enum exit_status agent_command(struct strings arguments, struct arena *arena)
{
    struct agent_settings settings;
    set_defaults(&settings);
    const struct command command = {NAME, "[FLAG]...", description, examples,
                                    all_flags(&settings, arena)};
    enum exit_status status;
    if (role_parse(&settings.role, &command, arguments, arena, &status) &&
        (status = check(&settings)) == EXIT_DONE)
        status = prepare_and_run(&settings, arena);
    buf_free(&settings.role.moot);
    return status;
}
