#include "control/flow_status.h"

#include <string.h>

#include "base/timestamp.h"

static const char *const list_keys[JOB_PHASE_COUNT] = {
    [JOB_PENDING] = "pendingJobs",       [JOB_RUNNING] = "runningJobs",
    [JOB_FAILED] = "failedJobs",         [JOB_COMPLETED] = "completedJobs",
    [JOB_TERMINATED] = "terminatedJobs", [JOB_NEW] = "unKnowJobs",
    [JOB_RESTARTING] = "unKnowJobs",     [JOB_ABORTING] = "unKnowJobs",
    [JOB_ABORTED] = "unKnowJobs",
};

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool flow_status_knows(const json_t *status, const char *job_name)
{
    return json_object_get(json_object_get(status, "conditions"), job_name) != NULL;
}

enum job_phase flow_status_phase(const json_t *status, const char *job_name)
{
    return job_phase_named(
        text_in(json_object_get(json_object_get(status, "conditions"), job_name), "phase"));
}

static json_t *open_entry(json_t *status, const char *name)
{
    json_t *entries = json_open_array(status, "jobStatusList");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (text_equal(text_in(json_array_get(entries, i), "name"), name))
            return json_array_get(entries, i);
    }
    json_t *entry = json_pack("{s:s}", "name", name);
    json_array_append_new(entries, entry);
    return entry;
}

static void extend_history(json_t *entry, const char *phase, int64_t unix_ms)
{
    json_t *history = json_open_array(entry, "runningHistories");
    json_t *last = json_array_get(history, json_array_size(history) - 1);
    struct timestamp now = timestamp_seconds(unix_ms);
    if (text_equal(text_in(last, "state"), phase))
        return;
    if (last)
        json_object_set_new(last, "endTimestamp", json_string(now.text));
    json_array_append_new(history,
                          json_pack("{s:s, s:s}", "startTimestamp", now.text, "state", phase));
}

static json_t *copy_of(const struct value *parent, const char *key)
{
    return value_get(parent, key) ? json_from_value(value_get(parent, key)) : NULL;
}

static void note_job(struct round *round, const struct cached *job, json_t *status)
{
    const struct value *of_job = value_get(round_read(round, job), "status");
    struct timestamp created = timestamp_seconds(job->created_ms);
    json_t *condition =
        json_pack("{s:s*, s:s, s:o*, s:o*}", "phase", text_or(job->phase, NULL), "createTime",
                  created.text, "runningDuration", copy_of(of_job, "runningDuration"),
                  "taskStatusCount", copy_of(of_job, "taskStatusCount"));
    json_object_set_new(json_open_object(status, "conditions"), job->name, condition);
    if (!*job->phase)
        return;
    json_t *entry = open_entry(status, job->name);
    json_with(entry, "state", json_string(job->phase));
    json_with(entry, "startTimestamp", json_string(created.text));
    json_with(entry, "restartCount", copy_of(of_job, "retryCount"));
    if (job_is_final(job_phase_named(job->phase)))
        json_with(entry, "endTimestamp", copy_of(value_get(of_job, "state"), "lastTransitionTime"));
    extend_history(entry, job->phase, round->unix_ms);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* One that was deleted before its end is forgotten, and so is made again. */
static void list_by_phase(struct round *round, json_t *status)
{
    json_t *conditions = json_object_get(status, "conditions");
    VEC(const char *) names = {0};
    for (void *at = json_object_iter(conditions); at; at = json_object_iter_next(conditions, at))
        VEC_PUSH(&names, arena_strdup(&round->arena, json_object_iter_key(at)));
    VEC_SORT(&names, compare_names);
    for (size_t i = 0; i < names.count; i++) {
        enum job_phase phase = flow_status_phase(status, names.items[i]);
        if (!job_is_final(phase) && !round_get(round, API_JOB, round->subject->ns, names.items[i]))
            json_object_del(conditions, names.items[i]);
        else if (list_keys[phase])
            json_array_append_new(json_open_array(status, list_keys[phase]),
                                  json_string(names.items[i]));
    }
    VEC_FREE(&names);
}

json_t *flow_status_make(struct round *round, const struct value *old_status,
                         const struct cached *const *jobs)
{
    json_t *status = json_copy_object(old_status);
    for (enum job_phase phase = 0; phase < JOB_PHASE_COUNT; phase++) {
        if (list_keys[phase])
            json_object_del(status, list_keys[phase]);
    }
    for (; *jobs; jobs++)
        note_job(round, *jobs, status);
    list_by_phase(round, status);
    return status;
}
