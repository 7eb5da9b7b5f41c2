#include "node/site.h"

#include "base/log.h"
#include "base/number.h"

#define CHORES_PAUSE_MS (2 * SECOND_MS)
#define ROLL_GRACE_MS (5 * SECOND_MS)
#define FIRST_ROLL_FAILURES_MAX 8
#define WATCH_FAILURES_MAX 6

static void on_begin_list(void *context)
{
    tenants_begin_list(context);
}

static void on_end_list(void *context)
{
    tenants_end_list(context);
}

static void on_put(void *context, const struct value *pod)
{
    tenants_put(context, pod);
}

static void on_remove(void *context, const struct value *pod)
{
    tenants_remove(context, pod);
}

static void follow_pods(struct site *site, struct platform *platform)
{
    site->tenants = (struct tenants){site->options.dialect, .store = &site->store};
    site->pod_selector = text_printf("spec.nodeName=%s", site->options.sources.node_name);
    const struct watch_options watching = {
        .target = {"v1", .resource = "pods"},
        .field_selector = site->pod_selector,
        .lane = LANE_WATCH,
        .timeout_s = site->options.watch_timeout_s,
        .sink = {on_begin_list, on_end_list, on_put, on_remove, &site->tenants},
    };
    watch_init(&site->pods, platform, &watching);
}

/* The settings in force stay unless there are good new ones. */
static bool load_settings(struct site *site, struct err *err)
{
    struct settings settings;
    struct buf moot = {0};
    bool ok = settings_load(&settings, &site->options.sources, site->config_key, &moot, err);
    bool is_first = !site->settings.ways;
    if (ok && (is_first || settings.digest != site->settings.digest)) {
        if (!is_first)
            log_info("the configuration has changed");
        if (moot.length)
            log_warn("accepted, but with no effect: %s", moot.bytes);
        settings_free(&site->settings);
        site->settings = settings;
    } else {
        settings_free(&settings);
    }
    buf_free(&moot);
    return ok;
}

static void reload_settings(struct site *site)
{
    struct err err;
    mem_replace(&site->config_trouble, load_settings(site, &err) ? NULL : err.text);
}

bool site_init(struct site *site, struct loop *loop, struct platform *platform,
               const struct site_options *options, struct err *err)
{
    *site = (struct site){*options, .loop = loop};
    follow_pods(site, platform);
    site->checkpoint_path = text_printf("%s/kubelet_internal_checkpoint", options->plugin_folder);
    site->roll = (struct roll){loop, options->pod_resources_socket,
                               .checkpoint_path = site->checkpoint_path};
    site->outfitter = (struct outfitter){&site->store, .cdi_kind = options->cdi_kind};
    allocator_init(&site->allocator,
                   &(struct allocator_options){&site->catalog, &site->outfitter, &site->tenants,
                                               &site->pods, &site->roll, &site->carver,
                                               options->allocate_timeout_ms, options->on_outcome,
                                               options->context});
    if (!load_settings(site, err) ||
        !store_open(&site->store, options->store_root, options->limiter, err))
        return false;
    site->carver.driver = site->driver = driver_open(loop, &site->options.driver);
    catalog_make(&site->catalog, &site->options.service, &site->settings, NULL);
    return true;
}

void site_free(struct site *site)
{
    allocator_free(&site->allocator);
    for (size_t i = 0; i < site->plugins.count; i++)
        plugin_close(site->plugins.items[i]);
    VEC_FREE(&site->plugins);
    roll_free(&site->roll);
    watch_free(&site->pods);
    tenants_free(&site->tenants);
    catalog_free(&site->catalog);
    if (site->driver)
        driver_close(site->driver);
    store_close(&site->store);
    settings_free(&site->settings);
    free(site->config_key);
    free(site->config_trouble);
    free(site->pod_selector);
    free(site->checkpoint_path);
}

void site_take_labels(struct site *site, const char *config_key, bool lifts_unit_limits)
{
    if (!text_equal(config_key, site->config_key))
        site->chores_due_ms = 0;
    mem_replace(&site->config_key, config_key);
    site->outfitter.lifts_unit_limits = lifts_unit_limits;
    site->is_configured = true;
}

bool site_is_loaded(const struct site *site)
{
    return site->is_configured && site->pods.lists && site->catalog.machine;
}

bool site_is_connected(const struct site *site)
{
    bool is_connected = site->plugins.count > 0;
    for (size_t i = 0; i < site->plugins.count; i++)
        is_connected &= plugin_is_connected(site->plugins.items[i]);
    return is_connected;
}

/* A kubelet that has just started gets a moment to bring up its other service. */
static const char *grant_trouble(const struct site *site)
{
    int64_t failing_since_ms = site->roll.failing_since_ms;
    if (failing_since_ms && site->connected_ms &&
        loop_now_ms() > max64(failing_since_ms, site->connected_ms) + ROLL_GRACE_MS)
        return site->roll.failure.text;
    if (!site->roll.pods && site->roll.failures > FIRST_ROLL_FAILURES_MAX)
        return site->roll.failure.text;
    if (site->pods.failures > WATCH_FAILURES_MAX)
        return "the node's pods cannot be read from the API server";
    return site->store_is_broken ? site->store_failure.text : NULL;
}

const char *site_trouble(const struct site *site)
{
    if (driver_trouble(site->driver))
        return driver_trouble(site->driver);
    if (site->catalog.fault)
        return site->catalog.fault;
    return site->catalog.cards.count ? grant_trouble(site) : NULL;
}

static bool has_plugin(const struct site *site, const char *resource)
{
    for (size_t i = 0; i < site->plugins.count; i++) {
        if (text_equal(site->plugins.items[i]->resource, resource))
            return true;
    }
    return false;
}

static void match_plugins_to_offers(struct site *site)
{
    for (size_t i = site->plugins.count; i-- > 0;) {
        if (catalog_offer(&site->catalog, site->plugins.items[i]->resource))
            continue;
        plugin_close(site->plugins.items[i]);
        VEC_REMOVE(&site->plugins, i);
    }
    for (size_t i = 0; i < site->catalog.offers.count; i++) {
        const char *resource = site->catalog.offers.items[i].resource;
        if (!has_plugin(site, resource))
            VEC_PUSH(&site->plugins,
                     plugin_open(site->loop, site->options.plugin_folder, resource));
    }
}

/* No grant can be served without the roll, so none is invited before the first has come. */
static int64_t serve_offer(struct site *site, struct plugin *plugin)
{
    const struct offer *offer = catalog_offer(&site->catalog, plugin->resource);
    bool needs_roll = offer->kind != OFFER_PICKS;
    if (needs_roll && !site->roll.pods)
        return NEVER;
    for (struct grpc_call *call; (call = plugin_take(plugin, offer));)
        allocator_take(&site->allocator, plugin->resource, call);
    return plugin_tick(plugin, offer, !needs_roll || !grant_trouble(site));
}

static int64_t serve_kubelet(struct site *site)
{
    int64_t deadline_ms = NEVER;
    match_plugins_to_offers(site);
    roll_tick(&site->roll);
    for (size_t i = 0; i < site->plugins.count; i++)
        deadline_ms = min64(deadline_ms, serve_offer(site, site->plugins.items[i]));
    if (!site_is_connected(site))
        site->connected_ms = 0;
    else if (!site->connected_ms)
        site->connected_ms = loop_now_ms();
    deadline_ms = min64(deadline_ms, allocator_tick(&site->allocator));
    return min64(deadline_ms, roll_tick(&site->roll));
}

/* What cannot be removed now is tried again when the next pod leaves. */
static int64_t clean_up(struct site *site)
{
    if (!site->tenants.has_leavers)
        return NEVER;
    enum sweep_result result = store_sweep(&site->store, tenants_has_live, &site->tenants);
    if (result == SWEEP_STUCK)
        log_warn("cannot remove all that departed pods have left in %s/pods", site->store.root);
    site->tenants.has_leavers = result == SWEEP_UNFINISHED;
    return site->tenants.has_leavers ? loop_now_ms() + LIMITER_NEIGHBOURS_PERIOD_MS : NEVER;
}

static int64_t do_chores(struct site *site)
{
    if (loop_now_ms() >= site->chores_due_ms) {
        site->chores_due_ms = loop_now_ms() + CHORES_PAUSE_MS;
        reload_settings(site);
        site->store_is_broken = !store_is_writable(&site->store, &site->store_failure);
    }
    return site->chores_due_ms;
}

int64_t site_tick(struct site *site)
{
    int64_t deadline_ms = min64(driver_tick(site->driver), do_chores(site));
    catalog_free(&site->catalog);
    catalog_make(&site->catalog, &site->options.service, &site->settings,
                 site->is_configured ? driver_machine(site->driver) : NULL);
    if (site_is_loaded(site))
        deadline_ms = min64(deadline_ms, serve_kubelet(site));
    if (site->pods.loaded) {
        deadline_ms =
            min64(deadline_ms, carver_tick(&site->carver, &site->catalog, &site->tenants));
        deadline_ms = min64(deadline_ms, clean_up(site));
    }
    deadline_ms = min64(deadline_ms, meters_tick(&site->meters, &site->tenants));
    return min64(deadline_ms, watch_tick(&site->pods));
}
