/* How a node shares its cards, from flags and from HAMi's and NVIDIA's configuration files. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "base/text.h"

enum mig_strategy {
    MIG_NONE,
    MIG_SINGLE,
    MIG_MIXED,
};

/* How the container runtime is told of a container's cards. */
enum handover_way {
    BY_VARIABLE,
    BY_MOUNTS,
    BY_CDI,
    BY_CDI_ANNOTATION,
};

struct replication {
    const char *resource;
    int64_t replicas;
};

/* The MIG profiles that may be made on cards whose name has one of `models` in it. */
struct allowance {
    struct strings models, profiles;
};

/* Each choice is an index, of the enum that its comment names or else of no and yes. */
struct settings {
    struct arena arena;
    uint64_t digest; /* Of all that was read. */

    int64_t split_count;               /* 0 unless it is given. */
    int64_t memory_milli, cores_milli; /* Scaling. */
    int64_t assumed_memory_mib;        /* For a card that reports none. */
    struct strings hidden_uuids, hidden_indexes;
    bool gives_numa_hints;
    int mig_strategy; /* An enum mig_strategy. */
    int makes_instances;
    struct allowance *allowances;
    size_t allowance_count;

    struct replication *replications;
    size_t replication_count;
    bool renames_replicas, refuses_several;
    int packs_replicas;

    unsigned ways; /* A bit for each enum handover_way. */
    int names_by_index;
    bool passes_device_files;

    int core_policy; /* An enum limiter_policy. */
    bool disables_core_limit;
    int64_t limiter_log_level;
};

/* A key of the files, given as a flag. */
struct setting_flag {
    const char *key, *value; /* The second is NULL if it was not given. */
};

/* In rising order of precedence. Each path may be NULL. */
struct setting_sources {
    const char *file;
    const struct setting_flag *flags;
    size_t flag_count;
    const char *folder, *default_key; /* Files in NVIDIA's form, of which a node takes one. */
    const char *node_file;            /* HAMi's overrides. */
    const char *node_name;
};

/* `key` is the node's choice in the folder, or NULL. Lists in `moot` the keys that do nothing.
 * Free the settings either way. */
bool settings_load(struct settings *settings, const struct setting_sources *sources,
                   const char *key, struct buf *moot, struct err *err);
void settings_free(struct settings *settings);

/* The error names the value and what is wrong with it, and leaves the flag to the caller. */
bool settings_check_flag(const struct setting_flag *flag, struct err *err);

/* Whether it is in HAMi's form, and so names resources too. False if it cannot be read. */
bool settings_file_is_hamis(const char *path);

int64_t settings_replicas(const struct settings *settings, const char *resource); /* Or 0. */

/* A model that no allowance names may have any profile. */
bool settings_allow_profile(const struct settings *settings, const char *model,
                            const char *profile);

const char *settings_strategy_name(const struct settings *settings);
