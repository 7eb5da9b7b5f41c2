#include "daemon/scheduler_metrics.h"

#include "dialect/kinds.h"
#include "sched/shares.h"
#include "view/hami_metrics.h"
#include "view/ledger_metrics.h"
#include "view/volcano_metrics.h"

static void write_pods(const struct sched *sched, struct metrics *metrics)
{
    size_t reserved = sched->ledger.reserved.count;
    size_t booked = 0;
    for (size_t slot = 0; slot < sched->ledger.nodes.count; slot++)
        booked += sched->ledger.nodes.items[slot]->pods.count;
    metrics_gauge(metrics, "allot_pods", "Our unbound pods, and every bound pod that is live.");
    metrics_sample(metrics, LABELS("state", "waiting"), (int64_t)backlog_standing(&sched->backlog));
    metrics_sample(metrics, LABELS("state", "reserved"), (int64_t)reserved);
    metrics_sample(metrics, LABELS("state", "bound"),
                   (int64_t)(booked - reserved - sched->ledger.held.count));
}

/* Two groups have a resource of this name. */
static const char *kind_label(enum kind kind)
{
    return kind == KIND_COSCHEDULING_GROUP ? "podgroups.scheduling.x-k8s.io" : kinds[kind].resource;
}

static void write_traffic(const struct scheduler *scheduler, struct metrics *metrics)
{
    static const char *const results[BIND_RESULT_COUNT] = {"ok", "conflict", "error"};
    metrics_counter(metrics, "allot_binds_total", "Bindings sent, by their answer.");
    for (enum bind_result result = 0; result < BIND_RESULT_COUNT; result++)
        metrics_sample(metrics, LABELS("result", results[result]),
                       (int64_t)scheduler->actions.binds[result]);
    metrics_counter(metrics, "allot_preemptions_total", "Pods deleted to make room.");
    metrics_sample(metrics, NO_LABELS, (int64_t)scheduler->actions.preemptions);
    metrics_counter(metrics, "allot_gang_releases_total",
                    "Gangs that were cut short and given up.");
    metrics_sample(metrics, NO_LABELS, (int64_t)scheduler->actions.releases);
    metrics_counter(metrics, "allot_lists_total", "Whole lists applied.");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        metrics_sample(metrics, LABELS("resource", kind_label(kind)),
                       (int64_t)scheduler->feeds[kind].watch.lists);
}

static void write_for_volcano(struct scheduler *scheduler, struct metrics *metrics)
{
    const uint64_t *binds = scheduler->actions.binds;
    metrics_counter(metrics, "volcano_schedule_attempts_total",
                    "Binds, and decisions that placed nothing.");
    metrics_sample(metrics, LABELS("result", "scheduled"), (int64_t)binds[BIND_OK]);
    metrics_sample(metrics, LABELS("result", "unschedulable"),
                   (int64_t)scheduler->latencies.refusals);
    metrics_sample(metrics, LABELS("result", "error"), (int64_t)binds[BIND_ERROR]);
    latencies_write(&scheduler->latencies, metrics);
    shares_refresh(&scheduler->sched.ledger.gangs);
    volcano_metrics(&scheduler->sched, metrics);
}

void scheduler_metrics(struct scheduler *scheduler, bool with_legacy_names, struct buf *out)
{
    struct metrics metrics = {.out = out};
    metrics_of_role(&metrics, scheduler_leads(scheduler), scheduler->writer.written);
    write_traffic(scheduler, &metrics);
    write_pods(&scheduler->sched, &metrics);
    ledger_metrics(&scheduler->sched.ledger, &metrics);
    if (!scheduler->options.sched.guests_only)
        write_for_volcano(scheduler, &metrics);
    const char *version = "allot-" ALLOT_VERSION;
    metrics_gauge(&metrics, "hami_build_info", "Always 1. The version is allot's.");
    metrics_sample(&metrics,
                   LABELS("version", version, "revision", "", "build_date", "", "go_version", "",
                          "compiler", "", "platform", "linux"),
                   1);
    hami_metrics(&scheduler->sched.ledger, HAMI_CURRENT, &metrics);
    if (with_legacy_names)
        hami_metrics(&scheduler->sched.ledger, HAMI_LEGACY, &metrics);
}
