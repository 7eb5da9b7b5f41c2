#include "control/job_machine.h"

#include <inttypes.h>

/* The slots from `first` up to `end`. */
struct span {
    size_t first, end;
};

enum mercy {
    SPARE_NONE,
    SPARE_SUCCEEDED,
    SPARE_FINISHED, /* So that their logs can be read. */
};

static void enter(struct job_run *run, enum job_phase phase, struct grounds grounds)
{
    run->phase = phase;
    run->reason = grounds.reason;
    run->message = grounds.message;
}

static void cancel_timers(struct job_memory *memory, struct span span, bool all)
{
    for (size_t i = memory->timers.count; i-- > 0;) {
        const struct incident *timer = &memory->timers.items[i];
        if (all || (timer->task && slot_of(timer->task, timer->index) >= span.first &&
                    slot_of(timer->task, timer->index) < span.end))
            VEC_REMOVE(&memory->timers, i);
    }
}

/* A pod that is gone but not yet forgotten must not pass for the next one of an empty slot. */
static void doom(struct job_run *run, struct span span, enum mercy mercy)
{
    for (size_t slot = span.first; slot < span.end; slot++) {
        enum slot *state = &run->memory.slots[slot];
        bool is_spared = (*state == SLOT_SUCCEEDED && mercy != SPARE_NONE) ||
                         (*state == SLOT_FAILED && mercy == SPARE_FINISHED);
        if (!is_spared)
            *state = run->pods[slot] || run->gone_pods[slot] ? SLOT_DOOMED : SLOT_EMPTY;
    }
    cancel_timers(&run->memory, span, false);
}

static void kill_job(struct job_run *run, enum mercy mercy)
{
    const struct span everything = {0, run->job.slot_count};
    doom(run, everything, mercy);
    cancel_timers(&run->memory, everything, true);
    run->version += run->version < INT32_MAX;
    run->memory.group_is_doomed = run->group != NULL;
}

static void end(struct job_run *run, enum job_phase phase, struct grounds grounds)
{
    kill_job(run, SPARE_FINISHED);
    run->memory.group_is_doomed = false; /* The phase says as much, and needs no later write. */
    enter(run, phase, grounds);
}

void job_fail(struct job_run *run, struct grounds grounds)
{
    end(run, JOB_FAILED, grounds);
}

/* A pod of a task without partitions is a partition by itself. */
static struct span target_of(const struct incident *incident)
{
    const struct task *task = incident->task;
    int64_t size = incident->action == ACTION_RESTART_PARTITION && task->partition_size
                       ? task->partition_size
                       : 1;
    int64_t first = incident->index - incident->index % size;
    if (incident->action == ACTION_RESTART_TASK)
        return (struct span){task->first_slot, slot_of(task, task->replicas)};
    return (struct span){slot_of(task, first), slot_of(task, first + size)};
}

/* Targets that are hit in one restart cost one retry together. The last retry is never made, so it
 * leaves the finished pods to be looked at. */
static void restart(struct job_run *run, const struct incident *incident, struct grounds grounds)
{
    bool is_whole = incident->action == ACTION_RESTART_JOB;
    run->retries += (is_whole || run->phase != JOB_RESTARTING) && run->retries < INT32_MAX;
    enum mercy mercy = run->retries >= run->job.max_retry ? SPARE_FINISHED : SPARE_NONE;
    if (is_whole)
        kill_job(run, mercy);
    else
        doom(run, target_of(incident), mercy);
    enter(run, JOB_RESTARTING, grounds);
}

static bool resume(struct job_run *run, struct grounds grounds)
{
    if (run->phase != JOB_ABORTING && run->phase != JOB_ABORTED)
        return false;
    kill_job(run, SPARE_SUCCEEDED);
    enter(run, JOB_RESTARTING, grounds);
    return true;
}

bool job_act(struct job_run *run, const struct incident *incident, struct grounds grounds)
{
    if (incident->action == ACTION_RESUME)
        return resume(run, grounds);
    if (!job_is_active(run->phase))
        return false;
    if (incident->action == ACTION_ABORT)
        end(run, JOB_ABORTING, grounds);
    else if (incident->action == ACTION_TERMINATE)
        end(run, JOB_TERMINATING, grounds);
    else if (incident->action == ACTION_COMPLETE)
        end(run, JOB_COMPLETING, grounds);
    else if (!run->fault && (incident->action == ACTION_RESTART_JOB ||
                             (incident->action != ACTION_COUNT && incident->task)))
        restart(run, incident, grounds);
    else
        return false;
    return true;
}

/* For a Job whose every pod has ended: why it has failed, or NULL if it has not. */
static const char *shortcoming(const struct job_run *run, int64_t succeeded)
{
    const struct job *job = &run->job;
    struct arena *arena = &run->round->arena;
    for (const struct task *task = job->tasks;
         job->least >= job->least_of_tasks && task < job->tasks + job->task_count; task++) {
        int64_t of_task = job_run_count(run, task).in_phase[POD_PHASE_SUCCEEDED];
        if (of_task < task->least)
            return arena_printf(
                arena, "%" PRId64 " pods of task %s succeeded, and its minAvailable is %" PRId64,
                of_task, task->name, task->least);
    }
    if (succeeded < job->least_success)
        return arena_printf(arena, "%" PRId64 " pods succeeded, and minSuccess is %" PRId64,
                            succeeded, job->least_success);
    if (succeeded < job->least)
        return arena_printf(arena, "%" PRId64 " pods succeeded, and minAvailable is %" PRId64,
                            succeeded, job->least);
    return NULL;
}

/* A policy whose timeout still runs has the last word on a Job whose pods have all ended. */
static void advance_running(struct job_run *run, struct pod_counts counts)
{
    const struct job *job = &run->job;
    int64_t total = (int64_t)job->slot_count;
    int64_t succeeded = counts.in_phase[POD_PHASE_SUCCEEDED];
    if (!total)
        return;
    if (job->least_success != NOT_SET && succeeded >= job->least_success) {
        end(run, JOB_COMPLETED, (struct grounds){0});
    } else if (succeeded + counts.in_phase[POD_PHASE_FAILED] == total &&
               !run->memory.timers.count) {
        const char *why = shortcoming(run, succeeded);
        end(run, why ? JOB_FAILED : JOB_COMPLETED,
            (struct grounds){why ? "TooFewSucceeded" : NULL, why});
    } else if (counts.in_phase[POD_PHASE_PENDING] > total - job->least) {
        enter(run, JOB_PENDING, (struct grounds){0});
    }
}

static void advance_restarting(struct job_run *run, struct pod_counts counts)
{
    const struct job *job = &run->job;
    if (job_run_is_out_of_retries(run))
        job_fail(run, (struct grounds){
                          "MaxRetryReached",
                          arena_printf(&run->round->arena, "maxRetry is %" PRId64 ", and then %s",
                                       job->max_retry, text_or(run->message, "it was restarted"))});
    else if ((int64_t)job->slot_count - counts.terminating >= job->least)
        enter(run, JOB_PENDING, (struct grounds){0});
}

void job_advance(struct job_run *run)
{
    static const enum job_phase once_empty[JOB_PHASE_COUNT] = {
        [JOB_ABORTING] = JOB_ABORTED,
        [JOB_TERMINATING] = JOB_TERMINATED,
        [JOB_COMPLETING] = JOB_COMPLETED,
    };
    struct pod_counts counts = job_run_count(run, NULL);
    const int64_t *in_phase = counts.in_phase;
    int64_t started =
        in_phase[POD_PHASE_RUNNING] + in_phase[POD_PHASE_SUCCEEDED] + in_phase[POD_PHASE_FAILED];
    if (run->phase == JOB_NEW)
        enter(run, JOB_PENDING, (struct grounds){0});
    else if (run->phase == JOB_PENDING && started >= run->job.least)
        enter(run, JOB_RUNNING, (struct grounds){0});
    else if (run->phase == JOB_RUNNING)
        advance_running(run, counts);
    else if (run->phase == JOB_RESTARTING)
        advance_restarting(run, counts);
    else if (once_empty[run->phase] && !counts.terminating)
        run->phase = once_empty[run->phase];
}
