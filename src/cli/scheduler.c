#include <stdio.h>

#include "base/log.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/scheduler_settings.h"
#include "cli/sharing_flags.h"

#define NAME SCHEDULER_COMMAND
#define LEASE_DEFAULT_MS (15 * SECOND_MS)
#define LEASE_LEAST_MS (3 * SECOND_MS)
#define WATCH_S_DEFAULT 30
#define SECONDS_MOST 3600
#define OFFER_DEFAULT_MS (10 * SECOND_MS)
#define LOCK_WAIT_DEFAULT_MS (28 * SECOND_MS) /* HAMi's chart gives kube-scheduler 30 s. */
#define CERTIFICATE_DEFAULT_MS (90 * (24 * HOUR_MS))
#define CERTIFICATE_LEAST_MS (4 * SECOND_MS)
#define GPUSHARE_PORT "39999"
#define VOLCANO_NAME "volcano"
#define VOLCANO_NAMESPACE "volcano-system"
#define REDIRECTION "2>&1" /* Volcano's chart passes this, though no shell reads it. */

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
    struct kube_config_sources *sources = &settings->serve.sources;
    struct scheduler_options *scheduler = &settings->serve.scheduler;
    const struct flag flags[] = {
        {"kubeconfig", "FILE", "Default: $KUBECONFIG, the pod's own settings,\nor ~/.kube/config.",
         .text = &sources->kubeconfig},
        {"context", "NAME", "Default: the kubeconfig's current context.",
         .text = &sources->context},
        {"scheduler-name", "NAME",
         "May be repeated. Default: allot. The webhook\ngives pods with cards the first.",
         .list = &scheduler->sched.scheduler_names, .may_be_empty = true},
        {"gang-repair-timeout", "DURATION",
         "How long a gang that is cut short keeps its room.\nDefault: 5m.",
         .duration_ms = &scheduler->sched.repair_ms, .least = SECOND_MS},
        {"gang-release", NULL, "Then evict its other pods. On unless set to false.",
         .on = &scheduler->sched.releases},
        {"leader-elect", NULL,
         "Act only while holding a Lease or, with\n--extender-only, while this host holds it.",
         .on = &scheduler->leader_elect},
        {"leader-elect-resource-name", "NAME",
         "Of the Lease. Default: allot-scheduler or, with\n--extender-only, hami-scheduler.",
         .text = &scheduler->lease.name, .may_be_empty = true},
        {"leader-elect-resource-namespace", "NAME", "Default: the pod's or the context's.",
         .text = &scheduler->lease.ns, .may_be_empty = true},
        {"leader-elect-lease-duration", "DURATION", "Default: 15s.",
         .duration_ms = &scheduler->lease.duration_ms, .least = LEASE_LEAST_MS},
        {"watch-timeout", "SECONDS",
         "Renew each watch this often, and so notice\na silent connection. Default: 30.",
         .number = &scheduler->watch_timeout_s, 1, SECONDS_MOST},
        {"service-account-dir", "DIR", "Where a pod's token and CA are mounted.",
         .text = &sources->service_account_dir},
        {"log-level", "LEVEL", "debug, info (default), warn or error.",
         .text = &settings->log_level},
        {"log-format", "FORMAT", "text (default) or json.", .text = &settings->log_format},
    };
    return FLAGS_COPY(arena, flags);
}

static struct flags door_flags(struct scheduler_settings *settings, struct arena *arena)
{
    struct serve_options *serve = &settings->serve;
    const struct flag flags[] = {
        {"listen", "HOST:PORT",
         "Serve /healthz, /readyz and /metrics; on\nloopback, the extender's routes too.",
         .text = &settings->listen},
        {"extender-only", NULL, "Schedule nothing; only answer kube-scheduler.",
         .on = &serve->scheduler.sched.guests_only},
        {"extender-listen", "HOST:PORT",
         "Serve the extender's routes. Off loopback this\nneeds the next three, or the fourth.",
         .text = &settings->extender_listen},
        {"tls-cert-file", "FILE",
         "For the extender and the webhook. It is read\nagain when it changes.",
         .text = &settings->tls.certificate},
        {"tls-key-file", "FILE", "Its key.", .text = &settings->tls.key},
        {"extender-client-ca", "FILE", "Accept only clients that this has signed.",
         .text = &settings->tls.client_authorities},
        {"extender-insecure", NULL, "Let anyone who reaches a port place pods.",
         .on = &settings->extender_insecure},
        {"reservation-timeout", "DURATION", "How long /filter keeps room. Default: 10s.",
         .duration_ms = &serve->scheduler.sched.offer_ms},
        {"webhook-listen", "HOST:PORT", "Serve the mutating webhook, over TLS.",
         .text = &settings->webhook_listen},
        {"webhook-configuration", "NAME",
         "With no certificate file, it makes its own and\npublishes it in this object. Default: "
         "allot.",
         .text = &serve->certificate.configuration},
        {"webhook-cert-lifetime", "DURATION", "Of that certificate. Default: 2160h.",
         .duration_ms = &serve->certificate.lifetime_ms, .least = CERTIFICATE_LEAST_MS},
    };
    return FLAGS_COPY(arena, flags);
}

static bool parse(struct strings arguments, struct arena *arena,
                  struct scheduler_settings *settings, enum exit_status *status)
{
    const struct flags tables[] = {
        core_flags(settings, arena),
        sharing_flags(&settings->serve.scheduler.sched, &settings->conf_path, arena),
        dialect_flags(&settings->dialect, arena),
        door_flags(settings, arena),
        peer_flags(settings, arena),
        volcano_flags(settings, arena),
    };
    struct flags flags = tables[0];
    for (size_t i = 1; i < COUNT_OF(tables); i++)
        flags = flags_join(flags, tables[i], arena);
    const struct command command = {NAME, "[FLAG]...", description, examples, flags};
    struct strings operands = {0};
    if (!flags_parse(&command, arguments, arena, &operands, status))
        return false;
    for (size_t i = 0; i < operands.count && *status == EXIT_DONE; i++) {
        if (!text_equal(operands.items[i], REDIRECTION))
            *status = usage_error(NAME, "%s is not a flag", text_excerpt(operands.items[i]).text);
    }
    if (settings->prints_version)
        puts("allot " ALLOT_VERSION);
    return *status == EXIT_DONE && !settings->prints_version;
}

static enum exit_status configure_log(const struct scheduler_settings *settings)
{
    enum log_level level;
    bool as_json = text_equal(settings->log_format, "json");
    if (!log_level_parse(settings->log_level, &level))
        return usage_error(NAME, "--log-level: %s is none of debug, info, warn, error",
                           text_excerpt(settings->log_level).text);
    if (!as_json && !text_equal(settings->log_format, "text"))
        return usage_error(NAME, "--log-format: %s is neither text nor json",
                           text_excerpt(settings->log_format).text);
    log_configure(level, as_json ? LOG_AS_JSON : LOG_AS_TEXT);
    return EXIT_DONE;
}

static void fill_in_defaults(struct scheduler_settings *settings)
{
    struct serve_options *serve = &settings->serve;
    struct sched_options *sched = &serve->scheduler.sched;
    serve->scheduler.lease.name = text_or(serve->scheduler.lease.name, "allot-scheduler");
    serve->scheduler.lease.duration_ms -= serve->scheduler.lease.duration_ms % SECOND_MS;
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
    if (status == EXIT_DONE && settings->moot.length)
        log_warn("accepted, but with no effect: %s", settings->moot.bytes);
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

static struct scheduler_settings default_settings(void)
{
    return (struct scheduler_settings){
        .serve.sources.service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount",
        .serve.scheduler = {.sched = {.offer_ms = OFFER_DEFAULT_MS},
                            .lease.duration_ms = LEASE_DEFAULT_MS,
                            .watch_timeout_s = WATCH_S_DEFAULT,
                            .lock_timeout_ms = -1},
        .serve.webhook_rules.overwrites_default = true,
        .serve.certificate = {"allot", .lifetime_ms = CERTIFICATE_DEFAULT_MS},
        .serve.lock_wait_ms = LOCK_WAIT_DEFAULT_MS,
        .log_format = "text",
        .usual_name = "allot",
    };
}

static enum exit_status parse_and_run(struct scheduler_settings *settings, struct strings arguments,
                                      struct arena *arena)
{
    enum exit_status status;
    if (parse(arguments, arena, settings, &status)) {
        status = peer_settings_apply(settings);
        if (status == EXIT_DONE)
            status = configure_log(settings);
        if (status == EXIT_DONE)
            status = plan_doors(settings, arena);
        fill_in_defaults(settings);
        if (status == EXIT_DONE)
            status = run(settings);
    }
    buf_free(&settings->moot);
    return status;
}

enum exit_status scheduler_command(struct strings arguments, struct arena *arena)
{
    struct scheduler_settings settings = default_settings();
    return parse_and_run(&settings, arguments, arena);
}

enum exit_status gpushare_command(struct strings arguments, struct arena *arena)
{
    struct scheduler_settings settings = default_settings();
    settings.serve.scheduler.sched.guests_only = true;
    settings.gpushare_port = GPUSHARE_PORT;
    return parse_and_run(&settings, arguments, arena);
}

/* It takes Volcano's Lease, so the two never schedule at once. */
enum exit_status volcano_command(struct strings arguments, struct arena *arena)
{
    struct scheduler_settings settings = default_settings();
    struct scheduler_options *scheduler = &settings.serve.scheduler;
    settings.usual_name = scheduler->lease.name = VOLCANO_NAME;
    scheduler->lease.ns = VOLCANO_NAMESPACE;
    scheduler->leader_elect = true;
    return parse_and_run(&settings, arguments, arena);
}
