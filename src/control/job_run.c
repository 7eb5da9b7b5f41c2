#include "control/job_run.h"

#include <string.h>

#include "base/duration.h"
#include "base/number.h"
#include "base/timestamp.h"
#include "control/job_group.h"

#define CONTROLLED "controlledResources"

const char *job_run_controlled(const struct job_run *run, const char *key)
{
    return value_get_text(value_get(run->old_status, CONTROLLED), key);
}

/* By the pod's name, which its owner cannot change as it can a label. Returns false if
 * it has none. */
static bool find_slot(const struct job *job, const char *pod_name, struct arena *arena,
                      size_t *slot)
{
    const char *job_name = job->identity->name;
    const char *dash = strrchr(pod_name, '-');
    const char *task_name = pod_name + strlen(job_name) + 1;
    int64_t index;
    if (!text_starts_with(pod_name, job_name) || !dash || dash < task_name ||
        !text_to_int(dash + 1, &index))
        return false;
    const struct task *task =
        job_task_named(job, arena_printf(arena, "%.*s", (int)(dash - task_name), task_name));
    if (!task || index >= task->replicas ||
        !text_equal(pod_name, job_pod_name(job, task, index, arena)))
        return false;
    *slot = slot_of(task, index);
    return true;
}

static void find_pods(struct job_run *run)
{
    struct round *round = run->round;
    struct arena scratch = {0};
    run->pods = arena_alloc(&round->arena, run->job.slot_count, sizeof *run->pods);
    run->gone_pods = arena_alloc(&round->arena, run->job.slot_count, sizeof *run->gone_pods);
    for (const struct cached *const *pod =
             round_find(round, API_POD, BY_OWNER, round->subject->uid);
         *pod; pod++) {
        size_t slot;
        if (find_slot(&run->job, (*pod)->name, &scratch, &slot))
            ((*pod)->is_gone ? run->gone_pods : run->pods)[slot] = *pod;
        else if ((*pod)->is_gone)
            VEC_PUSH(&round->forgotten, *pod);
        else
            VEC_PUSH(&run->surplus, *pod);
    }
    arena_free(&scratch);
}

/* Old versions of Volcano named the group after the Job alone. */
static const struct cached *find_group(struct round *round, const struct job *job)
{
    const char *name = job_group_name(job, &round->arena);
    const struct cached *found = NULL;
    for (const struct cached *const *group =
             round_find(round, API_POD_GROUP, BY_OWNER, round->subject->uid);
         *group; group++) {
        if (text_equal((*group)->name, name) ||
            (!found && text_equal((*group)->name, job->identity->name)))
            found = *group;
    }
    return found;
}

void job_run_begin(struct job_run *run, struct round *round, struct decoder *decoder)
{
    const struct value *root = decoder->root;
    *run = (struct job_run){round, .old_status = value_get(root, "status")};
    run->job = job_decode(decoder, round->subject, value_get(root, "metadata"),
                          value_get(root, "spec"), round->settings->scheduler_name);
    run->fault = decoder->fault;
    const struct value *state = value_get(run->old_status, "state");
    run->phase = run->old_phase = job_phase_named(round->subject->phase);
    run->reason = read_text(decoder, state, "reason", NULL);
    run->message = read_text(decoder, state, "message", NULL);
    run->retries = read_int_between(decoder, run->old_status, "retryCount", 0, INT32_MAX);
    run->version = read_int_between(decoder, run->old_status, "version", 0, INT32_MAX);
    run->is_adopted = !job_memory_parse(&run->memory, &run->job,
                                        job_run_controlled(run, MEMORY_KEY), &round->arena);
    find_pods(run);
    run->group = find_group(round, &run->job);
}

void job_run_end(struct job_run *run)
{
    job_memory_free(&run->memory);
    VEC_FREE(&run->surplus);
}

const struct cached *job_run_live_pod(const struct job_run *run, size_t slot)
{
    const struct cached *pod = run->pods[slot];
    return run->memory.slots[slot] == SLOT_LIVE && pod && !pod->terminating ? pod : NULL;
}

/* An end that has not been acted on yet must not count, or it could end the Job past its policy. */
static void count_slot(const struct job_run *run, size_t slot, struct pod_counts *counts)
{
    const struct cached *live = job_run_live_pod(run, slot);
    if (run->memory.slots[slot] == SLOT_SUCCEEDED)
        counts->in_phase[POD_PHASE_SUCCEEDED]++;
    else if (run->memory.slots[slot] == SLOT_FAILED)
        counts->in_phase[POD_PHASE_FAILED]++;
    else if (live)
        counts->in_phase[live->pod->ended_by_itself ? POD_PHASE_RUNNING : live->pod->phase]++;
    else if (run->pods[slot])
        counts->terminating++;
}

struct pod_counts job_run_count(const struct job_run *run, const struct task *task)
{
    struct pod_counts counts = {.terminating = task ? 0 : (int64_t)run->surplus.count};
    size_t end = task ? slot_of(task, task->replicas) : run->job.slot_count;
    for (size_t slot = task ? task->first_slot : 0; slot < end; slot++)
        count_slot(run, slot, &counts);
    return counts;
}

static void set_counts(const struct job_run *run, json_t *status)
{
    static const char *const keys[POD_PHASE_COUNT] = {
        [POD_PHASE_PENDING] = "pending",     [POD_PHASE_RUNNING] = "running",
        [POD_PHASE_SUCCEEDED] = "succeeded", [POD_PHASE_FAILED] = "failed",
        [POD_PHASE_UNKNOWN] = "unknown",
    };
    struct pod_counts all = job_run_count(run, NULL);
    for (enum pod_phase phase = 0; phase < POD_PHASE_COUNT; phase++)
        json_set_count(status, keys[phase], all.in_phase[phase]);
    json_set_count(status, "terminating", all.terminating);
}

static void set_task_counts(const struct job_run *run, json_t *status)
{
    json_object_del(status, "taskStatusCount");
    for (const struct task *task = run->job.tasks; task < run->job.tasks + run->job.task_count;
         task++) {
        struct pod_counts counts = job_run_count(run, task);
        json_t *by_phase = json_object();
        for (enum pod_phase phase = 0; phase < POD_PHASE_COUNT; phase++)
            json_set_count(by_phase, pod_phase_names[phase], counts.in_phase[phase]);
        if (json_object_size(by_phase))
            json_object_set_new(json_open_object(status, "taskStatusCount"), task->name,
                                json_pack("{s:O}", "phase", by_phase));
        json_decref(by_phase);
    }
}

/* There is one condition for each phase that it has been in, and the latest is last. */
static void record_transition(const struct job_run *run, json_t *status)
{
    const char *phase = job_phase_names[run->phase];
    struct timestamp now = timestamp_seconds(run->round->unix_ms);
    json_t *conditions = json_open_array(status, "conditions");
    for (size_t i = json_array_size(conditions); i-- > 0;) {
        if (text_equal(json_string_value(json_object_get(json_array_get(conditions, i), "status")),
                       phase))
            json_array_remove(conditions, i);
    }
    json_array_append_new(conditions,
                          json_pack("{s:s, s:s}", "status", phase, "lastTransitionTime", now.text));
    json_object_set_new(json_open_object(status, "state"), "lastTransitionTime",
                        json_string(now.text));
    if (run->phase != JOB_PENDING && run->phase != JOB_RUNNING)
        json_object_set_new(status, "runningDuration",
                            json_string(duration_format(max64(0, run->round->unix_ms -
                                                                     run->job.identity->created_ms))
                                            .text));
}

json_t *job_run_status(const struct job_run *run)
{
    json_t *status = json_copy_object(run->old_status);
    json_t *state = json_open_object(status, "state");
    json_object_set_new(state, "phase", json_string(job_phase_names[run->phase]));
    json_object_set_new(state, "reason", json_printable(run->reason));
    json_object_set_new(state, "message", json_printable(run->message));
    if (run->phase != run->old_phase)
        record_transition(run, status);
    json_set_count(status, "retryCount", run->retries);
    json_set_count(status, "version", run->version);
    json_set_count(status, "minAvailable", min64(run->job.least, INT32_MAX));
    set_counts(run, status);
    set_task_counts(run, status);
    /* A Job that stops may lose its plugins' objects, and be resumed before its marks say so. */
    if (!job_is_active(run->old_phase) && job_is_active(run->phase))
        json_object_del(json_object_get(status, CONTROLLED), SIZES_KEY);
    json_object_set_new(json_open_object(status, CONTROLLED), MEMORY_KEY,
                        job_memory_format(&run->memory, &run->job));
    return status;
}
