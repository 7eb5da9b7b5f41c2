#include "base/log.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/role_flags.h"
#include "daemon/serve_detector.h"

#define NAME "detector"

static const char description[] =
    "Labels its node with whether it has an NVIDIA GPU, and with its system and kernel.\n"
    "The operator runs it where Node Feature Discovery is absent.\n";

static const char examples[] = "  allot detector --node-name gpu-1\n";

static struct flags own_flags(struct detector_options *options, struct arena *arena)
{
    const struct flag flags[] = {
        {"node-name", "NAME", "Default: $NODE_NAME.", .text = &options->node_name},
        {"sysfs-root", "DIR", "Default: /sys.", .text = &options->sources.sysfs},
        {"os-release", "FILE", "The host's. Default: /etc/os-release.",
         .text = &options->sources.os_release},
        {"interval", "DURATION", "Between looks. Default: 1m.",
         .duration_ms = &options->interval_ms, .least = 1},
    };
    return FLAGS_COPY(arena, flags);
}

static enum exit_status run(struct role_settings *role, const struct detector_options *options)
{
    struct err err;
    if (text_empty(options->node_name))
        return usage_error(NAME, "name the node with --node-name or NODE_NAME");
    role_add_door(role, (struct door_options){role->listen, .metrics = true});
    role_log_moot(role);
    if (serve_detector(role->process, options, &err))
        return EXIT_DONE;
    log_error("%s", err.text);
    return EXIT_FAILED;
}

enum exit_status detector_command(struct strings arguments, struct arena *arena)
{
    struct process_options process = {0};
    struct role_settings role = {NAME, .process = &process};
    struct detector_options options = {getenv("NODE_NAME"), {"/sys", "/etc/os-release"}, MINUTE_MS};
    const struct command command = {
        NAME, "[FLAG]...", description, examples,
        flags_join(own_flags(&options, arena), role_basic_flags(&role, arena), arena)};
    enum exit_status status;
    if (role_parse(&role, &command, arguments, arena, &status) &&
        (status = role_apply(&role)) == EXIT_DONE)
        status = run(&role, &options);
    buf_free(&role.moot);
    return status;
}
