#include "view/job_metrics.h"

#include <string.h>

#include "base/document.h"
#include "control/job_phase.h"
#include "model/queue.h"

static void write_jobs_in(const struct cache *cache, enum job_phase phase, struct metrics *metrics)
{
    struct document document = {0};
    MAP_FOR_EACH (entry, &cache->objects[API_JOB]) {
        const struct cached *job = entry->value;
        struct err err;
        if (job_phase_named(job->phase) != phase)
            continue;
        const struct value *root = document_parse(&document, job->json, strlen(job->json), &err);
        metrics_sample(
            metrics,
            LABELS("job_name", job->key, "queue_name",
                   text_or(value_get_text(value_get(root, "spec"), "queue"), DEFAULT_QUEUE)),
            1);
    }
    document_free(&document);
}

void job_metrics(const struct cache *cache, struct metrics *metrics)
{
    int64_t counts[JOB_PHASE_COUNT] = {0};
    MAP_FOR_EACH (entry, &cache->objects[API_JOB]) {
        enum job_phase phase = job_phase_named(((const struct cached *)entry->value)->phase);
        counts[phase == JOB_NEW ? JOB_PENDING : phase]++;
    }
    metrics_gauge(metrics, "allot_jobs", "Volcano Jobs, by phase.");
    for (enum job_phase phase = JOB_PENDING; phase < JOB_PHASE_COUNT; phase++)
        metrics_sample(metrics, LABELS("phase", job_phase_names[phase]), counts[phase]);
    metrics_counter(metrics, "volcano_job_completed_phase_count",
                    "1 for each Job that has completed.");
    write_jobs_in(cache, JOB_COMPLETED, metrics);
    metrics_counter(metrics, "volcano_job_failed_phase_count", "1 for each Job that has failed.");
    write_jobs_in(cache, JOB_FAILED, metrics);
}
