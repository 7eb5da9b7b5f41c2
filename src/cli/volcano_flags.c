/* The flags of Volcano's scheduler. */
#include "cli/scheduler_settings.h"

/* Sampling, cycles, debugging and sharding. */
static const char *const moot_switches[] = {
    "priority-class",
    "csi-storage",
    "enable-pprof",
    "cache-dumper",
    "disable-default-scheduler-config",
};

static const char *const moot_values[] = {
    "schedule-period",          "resync-period",
    "minimum-feasible-nodes",   "minimum-percentage-nodes-to-find",
    "percentage-nodes-to-find", "plugins-dir",
    "cache-dump-dir",           "node-worker-threads",
    "gate-removal-worker-num",  "ignored-provisioners",
    "resource-sync-timeout",    "scheduler-sharding-mode",
    "scheduler-sharding-name",
};

struct flags volcano_flags(struct scheduler_settings *settings, struct arena *arena)
{
    const struct flag flags[] = {
        {"node-selector", "KEY:VALUE,...",
         "Use only nodes that have one of these labels.\nMay be repeated.",
         .list = &settings->dialect.served_nodes, .may_be_empty = true},
    };
    return flags_join(
        FLAGS_COPY(arena, flags),
        flags_moot(STRINGS_OF(moot_switches), STRINGS_OF(moot_values), &settings->role.moot, arena),
        arena);
}
