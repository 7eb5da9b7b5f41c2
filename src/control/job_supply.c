#include "control/job_supply.h"

#include <string.h>

#include "control/job_fittings.h"
#include "control/job_group.h"
#include "control/job_pod.h"
#include "model/queue.h"

#define CREATES_A_ROUND_MAX 500
#define CREATED_BYTES_A_ROUND_MAX (4 << 20)

const char *queue_refusal(struct round *round, const char *name)
{
    struct arena *arena = &round->arena;
    const struct cached *queue = round_get(round, API_QUEUE, "", name);
    /* A scheduler makes the default one, and a cluster may have no Queues at all. */
    if (!queue)
        return text_equal(name, DEFAULT_QUEUE)
                   ? NULL
                   : arena_printf(arena, "unable to find job queue %s", text_excerpt(name).text);
    if (*queue->phase && !text_equal(queue->phase, "Open"))
        return arena_printf(arena, "queue %s is %s, and only one that is Open takes work", name,
                            queue->phase);
    if (text_equal(name, ROOT_QUEUE) || *round_find(round, API_QUEUE, BY_INDEX, name))
        return arena_printf(
            arena, "queue %s is the root or has child queues, and only a leaf takes work", name);
    return NULL;
}

static bool group_is_admitted(const struct job_run *run)
{
    const struct cached *group = run->group;
    return group && !group->terminating && !run->memory.group_is_doomed && *group->phase &&
           !text_equal(group->phase, "Pending");
}

/* What the scheduler says of a group that waits, or NULL. */
static const char *group_complaint(struct job_run *run)
{
    const struct value *conditions =
        value_get(value_get(round_read(run->round, run->group), "status"), "conditions");
    const struct value *condition = value_find(conditions, "type", "Unschedulable");
    bool stands = !text_equal(run->group->phase, "Running") &&
                  !text_equal(value_get_text(condition, "reason"), "NotEnoughTasks");
    return stands ? arena_strdup(&run->round->arena, value_get_text(condition, "message")) : NULL;
}

static bool lacks_pods(const struct job_run *run)
{
    for (size_t slot = 0; slot < run->job.slot_count; slot++) {
        if (run->memory.slots[slot] == SLOT_EMPTY)
            return true;
    }
    return false;
}

static struct grounds hard_hindrance(struct job_run *run)
{
    const char *of_queue = run->group ? NULL : queue_refusal(run->round, run->job.queue);
    const char *of_claim = lacks_pods(run) ? job_missing_claim(run) : NULL;
    if (of_queue)
        return (struct grounds){"QueueNotOpen", of_queue};
    return (struct grounds){of_claim ? "PVCError" : NULL, of_claim};
}

struct grounds job_hindrance(struct job_run *run)
{
    const struct notice *failure = &run->round->failure;
    struct grounds hard = hard_hindrance(run);
    if (hard.reason)
        return hard;
    if (failure->reason)
        return (struct grounds){failure->reason, failure->message};
    const char *complaint = run->group && run->phase == JOB_PENDING ? group_complaint(run) : NULL;
    return (struct grounds){complaint ? "PodGroupPending" : NULL, complaint};
}

static bool is_ready_for_dependents(const struct job_run *run, const struct task *task)
{
    int64_t ready = 0;
    for (size_t slot = task->first_slot; slot < slot_of(task, task->replicas); slot++) {
        const struct cached *pod = job_run_live_pod(run, slot);
        ready += run->memory.slots[slot] == SLOT_SUCCEEDED || (pod && pod->pod->ready);
    }
    return ready >= task->least;
}

static const bool *readiness_by_task(const struct job_run *run)
{
    bool *is_ready = arena_alloc(&run->round->arena, run->job.task_count, sizeof *is_ready);
    for (size_t i = 0; i < run->job.task_count; i++)
        is_ready[i] = is_ready_for_dependents(run, &run->job.tasks[i]);
    return is_ready;
}

static bool may_start(const struct job *job, const struct task *task, const bool *is_ready)
{
    size_t ready = 0;
    for (size_t i = 0; i < task->depends_on.count; i++)
        ready += is_ready[job_task_named(job, task->depends_on.items[i]) - job->tasks];
    return ready == task->depends_on.count || (ready && task->depends_on_any);
}

/* An earlier Job of the same name may still have a pod that is on its way out. */
static bool name_is_free(struct job_run *run, const struct task *task, int64_t index)
{
    const char *name = job_pod_name(&run->job, task, index, &run->round->arena);
    const struct cached *holder = round_get(run->round, API_POD, run->job.identity->ns, name);
    return !holder || !holder->terminating;
}

/* After a refusal, one pod is enough to learn whether it still stands. */
static void create_pods(struct job_run *run)
{
    struct round *round = run->round;
    const struct job_stamp stamp = {run->group->name, run->version, run->retries};
    size_t left = round->failure.reason ? 1 : CREATES_A_ROUND_MAX;
    size_t bytes = 0;
    const bool *is_ready = readiness_by_task(run);
    for (const struct task *task = run->job.tasks; task < run->job.tasks + run->job.task_count;
         task++) {
        int64_t end = may_start(&run->job, task, is_ready) ? task->replicas : 0;
        for (int64_t index = 0; left && index < end; index++) {
            if (run->memory.slots[slot_of(task, index)] != SLOT_EMPTY ||
                !name_is_free(run, task, index))
                continue;
            /* A status whose answer was lost may doom this slot, and so the new pod. */
            if (round->follows_failure && !run->is_written)
                round_witness_subject(round);
            round_create(round, API_POD, job_pod_make(&run->job, task, index, stamp),
                         "FailedCreate");
            bytes += strlen(round->deeds.items[round->deeds.count - 1].body);
            left = bytes < CREATED_BYTES_A_ROUND_MAX ? left - 1 : 0;
        }
    }
}

static int64_t count_succeeded_gone(const struct job_run *run)
{
    int64_t count = 0;
    for (size_t slot = 0; slot < run->job.slot_count; slot++) {
        const struct cached *pod = run->pods[slot];
        count += run->memory.slots[slot] == SLOT_SUCCEEDED && (!pod || pod->terminating);
    }
    return count;
}

void job_resize_group(struct job_run *run)
{
    struct round *round = run->round;
    if (!run->group || run->memory.group_is_doomed)
        return;
    json_t *update = job_group_update(round, &run->job, round_read(round, run->group),
                                      count_succeeded_gone(run));
    if (update) {
        round_patch(round, run->group, NULL, SAME_OBJECT, update);
        round_next_stage(round);
    }
}

/* A status that is written proves that the Job lives. */
static void create_group(struct job_run *run)
{
    struct round *round = run->round;
    if (!run->is_written)
        round_witness_subject(round);
    round_create(round, API_POD_GROUP, job_group_make(round, &run->job), "PodGroupError");
}

void job_supply(struct job_run *run)
{
    if (job_run_is_out_of_retries(run) || hard_hindrance(run).reason)
        return;
    if (!run->group)
        create_group(run);
    if (!job_fittings_supply(run) || !group_is_admitted(run) || run->phase == JOB_RESTARTING)
        return;
    if (run->memory.pause_until_unix_ms > run->round->unix_ms)
        round_wake_at(run->round, run->memory.pause_until_unix_ms);
    else
        create_pods(run);
}

static void delete_unless_going(struct round *round, const struct cached *cached)
{
    if (cached && !cached->terminating)
        round_delete(round, cached, SAME_OBJECT, NULL);
}

/* A create that was given up can land after the slot's own pod has finished and gone. */
static bool is_latecomer(const struct job_run *run, size_t slot)
{
    enum slot state = run->memory.slots[slot];
    return (state == SLOT_SUCCEEDED || state == SLOT_FAILED) && run->pods[slot] &&
           !run->pods[slot]->pod->ended_by_itself;
}

void job_clear_away(struct job_run *run)
{
    for (size_t slot = 0; slot < run->job.slot_count; slot++) {
        if (run->memory.slots[slot] == SLOT_DOOMED || is_latecomer(run, slot))
            delete_unless_going(run->round, run->pods[slot]);
    }
    for (size_t i = 0; i < run->surplus.count && !(run->fault && job_is_active(run->phase)); i++)
        delete_unless_going(run->round, run->surplus.items[i]);
    if (run->memory.group_is_doomed || !job_is_active(run->phase))
        delete_unless_going(run->round, run->group);
    if (!job_is_active(run->phase))
        job_fittings_remove(run);
}
