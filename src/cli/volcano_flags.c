/* The flags of Volcano's scheduler. */
#include "cli/scheduler_settings.h"

/* Client tuning, sampling, cycles, debugging and sharding. */
static const char *const moot_switches[] = {
    "priority-class",
    "csi-storage",
    "enable-pprof",
    "cache-dumper",
    "disable-default-scheduler-config",
};

static const char *const moot_values[] = {
    "master",
    "ca-cert-file",
    "schedule-period",
    "resync-period",
    "kube-api-qps",
    "kube-api-burst",
    "minimum-feasible-nodes",
    "minimum-percentage-nodes-to-find",
    "percentage-nodes-to-find",
    "plugins-dir",
    "cache-dump-dir",
    "node-worker-threads",
    "gate-removal-worker-num",
    "ignored-provisioners",
    "resource-sync-timeout",
    "scheduler-sharding-mode",
    "scheduler-sharding-name",
    "feature-gates",
    "leader-elect-renew-deadline",
    "leader-elect-retry-period",
    "leader-elect-resource-lock",
    "log-flush-frequency",
};

struct flags volcano_flags(struct scheduler_settings *settings, struct arena *arena)
{
    const struct flag flags[] = {
        {"node-selector", "KEY:VALUE,...",
         "Use only nodes that have one of these labels.\nMay be repeated.",
         .list = &settings->dialect.served_nodes, .may_be_empty = true},
        {"enable-metrics", .on = &settings->volcano_metrics},
        {"listen-address", "HOST:PORT", .text = &settings->volcano_metrics_address},
        {"enable-healthz", .on = &settings->volcano_health},
        {"healthz-address", "HOST:PORT", .text = &settings->volcano_health_address},
        {"lock-object-namespace", "NAME", .text = &settings->serve.scheduler.lease.ns,
         .may_be_empty = true},
        {"tls-private-key-file", "FILE", .text = &settings->tls.key, .may_be_empty = true},
        {"version", .on = &settings->prints_version},
    };
    return flags_join(
        FLAGS_COPY(arena, flags),
        flags_moot(STRINGS_OF(moot_switches), STRINGS_OF(moot_values), &settings->moot, arena),
        arena);
}
