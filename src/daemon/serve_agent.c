#include "daemon/serve_agent.h"

#include "node/card_metrics.h"
#include "node/container_metrics.h"

static bool is_ready(void *context)
{
    return site_is_loaded(&((struct agent *)context)->site);
}

static void write_metrics(void *context, struct buf *out)
{
    const struct agent *agent = context;
    struct metrics metrics = {.out = out};
    metrics_of_role(&metrics, true, agent->writer.written);
    metrics_gauge(&metrics, "allot_agent_serving", "1 while the kubelet can get cards from it.");
    metrics_sample(&metrics, NO_LABELS, agent_is_serving(agent));
    metrics_counter(&metrics, "allot_agent_allocations_total", "The kubelet's calls of Allocate.");
    metrics_sample(&metrics, LABELS("result", "ok"), (int64_t)agent->grants);
    metrics_sample(&metrics, LABELS("result", "refused"), (int64_t)agent->refusals);
    metrics_histogram(&metrics, "allot_agent_allocate_milliseconds", "How long each took.",
                      NO_LABELS, &agent->allocate_times);
    card_metrics(&agent->site, agent->options.has_legacy_metrics, &metrics);
    container_metrics(&agent->site, agent->options.has_legacy_metrics, &metrics);
}

static int64_t tick(void *context)
{
    return agent_tick(context);
}

static void stop(void *context)
{
    agent_stop(context);
}

static bool has_stopped(void *context)
{
    return ((struct agent *)context)->has_stopped;
}

static bool serve(struct process *process, const struct agent_options *options, struct err *err)
{
    struct agent agent;
    const struct role role = {
        {is_ready, write_metrics, .context = &agent}, tick, stop, .has_stopped = has_stopped};
    bool ok = agent_init(&agent, &process->loop, &process->connection.platform, options, err) &&
              process_run(process, &role, "serving cards", err) &&
              (!agent.fatal || err_set(err, "%s", agent.fatal));
    agent_free(&agent);
    return ok;
}

bool serve_agent(const struct process_options *process_options, const struct agent_options *options,
                 struct err *err)
{
    struct process process;
    bool ok = process_init(&process, process_options, err) && serve(&process, options, err);
    process_free(&process);
    return ok;
}
