#include "daemon/charters.h"

#include "base/log.h"
#include "control/command.h"
#include "control/cron_job.h"
#include "control/job.h"
#include "control/job_flow.h"
#include "control/queue.h"
#include "operator/cluster_policy.h"
#include "operator/node.h"
#include "operator/turns.h"
#include "view/job_metrics.h"
#include "view/operator_metrics.h"

/* Without its pods, every Job would seem to have lost them. */
static const struct mirrored_kind job_kinds[] = {
    {.kind = API_POD},
    {API_JOB, .optional = true},
    {API_CRON_JOB, .optional = true},
    {API_JOB_FLOW, .optional = true},
    {API_JOB_TEMPLATE, .optional = true},
    {API_COMMAND, .optional = true},
    {API_QUEUE, .optional = true},
    {API_POD_GROUP, .optional = true},
    {API_CLAIM, .optional = true},
    {API_PRIORITY_CLASS, .optional = true},
};

static const struct office job_offices[] = {
    {API_JOB, job_reconcile},
    {API_CRON_JOB, cron_job_reconcile},
    {API_JOB_FLOW, job_flow_reconcile},
    {API_JOB_TEMPLATE, job_template_reconcile},
    {API_COMMAND, command_reconcile},
    {API_QUEUE, queue_reconcile},
    {0},
};

static void log_jobs(const struct cache *cache)
{
    log_info("loaded %zu Jobs and %zu of their pods", cache->objects[API_JOB].count,
             cache->objects[API_POD].count);
}

static void write_job_metrics(const struct engine *engine, struct metrics *metrics)
{
    job_metrics(&engine->options.mirror->cache, metrics);
}

const struct charter job_charter = {
    .reporter = "allot-controller",
    .activity = "running Jobs",
    .kinds = job_kinds,
    .kind_count = COUNT_OF(job_kinds),
    .offices = job_offices,
    .log_loaded = log_jobs,
    .write_metrics = write_job_metrics,
};

static const struct mirrored_kind operator_kinds[] = {
    {API_CLUSTER_POLICY, .optional = true},
    {API_NVIDIA_DRIVER, .optional = true},
    {.kind = API_NODE},
    {.kind = API_RESIDENT},
    {.kind = API_NAMESPACE},
    {.kind = API_CLUSTER_ROLE},
    {.kind = API_CLUSTER_ROLE_BINDING},
    {.kind = API_RUNTIME_CLASS},
    {API_DAEMON_SET, .is_local = true},
    {API_REVISION, .is_local = true},
    {API_SERVICE_ACCOUNT, .is_local = true},
    {API_ROLE, .is_local = true},
    {API_ROLE_BINDING, .is_local = true},
    {API_CONFIG_MAP, .is_local = true},
    {API_SERVICE, .is_local = true},
    {API_SERVICE_MONITOR, .optional = true, .is_local = true},
};

static const struct office operator_offices[] = {
    {API_CLUSTER_POLICY, cluster_policy_reconcile},
    {API_CLUSTER_POLICY, turns_reconcile},
    {API_NVIDIA_DRIVER, nvidia_driver_reconcile},
    {API_NODE, node_reconcile},
    {0},
};

static void log_nodes(const struct cache *cache)
{
    log_info("loaded %zu nodes and %zu ClusterPolicies", cache->objects[API_NODE].count,
             cache->objects[API_CLUSTER_POLICY].count);
}

static void write_operator_metrics(const struct engine *engine, struct metrics *metrics)
{
    struct platform *platform = engine->options.writer->platform;
    struct round round = {&engine->options.mirror->cache, engine->options.settings,
                          .unix_ms = platform->unix_ms(platform)};
    operator_metrics(&round, engine->rounds, engine->refusals, metrics);
    round_free(&round);
}

const struct charter operator_charter = {
    .reporter = FIELD_MANAGER,
    .activity = "tending GPU nodes",
    .kinds = operator_kinds,
    .kind_count = COUNT_OF(operator_kinds),
    .offices = operator_offices,
    .log_loaded = log_nodes,
    .write_metrics = write_operator_metrics,
};
