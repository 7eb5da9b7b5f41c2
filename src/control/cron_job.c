#include "control/cron_job.h"

#include <string.h>

#include "base/number.h"
#include "base/timestamp.h"
#include "control/job_phase.h"
#include "control/job_spec.h"

#define NAME_BYTES_MAX 52 /* A Job's name has 11 more. */
#define USUAL_SUCCESSES_KEPT 3
#define USUAL_FAILURES_KEPT 1
#define SCHEDULED_ANNOTATION "volcano.sh/cronjob-scheduled-timestamp"

static void read_schedule(struct decoder *decoder, const struct value *spec,
                          const struct control_settings *settings, struct cron_job *cron_job)
{
    const struct value *schedule = value_get(spec, "schedule");
    const char *text = text_or(peek_text(decoder, schedule), "");
    const char *zone = read_text(decoder, spec, "timeZone", NULL);
    struct err err;
    if (!schedule)
        decoder_fault(decoder, "spec.schedule is missing");
    else if (strstr(text, "TZ="))
        DECODER_REFUSE(decoder, schedule, "names a zone, which belongs in timeZone");
    else if (!cron_parse(text, &cron_job->schedule, &err))
        DECODER_REFUSE(decoder, schedule, "%s", err.text);
    if (zone && !settings->zone_exists(zone))
        DECODER_REFUSE(decoder, value_get(spec, "timeZone"),
                       "is not a time zone such as Europe/Berlin");
    cron_job->clock = (struct cron_clock){zone, settings->zone_offset_ms};
}

/* Every Job's name is as long as this one. */
static void check_template(struct decoder *decoder, const struct cached *identity,
                           const struct value *template)
{
    struct cached job = {.name = arena_printf(&decoder->arena, "%s-00000000", identity->name),
                         .uid = ""};
    if (strlen(identity->name) > NAME_BYTES_MAX)
        decoder_fault(decoder,
                      arena_printf(&decoder->arena, "metadata.name: %s is over %d characters",
                                   text_excerpt(identity->name).text, NAME_BYTES_MAX));
    job_decode(decoder, &job, NULL, read_object(decoder, template, "spec"), "");
}

struct cron_job cron_job_decode(struct decoder *decoder, const struct cached *identity,
                                const struct control_settings *settings)
{
    static const char *const policies[] = {[CONCURRENCY_ALLOW] = "Allow",
                                           [CONCURRENCY_FORBID] = "Forbid",
                                           [CONCURRENCY_REPLACE] = "Replace"};
    const struct value *spec = read_object(decoder, decoder->root, "spec");
    struct cron_job cron_job = {.template = read_object(decoder, spec, "jobTemplate")};
    read_schedule(decoder, spec, settings, &cron_job);
    if (!text_empty(value_get_text(spec, "concurrencyPolicy")))
        cron_job.concurrency = (enum concurrency)read_choice(decoder, spec, "concurrencyPolicy",
                                                             policies, COUNT_OF(policies));
    cron_job.deadline_ms =
        read_count_or(decoder, spec, "startingDeadlineSeconds", INT32_MAX) * SECOND_MS;
    cron_job.successes_kept =
        read_count_or(decoder, spec, "successfulJobsHistoryLimit", USUAL_SUCCESSES_KEPT);
    cron_job.failures_kept =
        read_count_or(decoder, spec, "failedJobsHistoryLimit", USUAL_FAILURES_KEPT);
    cron_job.suspended = read_bool(decoder, spec, "suspend");
    check_template(decoder, identity, cron_job.template);
    return cron_job;
}

/* One round's view. */
struct tour {
    struct round *round;
    struct cron_job spec;
    const struct cached *const *jobs;   /* Oldest first. */
    int64_t scheduled_ms, succeeded_ms; /* The last of each, or 0. */
};

static bool is_running(const struct cached *job)
{
    return !job->terminating && !job_is_final(job_phase_named(job->phase));
}

static void note_successes(struct tour *tour)
{
    for (const struct cached *const *job = tour->jobs; *job; job++) {
        if (job_phase_named((*job)->phase) != JOB_COMPLETED)
            continue;
        const struct value *state =
            value_get(value_get(round_read(tour->round, *job), "status"), "state");
        int64_t ended_ms = 0;
        timestamp_parse(text_or(value_get_text(state, "lastTransitionTime"), ""), &ended_ms);
        tour->succeeded_ms = max64(tour->succeeded_ms, ended_ms);
    }
}

static void prune_history(struct tour *tour)
{
    size_t count = 0;
    while (tour->jobs[count])
        count++;
    struct cron_job left = tour->spec;
    while (count--) {
        const struct cached *job = tour->jobs[count];
        enum job_phase phase = job_phase_named(job->phase);
        int64_t *room = phase == JOB_COMPLETED ? &left.successes_kept : &left.failures_kept;
        if (job_is_final(phase) && !job->terminating && --*room < 0)
            round_delete(tour->round, job, SAME_VERSION, "Background");
    }
}

static json_t *make_job(const struct tour *tour, const char *name, int64_t at_ms)
{
    const struct value *of_template = value_get(tour->spec.template, "metadata");
    json_t *job = owned_object(tour->round->subject, API_JOB, name);
    json_t *annotations =
        json_with(json_copy_object(value_get(of_template, "annotations")), SCHEDULED_ANNOTATION,
                  json_string(timestamp_seconds(at_ms).text));
    json_object_set_new(json_object_get(job, "metadata"), "labels",
                        json_copy_object(value_get(of_template, "labels")));
    json_object_set_new(json_object_get(job, "metadata"), "annotations", annotations);
    return json_with(job, "spec", json_copy_object(value_get(tour->spec.template, "spec")));
}

/* Returns false if it must wait for those that run. */
static bool make_way(struct tour *tour)
{
    for (const struct cached *const *job = tour->jobs;
         *job && tour->spec.concurrency != CONCURRENCY_ALLOW; job++) {
        if (!is_running(*job))
            continue;
        if (tour->spec.concurrency == CONCURRENCY_FORBID) {
            round_notice(tour->round, false, "JobAlreadyActive",
                         "the next Job waits for %s, as concurrencyPolicy is Forbid", (*job)->name);
            return false;
        }
        round_delete(tour->round, *job, SAME_OBJECT, "Background");
    }
    round_next_stage(tour->round);
    return true;
}

/* It follows from the time, so each Job is made once. */
static const char *job_name_at(struct round *round, int64_t at_ms)
{
    return arena_printf(&round->arena, "%s-%jd", round->subject->name,
                        (intmax_t)(at_ms / MINUTE_MS));
}

/* The time whose Job is still to be made, or 0. Of several that were missed, only the latest runs.
 * A time counts as scheduled from the round that finds its Job. */
static int64_t follow_schedule(struct tour *tour)
{
    struct round *round = tour->round;
    const struct cron_job *spec = &tour->spec;
    int64_t after_ms = tour->scheduled_ms ? tour->scheduled_ms : round->subject->created_ms;
    int64_t due_ms = cron_latest(&spec->schedule, spec->clock, after_ms, round->unix_ms);
    int64_t next_ms = cron_next(&spec->schedule, spec->clock, after_ms, round->unix_ms);
    if (next_ms)
        round_wake_at(round, next_ms);
    if (!due_ms || !round_get(round, API_JOB, round->subject->ns, job_name_at(round, due_ms)))
        return due_ms;
    tour->scheduled_ms = due_ms;
    return 0;
}

static void start_job(struct tour *tour, int64_t due_ms)
{
    struct round *round = tour->round;
    const char *name = job_name_at(round, due_ms);
    if (round->unix_ms - due_ms >= tour->spec.deadline_ms + SECOND_MS) {
        round_notice(round, true, "MissSchedule", "the Job of %s is past startingDeadlineSeconds",
                     timestamp_seconds(due_ms).text);
    } else if (make_way(tour)) {
        round_witness_subject(round);
        round_create(round, API_JOB, make_job(tour, name, due_ms), "FailedCreate");
        round_notice(round, false, "SuccessfulCreate", "created Job %s", name);
    }
}

static json_t *time_or_null(int64_t unix_ms)
{
    return unix_ms ? json_string(timestamp_seconds(unix_ms).text) : json_null();
}

static json_t *make_status(const struct tour *tour)
{
    json_t *status = json_pack("{s:o, s:o}", "lastScheduleTime", time_or_null(tour->scheduled_ms),
                               "lastSuccessfulTime", time_or_null(tour->succeeded_ms));
    for (const struct cached *const *job = tour->jobs; *job; job++) {
        if (is_running(*job))
            json_array_append_new(json_open_array(status, "active"),
                                  json_pack("{s:s, s:s, s:s, s:s, s:s}", "apiVersion",
                                            api_kinds[API_JOB].api_version, "kind",
                                            api_kinds[API_JOB].name, "namespace", (*job)->ns,
                                            "name", (*job)->name, "uid", (*job)->uid));
    }
    return status;
}

/* A Job may go only once the status has its times, or it would be made again. The new Job comes
 * last, so that its refusal holds up nothing else. */
static void take_tour(struct tour *tour, const struct value *status)
{
    note_successes(tour);
    int64_t due_ms = tour->spec.suspended ? 0 : follow_schedule(tour);
    if (round_set_status(tour->round, status, make_status(tour)))
        return;
    prune_history(tour);
    if (due_ms)
        start_job(tour, due_ms);
}

void cron_job_reconcile(struct round *round)
{
    const struct cached *subject = round->subject;
    struct decoder decoder = {.root = round_read(round, subject)};
    const struct value *status = value_get(decoder.root, "status");
    struct tour tour = {round, .spec = cron_job_decode(&decoder, subject, round->settings)};
    tour.scheduled_ms = read_time(&decoder, status, "lastScheduleTime", 0);
    tour.succeeded_ms = read_time(&decoder, status, "lastSuccessfulTime", 0);
    tour.jobs = round_find(round, API_JOB, BY_OWNER, subject->uid);
    if (decoder.fault)
        round_notice(round, true, "InvalidSpec", "%s", decoder.fault);
    else if (!subject->terminating)
        take_tour(&tour, status);
    decoder_free(&decoder);
}
