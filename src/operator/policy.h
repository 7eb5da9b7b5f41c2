/* What the ClusterPolicy and the NVIDIADrivers say about single nodes. */
#pragma once

#include "control/round.h"

enum workload {
    WORKLOAD_CONTAINER,
    WORKLOAD_PASSTHROUGH,
    WORKLOAD_VGPU,
    WORKLOAD_COUNT,
};

extern const char *const workload_names[WORKLOAD_COUNT];

/* How pods are made to leave a node. */
struct removal_rules {
    const char *field; /* Under upgradePolicy, for messages. */
    struct selector selector;
    int64_t timeout_ms; /* 0 for none. */
    bool takes_unowned, takes_empty_dirs;
};

struct upgrade_rules {
    bool is_automatic;
    const char *fault;    /* Or NULL. While there is one, upgrades stand still. */
    int64_t parallel_max; /* 0 for no limit. */
    int64_t unavailable_max;
    bool is_percentage; /* That is, of the nodes. */
    bool drains;
    struct removal_rules waiting, deletion, drain;
};

/* An NVIDIADriver. */
struct driver_claim {
    const struct cached *object;
    const char *fault; /* Or NULL. One with a fault takes no new nodes. */
    enum workload workload;
    bool is_default;
    struct selector labels;
    const struct node_selector *affinity;
    const struct upgrade_rules *upgrades; /* The policy's, unless it has its own. */
};

/* It lives as long as the round's readings. */
struct gpu_policy {
    const struct cached *object;
    const char *fault; /* Or NULL. While there is one, nothing is done. */
    bool has_sandboxes, is_kata;
    enum workload usual_workload;
    bool presets_mig;
    bool installs_driver, installs_vgpu_manager, uses_claims;
    struct upgrade_rules upgrades;
    struct driver_claim *claims; /* Oldest first; none unless they are used. */
    size_t claim_count;
};

/* Of the oldest ClusterPolicy, which is the one in force; NULL if there is none. */
const struct gpu_policy *gpu_policy_read(struct round *round);

/* Or NULL. */
const struct driver_claim *claim_named(const struct gpu_policy *policy, const char *name);

static inline bool claim_is_heeded(const struct gpu_policy *policy,
                                   const struct driver_claim *claim)
{
    return claim->workload == WORKLOAD_VGPU ? policy->has_sandboxes : policy->installs_driver;
}
