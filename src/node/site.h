/* The agent's work on the node itself: all that does not write to the API server. */
#pragma once

#include "node/allocator.h"
#include "node/meters.h"
#include "node/plugin.h"

/* Its pointers must outlive the site. */
struct site_options {
    const struct dialect *dialect;
    struct service service;
    struct setting_sources sources;
    struct driver_options driver;
    const char *plugin_folder, *pod_resources_socket;
    const char *store_root, *limiter; /* The second is NULL if limits are not enforced. */
    const char *cdi_kind;
    int64_t allocate_timeout_ms, watch_timeout_s;
    outcome_callback *on_outcome;
    void *context;
};

/* Must not move once it is initialised. */
struct site {
    struct site_options options;
    struct loop *loop;
    struct settings settings;
    char *config_key;     /* The node's choice among the files, or NULL. */
    char *config_trouble; /* Why the last good settings are still in force, or NULL. */
    struct store store;
    struct driver *driver;
    struct catalog catalog; /* Made anew at each turn. */

    char *pod_selector, *checkpoint_path;
    struct watch pods;
    struct tenants tenants;
    struct roll roll;
    VEC(struct plugin *) plugins;
    struct outfitter outfitter;
    struct allocator allocator;
    struct carver carver;
    struct meters meters;

    bool is_configured; /* The node's labels are known. */
    bool store_is_broken;
    struct err store_failure;
    int64_t chores_due_ms, connected_ms;
};

bool site_init(struct site *site, struct loop *loop, struct platform *platform,
               const struct site_options *options, struct err *err); /* Free it either way. */
void site_free(struct site *site);

/* Nothing is offered before this is first called. */
void site_take_labels(struct site *site, const char *config_key, bool lifts_unit_limits);

int64_t site_tick(struct site *site);

bool site_is_loaded(const struct site *site);
bool site_is_connected(const struct site *site); /* The kubelet has every offer. */

/* Why a pod that came now would be refused whatever its grant, or NULL. */
const char *site_trouble(const struct site *site);
