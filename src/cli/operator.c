#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/dry_run.h"
#include "cli/role_flags.h"
#include "daemon/serve_controller.h"
#include "operator/blueprint.h"

#define NAME "operator"
#define OWN_IMAGE "localhost/allot:" ALLOT_VERSION /* As `make image` names it. */
#define NAMESPACE_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define NAMESPACE_BYTES 63

static const char description[] =
    "Brings GPU nodes up and keeps them current, as a ClusterPolicy says: it labels them,\n"
    "deploys the driver, the container toolkit and the device plugin, and upgrades drivers\n"
    "node by node. It takes the place of NVIDIA's GPU Operator.\n";

static const char examples[] =
    "  # For the current kubectl context\n"
    "  allot operator --namespace gpu-operator\n\n"
    "  # What it would apply there\n"
    "  allot operator --namespace gpu-operator --dry-run\n\n"
    "  # The same for a policy and nodes in files, with no cluster\n"
    "  allot operator --dry-run -f examples/operator/policy.yaml -f examples/operator/nodes.yaml\n";

/* Must not move, as its parts point into it. */
struct operator_settings {
    struct role_settings role;
    struct process_options process;
    struct controller_options controller;
    struct operand_settings operands;
    bool is_dry_run;
    struct strings files;
};

static void set_defaults(struct operator_settings *settings)
{
    *settings = (struct operator_settings){
        .role = {NAME, &settings->process, &settings->controller.leader_elect,
                 .lease = &settings->controller.lease},
        .controller = {.settings.operands = &settings->operands,
                       .lease.name = FIELD_MANAGER,
                       .charter = &operator_charter},
        .operands = {text_or(getenv("OPERATOR_NAMESPACE"), NULL), OWN_IMAGE, .variable = getenv},
    };
}

static struct flags all_flags(struct operator_settings *settings, struct arena *arena)
{
    const struct flag own[] = {
        {"namespace", "NAME",
         "Where operands go. Default: $OPERATOR_NAMESPACE,\nor the pod's or the context's.",
         .letter = 'n', .text = &settings->operands.ns},
        {"image", "IMAGE", "allot's own, for the agent and the detector.\nDefault: " OWN_IMAGE ".",
         .text = &settings->operands.own_image},
        {"dry-run", NULL, "Print what it would apply, and exit.", .on = &settings->is_dry_run},
        {"filename", "FILE", "For a dry run, in place of the cluster. May be\nrepeated.",
         .letter = 'f', .list = &settings->files},
    };
    return flags_join(FLAGS_COPY(arena, own), role_elected_flags(&settings->role, arena), arena);
}

static enum exit_status check(struct operator_settings *settings)
{
    const char *ns = text_or(settings->operands.ns, "default");
    size_t length = strspn(ns, NAMESPACE_LETTERS);
    if (ns[length] || length > NAMESPACE_BYTES || ns[0] == '-' || ns[length - 1] == '-')
        return usage_error(NAME, "--namespace: %s is not the name of a namespace",
                           text_excerpt(ns).text);
    if (settings->files.count && !settings->is_dry_run)
        return usage_error(NAME, "--filename needs --dry-run");
    return role_apply(&settings->role);
}

static bool find_namespace(struct operator_settings *settings, struct arena *arena, struct err *err)
{
    struct kube_config config = {0};
    bool ok = settings->files.count || kube_config_load(&config, &settings->process.sources, err);
    settings->operands.ns = arena_strdup(arena, text_or(config.ns, "default"));
    kube_config_free(&config);
    return ok;
}

static bool run(struct operator_settings *settings, struct arena *arena, struct err *err)
{
    struct role_settings *role = &settings->role;
    if (!settings->operands.ns && !find_namespace(settings, arena, err))
        return false;
    if (settings->is_dry_run)
        return dry_run(&settings->controller.settings, settings->files, &settings->process.sources,
                       err);
    settings->controller.watch_timeout_s = settings->process.watch_timeout_s;
    settings->controller.local_ns = settings->operands.ns;
    role_add_door(role, (struct door_options){role->listen, .metrics = true});
    role_log_moot(role);
    return serve_controller(&settings->process, settings->controller, err);
}

enum exit_status operator_command(struct strings arguments, struct arena *arena)
{
    struct operator_settings settings;
    set_defaults(&settings);
    const struct command command = {NAME, "[FLAG]...", description, examples,
                                    all_flags(&settings, arena)};
    enum exit_status status;
    struct err err;
    if (role_parse(&settings.role, &command, arguments, arena, &status) &&
        (status = check(&settings)) == EXIT_DONE) {
        settings.operands.blueprint = blueprint_load();
        if (!run(&settings, arena, &err)) {
            log_error("%s", err.text);
            status = EXIT_FAILED;
        }
    }
    json_decref(settings.operands.blueprint);
    buf_free(&settings.role.moot);
    return status;
}
