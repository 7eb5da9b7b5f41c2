#include "base/log.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/scheduler_settings.h"
#include "cli/sharing_flags.h"

#define NAME SCHEDULER_COMMAND
#define OFFER_DEFAULT_MS (10 * SECOND_MS)
#define LOCK_WAIT_DEFAULT_MS (28 * SECOND_MS) /* HAMi's chart gives kube-scheduler 30 s. */
#define GPUSHARE_PORT "39999"
#define VOLCANO_NAME "volcano"
#define VOLCANO_NAMESPACE "volcano-system"

static const char description[] =
    "Binds pods to nodes and to cards. It takes the pods whose spec.schedulerName is one\n"
    "of its names, and tells each that must wait why. It can also choose cards for\n"
    "kube-scheduler, and takes the flags of HAMi's and Volcano's schedulers.\n";

static const char examples[] =
    "  # Schedule for the current kubectl context\n"
    "  allot scheduler\n\n"
    "  # One of several replicas, with probes and metrics\n"
    "  allot scheduler --leader-elect --listen :8080 --log-format json\n\n"
    "  # Take HAMi's pods, with no kube-scheduler in between\n"
    "  allot scheduler --scheduler-name hami-scheduler --webhook-listen :8443\n\n"
    "  # Take Volcano's pods, gangs and queues\n"
    "  allot scheduler --scheduler-name volcano --scheduler-conf volcano-scheduler.conf\n\n"
    "  # Only answer a kube-scheduler on this host\n"
    "  allot scheduler --extender-only --listen 127.0.0.1:12345\n";

static struct flags core_flags(struct scheduler_settings *settings, struct arena *arena)
{
    struct sched_options *sched = &settings->serve.scheduler.sched;
    const struct flag flags[] = {
        {"scheduler-name", "NAME",
         "May be repeated. Default: allot. The webhook\ngives pods with cards the first.",
         .list = &sched->scheduler_names, .may_be_empty = true},
        {"gang-repair-timeout", "DURATION",
         "How long a gang that is cut short keeps its room.\nDefault: 5m.",
         .duration_ms = &sched->repair_ms, .least = SECOND_MS},
        {"gang-release", NULL, "Then evict its other pods. On unless set to false.",
         .on = &sched->releases},
    };
    return FLAGS_COPY(arena, flags);
}

static struct flags extender_flags(struct scheduler_settings *settings, struct arena *arena)
{
    struct sched_options *sched = &settings->serve.scheduler.sched;
    const struct flag flags[] = {
        {"extender-only", NULL,
         "Schedule nothing; only answer kube-scheduler. With\n--leader-elect, only while this host "
         "holds its Lease.",
         .on = &sched->guests_only},
        {"extender-listen", "HOST:PORT",
         "Serve the extender's routes, as a --listen on\nloopback does. Elsewhere this needs a "
         "certificate\nand the next flag, or else the one after.",
         .text = &settings->extender_listen},
        {"extender-client-ca", "FILE", "Accept only clients that this has signed.",
         .text = &settings->role.tls.client_authorities},
        {"extender-insecure", NULL, "Let anyone who reaches a port place pods.",
         .on = &settings->extender_insecure},
        {"reservation-timeout", "DURATION", "How long /filter keeps room. Default: 10s.",
         .duration_ms = &sched->offer_ms},
    };
    return FLAGS_COPY(arena, flags);
}

static struct flags all_flags(struct scheduler_settings *settings, struct arena *arena)
{
    const struct flags tables[] = {
        core_flags(settings, arena),
        sharing_flags(&settings->serve.scheduler.sched, &settings->conf_path, arena),
        dialect_flags(&settings->dialect, arena),
        role_flags(&settings->role, arena),
        extender_flags(settings, arena),
        peer_flags(settings, arena),
        volcano_flags(settings, arena),
    };
    struct flags flags = tables[0];
    for (size_t i = 1; i < COUNT_OF(tables); i++)
        flags = flags_join(flags, tables[i], arena);
    return flags;
}

static void fill_in_defaults(struct scheduler_settings *settings)
{
    struct serve_options *serve = &settings->serve;
    struct sched_options *sched = &serve->scheduler.sched;
    serve->scheduler.lease.name = text_or(serve->scheduler.lease.name, "allot-scheduler");
    if (!sched->scheduler_names.count && !sched->guests_only)
        sched->scheduler_names = (struct strings){&settings->usual_name, 1};
    serve->webhook_rules.scheduler_names = sched->scheduler_names;
    serve->webhook_rules.takes_foreign = !sched->guests_only;
}

static bool serve(const struct scheduler_settings *settings, struct dialect *dialect,
                  struct err *err)
{
    struct conf_file conf_file = {settings->conf_path, .dialect = dialect};
    struct serve_options options = settings->serve;
    bool ok = conf_file_load(&conf_file, err);
    conf_file_log_moot(&conf_file);
    options.conf_file = &conf_file;
    options.scheduler.dialect = dialect;
    options.scheduler.sched.sharing = conf_file.conf.sharing;
    ok = ok && serve_scheduler(&options, err);
    conf_file_free(&conf_file);
    return ok;
}

static enum exit_status run(struct scheduler_settings *settings)
{
    struct dialect dialect;
    struct buf moot_keys = {0};
    struct err err;
    enum exit_status status = dialect_from_settings(&dialect, NAME, &settings->dialect, &moot_keys);
    if (status == EXIT_DONE)
        role_log_moot(&settings->role);
    if (status == EXIT_DONE && moot_keys.length)
        log_warn("%s: no effect on the scheduler: %s", settings->dialect.config_file,
                 moot_keys.bytes);
    if (status == EXIT_DONE && !serve(settings, &dialect, &err)) {
        log_error("%s", err.text);
        status = EXIT_FAILED;
    }
    buf_free(&moot_keys);
    dialect_free(&dialect);
    return status;
}

static void set_defaults(struct scheduler_settings *settings)
{
    struct serve_options *serve = &settings->serve;
    *settings = (struct scheduler_settings){
        .role = {NAME, &serve->process, &serve->scheduler.leader_elect,
                 .lease = &serve->scheduler.lease},
        .serve.process.certificate.configuration = "allot",
        .serve.scheduler = {.sched.offer_ms = OFFER_DEFAULT_MS, .lock_timeout_ms = -1},
        .serve.webhook_rules.overwrites_default = true,
        .serve.lock_wait_ms = LOCK_WAIT_DEFAULT_MS,
        .usual_name = "allot",
    };
}

static enum exit_status parse_and_run(struct scheduler_settings *settings, struct strings arguments,
                                      struct arena *arena)
{
    enum exit_status status;
    const struct command command = {NAME, "[FLAG]...", description, examples,
                                    all_flags(settings, arena)};
    if (role_parse(&settings->role, &command, arguments, arena, &status)) {
        status = peer_settings_apply(settings);
        if (status == EXIT_DONE)
            status = role_apply(&settings->role);
        if (status == EXIT_DONE)
            status = plan_doors(settings, arena);
        fill_in_defaults(settings);
        if (status == EXIT_DONE)
            status = run(settings);
    }
    buf_free(&settings->role.moot);
    return status;
}

enum exit_status scheduler_command(struct strings arguments, struct arena *arena)
{
    struct scheduler_settings settings;
    set_defaults(&settings);
    return parse_and_run(&settings, arguments, arena);
}

enum exit_status gpushare_command(struct strings arguments, struct arena *arena)
{
    struct scheduler_settings settings;
    set_defaults(&settings);
    settings.serve.scheduler.sched.guests_only = true;
    settings.gpushare_port = GPUSHARE_PORT;
    return parse_and_run(&settings, arguments, arena);
}

/* It takes Volcano's Lease, so the two never schedule at once. */
enum exit_status volcano_command(struct strings arguments, struct arena *arena)
{
    struct scheduler_settings settings;
    set_defaults(&settings);
    struct scheduler_options *scheduler = &settings.serve.scheduler;
    settings.usual_name = scheduler->lease.name = VOLCANO_NAME;
    scheduler->lease.ns = VOLCANO_NAMESPACE;
    scheduler->leader_elect = true;
    return parse_and_run(&settings, arguments, arena);
}
