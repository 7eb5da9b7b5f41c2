#include "base/log.h"
#include "base/number.h"
#include "cli/commands.h"
#include "daemon/serve.h"
#include "net/http_server.h"

#define NAME "scheduler"
#define LEASE_S_DEFAULT 15
#define LEASE_S_LEAST 3
#define WATCH_S_DEFAULT 30
#define SECONDS_MOST 3600

struct settings {
    struct serve_options serve;
    const char *log_level, *log_format;
    int64_t lease_s;
};

static const char description[] =
    "Binds pods to nodes and to cards. It takes the pods whose spec.schedulerName is one\n"
    "of its names, and tells each that must wait why.\n";

static const char examples[] =
    "  # Schedule for the current kubectl context\n"
    "  allot scheduler\n\n"
    "  # One of several replicas, with probes and metrics\n"
    "  allot scheduler --leader-elect --listen :8080 --log-format json\n";

static bool parse(struct strings arguments, struct arena *arena, struct settings *settings,
                  enum exit_status *status)
{
    struct kube_config_sources *sources = &settings->serve.sources;
    struct scheduler_options *scheduler = &settings->serve.scheduler;
    const struct flag flags[] = {
        {"kubeconfig", "FILE", "Default: $KUBECONFIG, the pod's own settings,\nor ~/.kube/config.",
         .text = &sources->kubeconfig},
        {"context", "NAME", "Default: the kubeconfig's current context.",
         .text = &sources->context},
        {"scheduler-name", "NAME", "May be repeated. Default: allot.",
         .list = &scheduler->sched.scheduler_names},
        {"preemption", NULL,
         "Evict pods of lower priority to make room. On\nunless --preemption=false.",
         .on = &scheduler->sched.preemption},
        {"listen", "HOST:PORT", "Serve /healthz, /readyz and /metrics.",
         .text = &settings->serve.listen},
        {"leader-elect", NULL, "Act only while holding a Lease.", .on = &scheduler->leader_elect},
        {"leader-elect-resource-name", "NAME", "Of the Lease. Default: allot-scheduler.",
         .text = &scheduler->lease.name},
        {"leader-elect-resource-namespace", "NAME", "Default: the pod's or the context's.",
         .text = &scheduler->lease.ns},
        {"leader-elect-lease-duration", "SECONDS", "Default: 15.", .number = &settings->lease_s,
         LEASE_S_LEAST, SECONDS_MOST},
        {"watch-timeout", "SECONDS",
         "Renew each watch this often, and so notice\na silent "
         "connection. Default: 30.",
         .number = &scheduler->watch_timeout_s, 1, SECONDS_MOST},
        {"service-account-dir", "DIR", "Where a pod's token and CA are mounted.",
         .text = &sources->service_account_dir},
        {"log-level", "LEVEL", "debug, info (default), warn or error.",
         .text = &settings->log_level},
        {"log-format", "FORMAT", "text (default) or json.", .text = &settings->log_format},
    };
    const struct command command = {NAME,     "[FLAG]...", description,
                                    examples, flags,       COUNT_OF(flags)};
    struct strings operands = {0};
    if (flags_parse(&command, arguments, arena, &operands, status) && !operands.count)
        return true;
    if (*status == EXIT_DONE && operands.count)
        *status = usage_error(NAME, "%s is not a flag", text_excerpt(operands.items[0]).text);
    return false;
}

static enum exit_status apply(struct settings *settings)
{
    static const char *default_names[] = {"allot"};
    struct serve_options *serve = &settings->serve;
    enum log_level level;
    bool as_json = text_equal(settings->log_format, "json");
    if (!log_level_parse(settings->log_level, &level))
        return usage_error(NAME, "--log-level: %s is none of debug, info, warn, error",
                           text_excerpt(settings->log_level).text);
    if (!as_json && !text_equal(settings->log_format, "text"))
        return usage_error(NAME, "--log-format: %s is neither text nor json",
                           text_excerpt(settings->log_format).text);
    if (serve->listen && !http_address_is_valid(serve->listen))
        return usage_error(NAME, "--listen: %s is not HOST:PORT", text_excerpt(serve->listen).text);

    log_configure(level, as_json ? LOG_AS_JSON : LOG_AS_TEXT);
    serve->scheduler.lease.duration_ms = settings->lease_s * SECOND_MS;
    if (!serve->scheduler.sched.scheduler_names.count)
        serve->scheduler.sched.scheduler_names =
            (struct strings){default_names, COUNT_OF(default_names)};
    return EXIT_DONE;
}

enum exit_status scheduler_command(struct strings arguments, struct arena *arena)
{
    struct settings settings = {
        .serve.sources.service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount",
        .serve.scheduler = {.sched.preemption = true,
                            .watch_timeout_s = WATCH_S_DEFAULT,
                            .lease.name = "allot-scheduler"},
        .log_level = "info",
        .log_format = "text",
        .lease_s = LEASE_S_DEFAULT,
    };
    enum exit_status status;
    if (!parse(arguments, arena, &settings, &status))
        return status;
    status = apply(&settings);
    struct err err;
    if (status == EXIT_DONE && !serve_scheduler(&settings.serve, &err)) {
        log_error("%s", err.text);
        status = EXIT_FAILED;
    }
    return status;
}
