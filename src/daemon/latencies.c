#include "daemon/latencies.h"

#include "model/gang.h"

static void note_age(struct histogram *histogram, int64_t created_ms, int64_t unix_ms)
{
    histogram_add(histogram, created_ms < unix_ms ? unix_ms - created_ms : 0);
}

void latencies_note_step(struct latencies *latencies, const struct intent *intent, int64_t step_ms,
                         int64_t unix_ms)
{
    histogram_add(&latencies->decisions, step_ms);
    latencies->refusals += intent->kind == INTENT_NONE;
    if (intent->starts_gang && intent->pod->gang->spec)
        note_age(&latencies->gangs, intent->pod->gang->spec->created_ms, unix_ms);
    uint64_t victims = 0;
    for (; intent; intent = intent->next) {
        if (intent->kind == INTENT_BIND)
            note_age(&latencies->pods, intent->pod->created_ms, unix_ms);
        victims += intent->kind == INTENT_HOLD ? intent->victims.count : 0;
    }
    if (victims) {
        latencies->preemption_plans++;
        latencies->last_victims = victims;
    }
}

void latencies_write(const struct latencies *latencies, struct metrics *metrics)
{
    metrics_histogram(metrics, "volcano_e2e_scheduling_latency_milliseconds",
                      "One decision, for a pod or a gang.", NO_LABELS, &latencies->decisions);
    metrics_histogram(metrics, "volcano_action_scheduling_latency_milliseconds",
                      "The same, as allot has one action.", LABELS("action", "allocate"),
                      &latencies->decisions);
    metrics_histogram(metrics, "volcano_task_scheduling_latency_milliseconds",
                      "From a pod's creation to its placing.", LABELS("stage", "Assumed"),
                      &latencies->pods);
    metrics_histogram(metrics, "volcano_e2e_job_scheduling_latency_milliseconds",
                      "From a gang's creation to its placing.", NO_LABELS, &latencies->gangs);
    metrics_counter(metrics, "volcano_total_preemption_attempts", "Plans that led to evictions.");
    metrics_sample(metrics, NO_LABELS, (int64_t)latencies->preemption_plans);
    metrics_gauge(metrics, "volcano_pod_preemption_victims",
                  "How many pods the last of those evicted.");
    metrics_sample(metrics, NO_LABELS, (int64_t)latencies->last_victims);
}
