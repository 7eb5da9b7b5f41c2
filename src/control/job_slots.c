#include "control/job_slots.h"

#include "base/number.h"
#include "control/job_policies.h"

#define REJECTION_PAUSE_FIRST_MS SECOND_MS
#define REJECTION_PAUSE_MOST_MS MINUTE_MS /* Well within the time that a gang keeps its room. */

/* A live slot whose pod has ended or gone. */
struct ending {
    const struct task *task;
    int64_t index;
    const struct cached *pod; /* NULL if it has gone without ending. */
};

typedef VEC(struct ending) ending_vec;

static enum slot slot_after(const struct cached *pod)
{
    return pod->pod->phase == POD_PHASE_SUCCEEDED ? SLOT_SUCCEEDED : SLOT_FAILED;
}

/* What Volcano kept through a kill raises nothing there either. A Job that is not active raises
 * nothing at all, so a pod that ends as it is doomed is kept for its logs. */
static bool ends_in_silence(const struct job_run *run, const struct cached *pod)
{
    return !job_is_active(run->phase) || (run->is_adopted && pod->pod->job_version < run->version);
}

/* A create that was given up can land in a slot just after its rejected pod has gone. Any restart
 * changes one of these numbers, and no pod is made during one, so this pod was not meant. */
static bool escapes_doom(const struct job_run *run, const struct cached *pod)
{
    return !pod->terminating && !pod->pod->ended_by_itself &&
           pod->pod->job_version == run->version && pod->pod->job_retries == run->retries;
}

/* The moves that are no event. */
static enum slot next_quietly(const struct job_run *run, enum slot slot, const struct cached *pod)
{
    if (slot == SLOT_SUCCEEDED || slot == SLOT_FAILED)
        return slot;
    if (!pod)
        return slot == SLOT_LIVE && job_is_active(run->phase) ? SLOT_LIVE : SLOT_EMPTY;
    if (pod->pod->ended_by_itself && !pod->pod->rejected && ends_in_silence(run, pod))
        return slot_after(pod);
    if (!job_is_active(run->phase))
        return SLOT_DOOMED;
    if (slot != SLOT_EMPTY)
        return escapes_doom(run, pod) ? SLOT_LIVE : slot;
    /* Volcano has killed it, or the Job has shrunk and grown again. */
    return pod->terminating && !pod->pod->ended_by_itself ? SLOT_DOOMED : SLOT_LIVE;
}

/* A pod that is gone is forgotten only once the stored memory has no more need of it. One that a
 * standby saw may have been dealt with by the leader, which has then emptied its slot. */
static const struct cached *occupant(struct job_run *run, size_t slot)
{
    const struct cached *gone = run->gone_pods[slot];
    enum slot state = run->memory.slots[slot];
    if (!gone)
        return run->pods[slot];
    if (state == SLOT_LIVE || (state == SLOT_EMPTY && !cache_listed_since(run->round->cache, gone)))
        return gone;
    VEC_PUSH(&run->round->forgotten, gone);
    return NULL;
}

static void follow_task(struct job_run *run, const struct task *task, ending_vec *endings)
{
    for (int64_t index = 0; index < task->replicas; index++) {
        enum slot *slot = &run->memory.slots[slot_of(task, index)];
        const struct cached *pod = occupant(run, slot_of(task, index));
        *slot = next_quietly(run, *slot, pod);
        if (*slot == SLOT_LIVE && (!pod || pod->pod->ended_by_itself))
            VEC_PUSH(endings, (struct ending){task, index, pod});
    }
}

/* As they happened, for as far as that is known. A master's success can be why its workers fail. */
static int earliest_first(const void *left, const void *right)
{
    const struct ending *a = left;
    const struct ending *b = right;
    int order = compare64(a->pod ? a->pod->version : NEVER, b->pod ? b->pod->version : NEVER);
    return order ? order
                 : compare64((int64_t)slot_of(a->task, a->index),
                             (int64_t)slot_of(b->task, b->index));
}

static void note_rejection(struct job_run *run, const struct cached *pod)
{
    struct job_memory *memory = &run->memory;
    if (memory->pause_until_unix_ms <= run->round->unix_ms) { /* A whole wave counts as one. */
        memory->rejections += memory->rejections < INT32_MAX;
        memory->pause_until_unix_ms =
            run->round->unix_ms + doubling_delay(REJECTION_PAUSE_FIRST_MS, REJECTION_PAUSE_MOST_MS,
                                                 (int)memory->rejections);
    }
    round_notice(run->round, true, "PodRejected",
                 "its node did not admit pod %s, which will be made again", pod->name);
}

static void take_ending(struct job_run *run, struct ending ending)
{
    const struct task *task = ending.task;
    const struct cached *pod = ending.pod;
    enum slot *slot = &run->memory.slots[slot_of(task, ending.index)];
    if (*slot != SLOT_LIVE) { /* An earlier ending's action has taken it. */
        bool is_last_run = !job_is_active(run->phase) || job_run_is_out_of_retries(run);
        if (is_last_run && pod && !pod->pod->rejected)
            *slot = slot_after(pod);
    } else if (!pod) {
        *slot = SLOT_EMPTY;
        job_raise(run, EVENT_POD_EVICTED, task, ending.index, 0);
    } else if (pod->pod->rejected) {
        *slot = SLOT_DOOMED;
        note_rejection(run, pod);
    } else if ((*slot = slot_after(pod)) == SLOT_FAILED) {
        job_raise(run, EVENT_POD_FAILED, task, ending.index, pod->pod->exit_code);
    } else if (job_run_count(run, task).in_phase[POD_PHASE_SUCCEEDED] == task->replicas) {
        job_raise(run, EVENT_TASK_COMPLETED, task, ending.index, 0);
    }
}

static void forget_rejections(struct job_run *run)
{
    struct job_memory *memory = &run->memory;
    bool all_have_started = memory->rejections > 0;
    for (size_t slot = 0; all_have_started && slot < run->job.slot_count; slot++) {
        const struct cached *pod = job_run_live_pod(run, slot);
        all_have_started =
            pod ? pod->pod->phase != POD_PHASE_PENDING
                : memory->slots[slot] == SLOT_SUCCEEDED || memory->slots[slot] == SLOT_FAILED;
    }
    if (all_have_started)
        memory->rejections = memory->pause_until_unix_ms = 0;
}

void job_slots_follow(struct job_run *run)
{
    ending_vec endings = {0};
    for (size_t i = 0; i < run->job.task_count; i++)
        follow_task(run, &run->job.tasks[i], &endings);
    VEC_SORT(&endings, earliest_first);
    for (size_t i = 0; i < endings.count; i++)
        take_ending(run, endings.items[i]);
    VEC_FREE(&endings);
    forget_rejections(run);
    run->memory.group_is_doomed &= run->group != NULL;
}
