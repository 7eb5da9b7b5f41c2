#include "control/job_spec.h"

#include <inttypes.h>

#include "base/duration.h"
#include "base/number.h"
#include "control/job_rules.h"
#include "model/queue.h"

#define USUAL_MAX_RETRY 3
#define POLICIES_MAX 512
#define VOLUMES_MAX 1000
#define CLAIM_SUFFIX_MASK ((UINT64_C(1) << 48) - 1) /* Twelve hexadecimal digits. */

const char *const job_event_names[EVENT_COUNT] = {
    [EVENT_ANY] = "*",
    [EVENT_POD_FAILED] = "PodFailed",
    [EVENT_POD_EVICTED] = "PodEvicted",
    [EVENT_POD_PENDING] = "PodPending",
    [EVENT_TASK_COMPLETED] = "TaskCompleted",
    [EVENT_TASK_FAILED] = "TaskFailed",
    [EVENT_UNKNOWN] = "Unknown",
    [EVENT_JOB_UPDATED] = "JobUpdated",
};

const char *const job_action_names[ACTION_COUNT] = {
    [ACTION_ABORT] = "AbortJob",           [ACTION_RESTART_JOB] = "RestartJob",
    [ACTION_RESTART_TASK] = "RestartTask", [ACTION_RESTART_PARTITION] = "RestartPartition",
    [ACTION_RESTART_POD] = "RestartPod",   [ACTION_TERMINATE] = "TerminateJob",
    [ACTION_COMPLETE] = "CompleteJob",     [ACTION_RESUME] = "ResumeJob",
};

/* As in Volcano, 0 is as good as nothing. Only a task may have -1, for no limit. */
static int64_t read_max_retry(struct decoder *decoder, const struct value *parent, int64_t least)
{
    int64_t max_retry = read_int_between(decoder, parent, "maxRetry", least, INT32_MAX);
    return max_retry ? max_retry : USUAL_MAX_RETRY;
}

/* `taken` are those of the list's earlier policies. */
static unsigned read_event(struct decoder *decoder, const struct value *value, unsigned taken)
{
    const char *name = peek_text(decoder, value);
    size_t event = strings_index(STRINGS_OF(job_event_names), name);
    if (text_empty(name))
        return 0;
    if (event == EVENT_COUNT)
        DECODER_REFUSE(decoder, value, "is an invalid policy event");
    else if (taken & 1U << event)
        DECODER_REFUSE(decoder, value, "is a duplicate event");
    return event < EVENT_COUNT ? 1U << event : 0;
}

static enum job_action read_action(struct decoder *decoder, const struct value *item)
{
    const struct value *value = value_get(item, "action");
    size_t action = strings_index(STRINGS_OF(job_action_names), peek_text(decoder, value));
    if (action == ACTION_COUNT)
        DECODER_REFUSE(decoder, value ? value : item, "%s an invalid policy action",
                       value ? "is" : "has");
    return (enum job_action)action;
}

static struct job_policy read_policy(struct decoder *decoder, const struct value *item,
                                     unsigned taken)
{
    struct job_policy policy = {.timeout_ms = NOT_SET};
    policy.events = read_event(decoder, value_get(item, "event"), taken);
    VALUE_FOR_EACH (event, read_array(decoder, item, "events"))
        policy.events |= read_event(decoder, event, taken);
    policy.exit_code = read_int(decoder, item, "exitCode", 0);
    const struct value *exit_code = value_get(item, "exitCode");
    if (exit_code && !policy.exit_code)
        DECODER_REFUSE(decoder, exit_code, "is not the code of a failure");
    if (!exit_code == !policy.events)
        DECODER_REFUSE(decoder, item, "needs either event or exitCode, and not both");
    policy.action = read_action(decoder, item);
    const struct value *timeout = value_get(item, "timeout");
    if (timeout && !duration_parse(text_or(peek_text(decoder, timeout), "?"), &policy.timeout_ms))
        DECODER_REFUSE(decoder, timeout, "is not a duration such as 90s");
    return policy;
}

static struct job_policies read_policies(struct decoder *decoder, const struct value *parent)
{
    const struct value *array =
        decoder_cap(decoder, read_array(decoder, parent, "policies"), POLICIES_MAX);
    struct job_policies policies = {
        arena_alloc(&decoder->arena, value_count(array), sizeof *policies.items), 0};
    unsigned events = 0;
    VALUE_FOR_EACH (item, array) {
        struct job_policy policy = read_policy(decoder, item, events);
        for (size_t i = 0; policy.exit_code && !decoder->fault && i < policies.count; i++) {
            if (policies.items[i].exit_code == policy.exit_code)
                DECODER_REFUSE(decoder, value_get(item, "exitCode"), "is a duplicate exitCode");
        }
        events |= policy.events;
        policies.items[policies.count++] = policy;
    }
    if (events & 1U << EVENT_ANY && events != 1U << EVENT_ANY)
        DECODER_REFUSE(decoder, array, "has the event *, and so can have no other");
    return policies;
}

static void read_partitions(struct decoder *decoder, const struct value *item, struct task *task)
{
    const struct value *policy = read_object(decoder, item, "partitionPolicy");
    if (!policy)
        return;
    int64_t total = read_int_between(decoder, policy, "totalPartitions", 1, INT32_MAX);
    task->partition_size = read_int_between(decoder, policy, "partitionSize", 1, INT32_MAX);
    task->least_partitions = read_count_or(decoder, policy, "minPartitions", 0);
    if (total * task->partition_size != task->replicas)
        DECODER_REFUSE(decoder, policy,
                       "has totalPartitions x partitionSize = %" PRId64
                       ", but replicas is %" PRId64,
                       total * task->partition_size, task->replicas);
}

static struct task read_task(struct decoder *decoder, const struct value *item, size_t position)
{
    enum {
        UNSET,
        ALL,
        ANY
    };
    static const char *const iterations[] = {[UNSET] = "", [ALL] = "all", [ANY] = "any"};
    const struct value *depends_on = read_object(decoder, item, "dependsOn");
    struct task task = {item, .template = read_object(decoder, item, "template")};
    task.name =
        read_text(decoder, item, "name", arena_printf(&decoder->arena, "default%zu", position));
    task.replicas = read_count_or(decoder, item, "replicas", 0);
    read_partitions(decoder, item, &task);
    int64_t of_partitions = task.least_partitions * task.partition_size;
    task.least = read_count_or(decoder, item, "minAvailable",
                               of_partitions ? min64(of_partitions, INT32_MAX) : task.replicas);
    task.max_retry = read_max_retry(decoder, item, NOT_SET);
    task.policies = read_policies(decoder, item);
    task.depends_on = read_strings(decoder, depends_on, "name");
    task.depends_on_any =
        read_choice(decoder, depends_on, "iteration", iterations, COUNT_OF(iterations)) == ANY;
    return task;
}

static void read_tasks(struct decoder *decoder, struct job *job)
{
    const struct value *array = read_array(decoder, job->spec, "tasks");
    job->tasks = arena_alloc(&decoder->arena, value_count(array), sizeof *job->tasks);
    VALUE_FOR_EACH (item, array) {
        struct task task = read_task(decoder, item, job->task_count);
        if (job->task_count == JOB_TASKS_MAX ||
            job->slot_count + (size_t)task.replicas > JOB_PODS_MAX) {
            DECODER_REFUSE(decoder, item, "takes the Job past %d tasks or %d pods", JOB_TASKS_MAX,
                           JOB_PODS_MAX);
            return;
        }
        task.first_slot = job->slot_count;
        job->slot_count += (size_t)task.replicas;
        job->least_of_tasks += task.least;
        job->tasks[job->task_count++] = task;
    }
}

/* A claim's name follows from the Job, so a second try at making it makes no second claim. */
static struct job_volume read_volume(struct decoder *decoder, const struct job *job,
                                     const struct value *item)
{
    struct job_volume volume = {.claim_spec = read_object(decoder, item, "volumeClaim")};
    volume.mount_path = read_text(decoder, item, "mountPath", "");
    volume.claim_name = read_text(decoder, item, "volumeClaimName", NULL);
    const char *stem = arena_printf(&decoder->arena, "%s-pvc-", job->identity->name);
    if (volume.claim_name ? volume.claim_spec && !text_starts_with(volume.claim_name, stem)
                          : !volume.claim_spec)
        DECODER_REFUSE(decoder, item, "needs either volumeClaim or volumeClaimName, and not both");
    uint64_t suffix =
        text_hash(text_hash(0, job->identity->uid), volume.mount_path) & CLAIM_SUFFIX_MASK;
    if (!volume.claim_name)
        volume.claim_name = arena_printf(&decoder->arena, "%s%012" PRIx64, stem, suffix);
    return volume;
}

static void read_volumes(struct decoder *decoder, struct job *job)
{
    const struct value *array =
        decoder_cap(decoder, read_array(decoder, job->spec, "volumes"), VOLUMES_MAX);
    job->volumes = arena_alloc(&decoder->arena, value_count(array), sizeof *job->volumes);
    VALUE_FOR_EACH (item, array) {
        struct job_volume volume = read_volume(decoder, job, item);
        job->volumes[job->volume_count++] = volume;
    }
}

struct job job_decode(struct decoder *decoder, const struct cached *identity,
                      const struct value *metadata, const struct value *spec,
                      const char *usual_scheduler)
{
    struct job job = {identity, metadata, .spec = spec};
    job.queue = read_text(decoder, spec, "queue", DEFAULT_QUEUE);
    job.scheduler_name = read_text(decoder, spec, "schedulerName", usual_scheduler);
    job.priority_class = read_text(decoder, spec, "priorityClassName", NULL);
    read_tasks(decoder, &job);
    job.least = read_count_or(decoder, spec, "minAvailable", 0);
    job.least = job.least ? job.least : job.least_of_tasks;
    job.least_success = value_get(spec, "minSuccess")
                            ? read_int_between(decoder, spec, "minSuccess", 1, INT32_MAX)
                            : NOT_SET;
    job.max_retry = read_max_retry(decoder, spec, 0);
    job.ttl_s = read_count_or(decoder, spec, "ttlSecondsAfterFinished", NOT_SET);
    job.policies = read_policies(decoder, spec);
    read_volumes(decoder, &job);
    job.plugins = job_plugins_decode(decoder, read_object(decoder, spec, "plugins"), &job.warning);
    job_check_rules(decoder, &job);
    return job;
}

const struct task *job_task_named(const struct job *job, const char *name)
{
    for (size_t i = 0; i < job->task_count; i++) {
        if (text_equal(job->tasks[i].name, name))
            return &job->tasks[i];
    }
    return NULL;
}

const char *job_pod_name(const struct job *job, const struct task *task, int64_t index,
                         struct arena *arena)
{
    return arena_printf(arena, "%s-%s-%" PRId64, job->identity->name, task->name, index);
}
