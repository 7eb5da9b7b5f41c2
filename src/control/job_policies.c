#include "control/job_policies.h"

#include <inttypes.h>

#include "base/number.h"
#include "control/job_machine.h"

static const struct job_policy *first_match(struct job_policies policies, enum job_event event,
                                            int64_t exit_code)
{
    for (const struct job_policy *policy = policies.items; policy < policies.items + policies.count;
         policy++) {
        bool names_it = policy->events & (1U << event | 1U << EVENT_ANY);
        if (policy->exit_code
                ? policy->exit_code == exit_code
                : names_it && (event != EVENT_POD_PENDING || policy->timeout_ms != NOT_SET))
            return policy;
    }
    return NULL;
}

const struct job_policy *job_policy_for(const struct job *job, const struct task *task,
                                        enum job_event event, int64_t exit_code)
{
    const struct job_policy *policy = task ? first_match(task->policies, event, exit_code) : NULL;
    return policy ? policy : first_match(job->policies, event, exit_code);
}

static const char *describe(struct job_run *run, const struct incident *incident)
{
    struct arena *arena = &run->round->arena;
    if (!incident->task)
        return "its PodGroup is Unknown";
    const char *pod_name = job_pod_name(&run->job, incident->task, incident->index, arena);
    const struct cached *pod = run->pods[slot_of(incident->task, incident->index)];
    if (incident->event == EVENT_POD_FAILED && pod && pod->pod->exit_code)
        return arena_printf(arena, "pod %s failed with exit code %" PRId64, pod_name,
                            pod->pod->exit_code);
    if (incident->event == EVENT_POD_FAILED || incident->event == EVENT_POD_EVICTED)
        return arena_printf(arena, "pod %s %s", pod_name,
                            incident->event == EVENT_POD_FAILED ? "failed" : "was deleted");
    if (incident->event == EVENT_POD_PENDING)
        return arena_printf(arena, "pod %s was pending for too long", pod_name);
    return arena_printf(arena, "task %s %s", incident->task->name,
                        incident->event == EVENT_TASK_COMPLETED ? "completed"
                                                                : "reached its maxRetry");
}

/* Nothing is ended on the word of a cache. */
static void call_witness(struct job_run *run, const struct incident *incident)
{
    const char *ns = run->job.identity->ns;
    if (incident->task)
        round_witness(run->round, API_POD, ns,
                      job_pod_name(&run->job, incident->task, incident->index, &run->round->arena));
    else if (run->group)
        round_witness(run->round, API_POD_GROUP, ns, run->group->name);
}

static void carry_out(struct job_run *run, const struct incident *incident)
{
    const char *action = job_action_names[incident->action];
    const struct grounds grounds = {job_event_names[incident->event], describe(run, incident)};
    if (!job_act(run, incident, grounds))
        return;
    call_witness(run, incident);
    round_notice(run->round, false, "ExecuteAction", "%s, as %s", action, grounds.message);
}

static bool has_timer(const struct job_memory *memory, const struct incident *incident)
{
    for (const struct incident *timer = memory->timers.items;
         timer < memory->timers.items + memory->timers.count; timer++) {
        if (timer->event == incident->event && timer->task == incident->task &&
            (timer->index == incident->index || timer->event == EVENT_TASK_FAILED))
            return true;
    }
    return false;
}

void job_raise(struct job_run *run, enum job_event event, const struct task *task, int64_t index,
               int64_t exit_code)
{
    const struct job_policy *policy = job_policy_for(&run->job, task, event, exit_code);
    if (!policy || policy->action == ACTION_RESUME || !job_is_active(run->phase))
        return;
    const struct incident incident = {event, task, index, policy->action,
                                      run->round->unix_ms + policy->timeout_ms};
    if (policy->timeout_ms <= 0) {
        carry_out(run, &incident);
    } else if (!has_timer(&run->memory, &incident)) {
        call_witness(run, &incident);
        VEC_PUSH(&run->memory.timers, incident);
    }
}

/* It needs no timer, as a pod's age is on the pod: to the second, so it is rounded up. */
static void raise_pending(struct job_run *run, const struct task *task)
{
    const struct job_policy *policy = job_policy_for(&run->job, task, EVENT_POD_PENDING, 0);
    for (int64_t index = 0; policy && index < task->replicas; index++) {
        const struct cached *pod = job_run_live_pod(run, slot_of(task, index));
        if (!pod || pod->pod->phase != POD_PHASE_PENDING)
            continue;
        int64_t due_unix_ms = pod->created_ms + SECOND_MS + policy->timeout_ms;
        if (due_unix_ms <= run->round->unix_ms)
            carry_out(run,
                      &(struct incident){EVENT_POD_PENDING, task, index, .action = policy->action});
        else
            round_wake_at(run->round, due_unix_ms);
    }
}

/* The index of the pod that has restarted most, if all together have reached the
 * limit; or NOT_SET. */
static int64_t worst_crasher(const struct job_run *run, const struct task *task)
{
    int64_t restarts = 0;
    int64_t most = 0;
    int64_t worst = NOT_SET;
    for (int64_t index = 0; index < task->replicas; index++) {
        const struct cached *pod = job_run_live_pod(run, slot_of(task, index));
        int64_t own = pod && !pod->pod->ended_by_itself ? pod->pod->restarts : 0;
        restarts = add64(restarts, own);
        worst = own > most ? index : worst;
        most = max64(most, own);
    }
    return task->max_retry != NOT_SET && restarts >= task->max_retry ? worst : NOT_SET;
}

/* A group that is about to be replaced, or has no running pod of ours, speaks of the past. */
static bool group_is_unknown(const struct job_run *run)
{
    return run->group && !run->group->terminating && !run->memory.group_is_doomed &&
           text_equal(run->group->phase, "Unknown") &&
           job_run_count(run, NULL).in_phase[POD_PHASE_RUNNING];
}

static bool is_mended(const struct job_run *run, const struct incident *timer)
{
    if (!timer->task)
        return !group_is_unknown(run);
    if (timer->event == EVENT_TASK_FAILED)
        return worst_crasher(run, timer->task) == NOT_SET;
    size_t slot = slot_of(timer->task, timer->index);
    const struct cached *pod = job_run_live_pod(run, slot);
    bool has_succeeded = run->memory.slots[slot] == SLOT_SUCCEEDED;
    return timer->event != EVENT_TASK_COMPLETED &&
           (has_succeeded || (pod && pod->pod->phase == POD_PHASE_RUNNING));
}

/* An action cancels other timers, so the search begins anew after each. */
static bool run_earliest_timer(struct job_run *run)
{
    const struct incident *timers = run->memory.timers.items;
    size_t earliest = 0;
    for (size_t i = 1; i < run->memory.timers.count; i++)
        earliest = timers[i].due_unix_ms < timers[earliest].due_unix_ms ? i : earliest;
    const struct incident timer = timers[earliest];
    if (timer.due_unix_ms > run->round->unix_ms) {
        round_wake_at(run->round, timer.due_unix_ms);
        return false;
    }
    VEC_REMOVE(&run->memory.timers, earliest);
    carry_out(run, &timer);
    return true;
}

static void run_timers(struct job_run *run)
{
    for (size_t i = run->memory.timers.count; i-- > 0;) {
        if (is_mended(run, &run->memory.timers.items[i]))
            VEC_REMOVE(&run->memory.timers, i);
    }
    while (run->memory.timers.count && run_earliest_timer(run))
        continue;
}

void job_raise_standing(struct job_run *run)
{
    for (const struct task *task = run->job.tasks; task < run->job.tasks + run->job.task_count;
         task++) {
        int64_t crasher = worst_crasher(run, task);
        if (crasher != NOT_SET)
            job_raise(run, EVENT_TASK_FAILED, task, crasher, 0);
        raise_pending(run, task);
    }
    bool is_unknown = group_is_unknown(run);
    if (is_unknown && !run->memory.group_was_unknown)
        job_raise(run, EVENT_UNKNOWN, NULL, 0, 0);
    run->memory.group_was_unknown = is_unknown;
    run_timers(run);
}
