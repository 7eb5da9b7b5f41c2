/* The flags and environment of HAMi's scheduler and of gpushare's extender. */
#include "base/duration.h"
#include "cli/scheduler_settings.h"

#define LOCK_TIMEOUT_DEFAULT_MS (5 * MINUTE_MS)

/* Client tuning, profiling, the plugin's identity, and vendors that need no switch
 * or are not supported. */
static const char *const moot_switches[] = {
    "profiling", "enable-ascend", "enable-iluvatar", "sgpu-topology-aware", "overwrite-env",
};
static const char *const moot_values[] = {
    "kube-qps",
    "kube-burst",
    "kube-timeout",
    "device-plugin-namespace",
    "device-plugin-service-account",
    "cambricon-mlu-name",
    "cambricon-mlu-memory",
    "cambricon-mlu-cores",
    "iluvatar-name",
    "iluvatar-memory",
    "iluvatar-cores",
    "kunlun-name",
    "metax-vcount",
    "metax-vcore",
    "metax-vmemory",
    "mthreads-name",
    "mthreads-memory",
    "mthreads-cores",
    "enflame-drs-gcu-resource-name",
    "enflame-gcu-memory-resource-name",
    "enflame-gcu-core-resource-name",
    "enflame-vgcu-resource-name",
    "enflame-vgcu-legacy-resource-name",
    "enflame-vgcu-percentage-resource-name",
};

struct flags peer_flags(struct scheduler_settings *settings, struct arena *arena)
{
    struct serve_options *serve = &settings->serve;
    const struct flag flags[] = {
        {"http_bind", "HOST:PORT",
         "Stand in for HAMi: --extender-only, with the\nextender and the webhook on this one port.",
         .text = &settings->http_bind},
        {"metrics-bind-address", "HOST:PORT", "Serve /metrics here too. With --http_bind: :9395.",
         .text = &settings->metrics_address},
        {"legacy-metrics", NULL,
         "Also give HAMi's names from before v2.9. On by\ndefault with --http_bind.",
         .text = &settings->legacy_metrics},
        {"node-lock-timeout", "DURATION", "When a node's lock may be taken over. Default: 5m.",
         .duration_ms = &serve->scheduler.lock_timeout_ms},
        {"node-lock-retry-timeout", "DURATION", "How long /bind waits for one. Default: 28s.",
         .duration_ms = &serve->lock_wait_ms},
        {"force-overwrite-default-scheduler", NULL,
         "The webhook replaces default-scheduler. On\nunless set to false.",
         .on = &serve->webhook_rules.overwrites_default},
        {"cert_file", "FILE", .text = &settings->role.tls.certificate, .may_be_empty = true},
        {"key_file", "FILE", .text = &settings->role.tls.key, .may_be_empty = true},
        {"debug", .on = &settings->debug},
    };
    struct flags all = flags_join(
        FLAGS_COPY(arena, flags),
        flags_moot(STRINGS_OF(moot_switches), STRINGS_OF(moot_values), &settings->role.moot, arena),
        arena);
    return flags_join(all, dialect_peer_flags(&settings->dialect, arena), arena);
}

/* The flag has left -1 if it was not given. */
static enum exit_status settle_lock_timeout(int64_t *timeout_ms)
{
    const char *variable = text_or(getenv("HAMI_NODELOCK_EXPIRE"), NULL);
    if (*timeout_ms >= 0)
        return EXIT_DONE;
    *timeout_ms = LOCK_TIMEOUT_DEFAULT_MS;
    if (!variable || duration_parse(variable, timeout_ms))
        return EXIT_DONE;
    return usage_error(SCHEDULER_COMMAND, "HAMI_NODELOCK_EXPIRE: %s is not a duration such as 5m",
                       text_excerpt(variable).text);
}

static void note_moot(struct scheduler_settings *settings, const char *name)
{
    buf_separate(&settings->role.moot, ", ");
    buf_append_text(&settings->role.moot, name);
}

enum exit_status peer_settings_apply(struct scheduler_settings *settings)
{
    struct serve_options *serve = &settings->serve;
    struct scheduler_options *scheduler = &serve->scheduler;
    if (settings->http_bind) {
        scheduler->sched.guests_only = serve->legacy_metrics = true;
        settings->dialect.card_policy = text_or(settings->dialect.card_policy, "spread");
    }
    if (settings->legacy_metrics)
        text_to_bool(settings->legacy_metrics, &serve->legacy_metrics);
    if (scheduler->sched.guests_only) {
        scheduler->lease.follows = true;
        scheduler->lease.name = text_or(scheduler->lease.name, "hami-scheduler");
        serve->own_ns = getenv("POD_NAMESPACE");
        serve->own_pod = getenv("POD_NAME");
    }
    settings->gpushare_port = text_or(getenv("PORT"), settings->gpushare_port);
    if (getenv("THREADNESS"))
        note_moot(settings, "THREADNESS");
    if (settings->debug) /* HAMi's chart sets it, and HAMi ignores it too. */
        note_moot(settings, "--debug");
    return settle_lock_timeout(&scheduler->lock_timeout_ms);
}
