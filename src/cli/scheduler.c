#include "base/log.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/scheduler_settings.h"

#define NAME SCHEDULER_COMMAND
#define LEASE_S_DEFAULT 15
#define LEASE_S_LEAST 3
#define WATCH_S_DEFAULT 30
#define SECONDS_MOST 3600
#define OFFER_DEFAULT_MS (10 * SECOND_MS)
#define LOCK_WAIT_DEFAULT_MS (28 * SECOND_MS) /* HAMi's chart gives kube-scheduler 30 s. */
#define CERTIFICATE_DEFAULT_MS (90 * (24 * HOUR_MS))
#define CERTIFICATE_LEAST_MS (4 * SECOND_MS)
#define GPUSHARE_PORT "39999"

static const char description[] =
    "Binds pods to nodes and to cards. It takes the pods whose spec.schedulerName is one\n"
    "of its names, and tells each that must wait why. It can also choose cards for\n"
    "kube-scheduler, and takes the flags of HAMi's scheduler.\n";

static const char examples[] =
    "  # Schedule for the current kubectl context\n"
    "  allot scheduler\n\n"
    "  # One of several replicas, with probes and metrics\n"
    "  allot scheduler --leader-elect --listen :8080 --log-format json\n\n"
    "  # Take HAMi's pods, with no kube-scheduler in between\n"
    "  allot scheduler --scheduler-name hami-scheduler --webhook-listen :8443\n\n"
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
        {"preemption", NULL,
         "Evict pods of lower priority to make room. On\nunless --preemption=false.",
         .on = &scheduler->sched.preemption},
        {"leader-elect", NULL,
         "Act only while holding a Lease or, with\n--extender-only, while this host holds it.",
         .on = &scheduler->leader_elect},
        {"leader-elect-resource-name", "NAME",
         "Of the Lease. Default: allot-scheduler or, with\n--extender-only, hami-scheduler.",
         .text = &scheduler->lease.name, .may_be_empty = true},
        {"leader-elect-resource-namespace", "NAME", "Default: the pod's or the context's.",
         .text = &scheduler->lease.ns, .may_be_empty = true},
        {"leader-elect-lease-duration", "SECONDS", "Default: 15.", .number = &settings->lease_s,
         LEASE_S_LEAST, SECONDS_MOST},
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
    struct flags flags =
        flags_join(core_flags(settings, arena), dialect_flags(&settings->dialect, arena), arena);
    flags = flags_join(flags, door_flags(settings, arena), arena);
    flags = flags_join(flags, peer_flags(settings, arena), arena);
    const struct command command = {NAME, "[FLAG]...", description, examples, flags};
    struct strings operands = {0};
    if (flags_parse(&command, arguments, arena, &operands, status) && !operands.count)
        return true;
    if (*status == EXIT_DONE && operands.count)
        *status = usage_error(NAME, "%s is not a flag", text_excerpt(operands.items[0]).text);
    return false;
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
    static const char *default_names[] = {"allot"};
    struct serve_options *serve = &settings->serve;
    struct sched_options *sched = &serve->scheduler.sched;
    serve->scheduler.lease.name = text_or(serve->scheduler.lease.name, "allot-scheduler");
    serve->scheduler.lease.duration_ms = settings->lease_s * SECOND_MS;
    if (!sched->scheduler_names.count && !sched->guests_only)
        sched->scheduler_names = (struct strings){default_names, COUNT_OF(default_names)};
    serve->webhook_rules.scheduler_names = sched->scheduler_names;
    serve->webhook_rules.takes_gpushare = !sched->guests_only;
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
    struct serve_options serve = settings->serve;
    serve.scheduler.dialect = &dialect;
    if (status == EXIT_DONE && !serve_scheduler(&serve, &err)) {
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
        .serve.scheduler = {.sched = {.preemption = true, .offer_ms = OFFER_DEFAULT_MS},
                            .watch_timeout_s = WATCH_S_DEFAULT,
                            .lock_timeout_ms = -1},
        .serve.webhook_rules.overwrites_default = true,
        .serve.certificate = {"allot", .lifetime_ms = CERTIFICATE_DEFAULT_MS},
        .serve.lock_wait_ms = LOCK_WAIT_DEFAULT_MS,
        .log_format = "text",
        .lease_s = LEASE_S_DEFAULT,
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
