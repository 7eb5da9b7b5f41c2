#include "base/log.h"
#include "base/zone.h"
#include "cli/commands.h"
#include "cli/role_flags.h"
#include "daemon/serve_controller.h"

#define NAME "controller"
#define OWN_NAME "allot-controller"
#define QUEUE_DEPTH_DEFAULT 5
#define QUEUE_DEPTH_MOST 32
#define VOLCANO_METRICS_ADDRESS ":8081"

static const char description[] =
    "Runs Volcano's Jobs, CronJobs and JobFlows, and opens and closes its Queues. It takes\n"
    "the place of Volcano's controller manager and of its admission service.\n";

static const char examples[] =
    "  # For the current kubectl context\n"
    "  allot controller\n\n"
    "  # One of several replicas, with probes, metrics and the webhook\n"
    "  allot controller --leader-elect --listen :8080 --webhook-listen :8443\n\n"
    "  # Give Jobs that name no scheduler to the name that Volcano's had\n"
    "  allot controller --scheduler-name volcano\n";

/* Workers, requeues, and the controllers that allot has no need of. */
static const char *const moot_switches[] = {"inherit-owner-annotations"};
static const char *const moot_values[] = {
    "worker-threads",        "worker-threads-for-cronjob", "worker-threads-for-podgroup",
    "worker-threads-for-gc", "worker-threads-for-queue",   "max-requeue-num",
    "controllers",
};

/* Must not move, as the role's part points into it. */
struct controller_settings {
    struct role_settings role;
    struct process_options process;
    struct controller_options controller;
    struct strings scheduler_names;
};

static void set_defaults(struct controller_settings *settings)
{
    *settings = (struct controller_settings){
        .role = {NAME, &settings->process, &settings->controller.leader_elect,
                 .lease = &settings->controller.lease},
        .process.certificate.configuration = OWN_NAME,
        .controller = {{"allot", QUEUE_DEPTH_DEFAULT, zone_exists,
                        .zone_offset_ms = zone_offset_ms},
                       .charter = &job_charter,
                       .lease.name = OWN_NAME},
    };
}

static struct flags all_flags(struct controller_settings *settings, struct arena *arena)
{
    const struct flag own[] = {
        {"scheduler-name", "NAME",
         "The first is for Jobs that name none. May be\nrepeated. Default: allot.",
         .list = &settings->scheduler_names},
        {"max-queue-depth", "COUNT", "The webhook refuses deeper queues. Default: 5.",
         .number = &settings->controller.settings.queue_depth_max, 1, QUEUE_DEPTH_MOST},
    };
    struct flags flags =
        flags_join(FLAGS_COPY(arena, own), role_flags(&settings->role, arena), arena);
    return flags_join(
        flags,
        flags_moot(STRINGS_OF(moot_switches), STRINGS_OF(moot_values), &settings->role.moot, arena),
        arena);
}

static enum exit_status run(struct controller_settings *settings)
{
    struct role_settings *role = &settings->role;
    struct err err;
    if (settings->scheduler_names.count)
        settings->controller.settings.scheduler_name = settings->scheduler_names.items[0];
    settings->controller.watch_timeout_s = settings->process.watch_timeout_s;
    role_add_door(role, (struct door_options){role->listen, .metrics = true});
    role_add_usual_doors(role, VOLCANO_METRICS_ADDRESS);
    role_log_moot(role);
    zone_init();
    if (serve_controller(&settings->process, settings->controller, &err))
        return EXIT_DONE;
    log_error("%s", err.text);
    return EXIT_FAILED;
}

static enum exit_status parse_and_run(struct controller_settings *settings,
                                      struct strings arguments, struct arena *arena)
{
    const struct command command = {NAME, "[FLAG]...", description, examples,
                                    all_flags(settings, arena)};
    enum exit_status status;
    if (role_parse(&settings->role, &command, arguments, arena, &status) &&
        (status = role_apply(&settings->role)) == EXIT_DONE)
        status = run(settings);
    buf_free(&settings->role.moot);
    return status;
}

enum exit_status controller_command(struct strings arguments, struct arena *arena)
{
    struct controller_settings settings;
    set_defaults(&settings);
    return parse_and_run(&settings, arguments, arena);
}

/* It takes Volcano's Lease, so the two never run Jobs at once. */
enum exit_status volcano_controller_command(struct strings arguments, struct arena *arena)
{
    struct controller_settings settings;
    set_defaults(&settings);
    settings.controller.settings.scheduler_name = "volcano";
    settings.controller.lease =
        (struct lease_options){"volcano-system", .name = "vc-controller-manager"};
    settings.controller.leader_elect = true;
    return parse_and_run(&settings, arguments, arena);
}
