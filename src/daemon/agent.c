#include "daemon/agent.h"

#include "base/log.h"
#include "base/number.h"
#include "daemon/events.h"
#include "dialect/receipts.h"
#include "node/features.h"
#include "node/inventory.h"

#define CONFIG_LABEL "nvidia.com/device-plugin.config"
#define ISOLATION_LABEL "cgpu.disable.isolation"

/* From the driver's first word. A restart that is over by then changes nothing on the node. */
#define FIRST_WORD_MS (3 * SECOND_MS)
#define STOP_MOST_MS (3 * SECOND_MS)
#define RECEIPT_RETRIES_MAX 5

static bool on_receipt_done(void *context, const struct write *write,
                            const struct http_response *response)
{
    (void)context;
    if (status_is_success(response->status) || api_object_moved_on(response))
        return false;
    bool again = api_failure_is_passing(response) && write->failures < RECEIPT_RETRIES_MAX;
    log_write(again ? LEVEL_DEBUG : LEVEL_WARN, "cannot mark a pod as served: %s",
              api_failure(response).text);
    return again;
}

static void send_receipt(struct agent *agent, const struct tenant *tenant, bool is_served)
{
    json_t *annotations = receipt_annotations(tenant->pod, is_served);
    if (!annotations)
        return;
    char *body =
        json_to_text_new(json_pack("{s:{s:o, s:o}}", "metadata", "uid", json_printable(tenant->uid),
                                   "annotations", annotations));
    char *path = api_path((struct api_target){"v1", "pods", tenant->ns, .name = tenant->name});
    writer_add(&agent->writer,
               (struct write){URGENCY_STATUS, "PATCH", CONTENT_MERGE_PATCH, path, body,
                              mem_strdup(tenant->uid), .on_done = on_receipt_done});
}

static void report_refusal(struct agent *agent, const struct tenant *tenant, const char *refusal)
{
    struct reference about =
        tenant ? (struct reference){"v1", "Pod", tenant->ns, tenant->name, tenant->uid, ""}
               : own_node_reference(&agent->node);
    log_warn("%s", refusal);
    events_add(&agent->writer,
               &(struct event){about, true, "CardsRefused", refusal, AGENT_REPORTER});
    if (tenant && tenant->is_refused)
        send_receipt(agent, tenant, false);
}

static void on_outcome(void *context, const struct tenant *tenant, const char *refusal,
                       int64_t taken_ms)
{
    struct agent *agent = context;
    histogram_add(&agent->allocate_times, taken_ms);
    *(refusal ? &agent->refusals : &agent->grants) += 1;
    if (refusal)
        report_refusal(agent, tenant, refusal);
    else if (tenant && tenant->asks[tenant->ask_count - 1].is_served)
        send_receipt(agent, tenant, true);
}

bool agent_init(struct agent *agent, struct loop *loop, struct platform *platform,
                const struct agent_options *options, struct err *err)
{
    *agent = (struct agent){.options = *options};
    struct site_options *site = &agent->options.site;
    site->on_outcome = on_outcome;
    site->context = agent;
    writer_init(&agent->writer, platform);
    agent->writer.open_until_ms = NEVER;
    own_node_init(&agent->node, &agent->writer, site->sources.node_name, site->watch_timeout_s);
    agent->node.time_label = FEATURES_TIME_LABEL;
    return site_init(&agent->site, loop, platform, site, err);
}

void agent_free(struct agent *agent)
{
    site_free(&agent->site);
    writer_free(&agent->writer);
    own_node_free(&agent->node);
    bulletin_free(&agent->bulletin);
    free(agent->fatal);
}

bool agent_is_serving(const struct agent *agent)
{
    return site_is_connected(&agent->site) && !site_trouble(&agent->site) &&
           !agent->stop_deadline_ms;
}

/* With no driver to ask, the labels stay as they are. */
static json_t *wanted_labels(const struct agent *agent)
{
    if (!agent->options.sets_labels || !agent->site.catalog.machine)
        return NULL;
    json_t *labels = features_of(&agent->site.catalog);
    const char *key;
    json_t *value;
    json_object_foreach (own_node_labels(&agent->node), key, value) {
        if (features_include(key) && !json_object_get(labels, key))
            json_object_set_new(labels, key, json_null());
    }
    return labels;
}

static struct publication publication_of(const struct agent *agent)
{
    const struct catalog *catalog = &agent->site.catalog;
    return (struct publication){
        inventory_annotations(catalog, agent->options.site.dialect, agent_is_serving(agent)),
        wanted_labels(agent),
        inventory_capacity(catalog, own_node_capacity(&agent->node)),
    };
}

static uint64_t grounds_of(const struct agent *agent)
{
    const struct site *site = &agent->site;
    return text_hash(site->settings.digest + driver_changes(site->driver),
                     agent_is_serving(agent) ? "open" : "closed");
}

/* A driver may take long to start, and meanwhile the kubelet's count keeps pods away. */
static int64_t publish(struct agent *agent)
{
    const struct site *site = &agent->site;
    int64_t now_ms = platform_now_ms(agent->writer.platform);
    if (!site->catalog.machine && !driver_trouble(site->driver))
        return NEVER;
    if (!agent->first_word_ms)
        agent->first_word_ms = now_ms + FIRST_WORD_MS;
    agent->has_served |= agent_is_serving(agent);
    if (!agent->has_served && now_ms < agent->first_word_ms)
        return agent->first_word_ms;
    if (agent->node.has_news)
        agent->published = 0;
    agent->node.has_news = false;
    uint64_t grounds = grounds_of(agent);
    if (grounds != agent->published && own_node_may_write(&agent->node))
        agent->published = own_node_publish(&agent->node, publication_of(agent)) ? grounds : 0;
    return NEVER;
}

void agent_stop(struct agent *agent)
{
    if (!agent->stop_deadline_ms)
        agent->stop_deadline_ms = platform_now_ms(agent->writer.platform) + STOP_MOST_MS;
}

static bool expects_pods(const struct site *site)
{
    bool expects = site->allocator.inquiries.count > 0;
    MAP_FOR_EACH (entry, &site->tenants.by_key) {
        const struct tenant *tenant = entry->value;
        expects |= tenant->ask_count && !tenant->is_admitted && !tenant->is_finished &&
                   !tenant->is_refused && !tenant->asks[tenant->ask_count - 1].is_served;
    }
    return expects && site_is_connected(site);
}

static int64_t wind_down(struct agent *agent)
{
    bool is_busy = (agent->has_served && agent->published != grounds_of(agent)) ||
                   expects_pods(&agent->site) || writer_in_flight(&agent->writer);
    agent->has_stopped =
        !is_busy || platform_now_ms(agent->writer.platform) >= agent->stop_deadline_ms;
    return agent->stop_deadline_ms;
}

/* Later the same fault only withdraws the offer, as running pods have their meters to be read. */
static void check_start(struct agent *agent)
{
    const struct catalog *catalog = &agent->site.catalog;
    if (catalog->fault && !catalog->is_mig_uneven && !agent->has_served && !agent->fatal) {
        agent->fatal = mem_strdup(catalog->fault);
        agent->has_stopped = true;
    }
}

int64_t agent_tick(struct agent *agent)
{
    struct own_node *node = &agent->node;
    if (node->shown)
        site_take_labels(&agent->site, own_node_label(node, CONFIG_LABEL),
                         text_equal(own_node_label(node, ISOLATION_LABEL), "true"));
    int64_t deadline_ms = site_tick(&agent->site);
    check_start(agent);
    if (agent->fatal)
        return 0;
    bulletin_update(&agent->bulletin, &agent->site, node);
    deadline_ms = min64(deadline_ms, publish(agent));
    deadline_ms = min64(deadline_ms, own_node_tick(node));
    deadline_ms = min64(deadline_ms, writer_tick(&agent->writer));
    return agent->stop_deadline_ms ? min64(deadline_ms, wind_down(agent)) : deadline_ms;
}
