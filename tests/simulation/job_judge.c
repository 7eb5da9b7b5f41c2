#include "simulation/job_judge.h"

#include "base/number.h"
#include "base/text.h"
#include "simulation/collector.h"
#include "simulation/job_users.h"
#include "simulation/kubelet.h"

/* All that has befallen one Job. */
struct docket {
    int64_t grounds;   /* Ends of pods that its policy names, and Commands. */
    int64_t reactions; /* Restarts and stops, each of which needs grounds of its own. */
    int64_t successes;
    int64_t fewest_replicas;
    json_t *last_ended[JOB_PODS_MOST]; /* By index; only those that are not to be made again. */
    int64_t version_owed;              /* An eviction that it must act on has raised this. */

    const char *phase; /* These as its status last had them. */
    int64_t retries;
};

static const char *const active_phases[] = {"", "Pending", "Running", "Restarting"};
static const char *const passing_phases[] = {"", "Restarting", "Aborting", "Terminating",
                                             "Completing"};
static const char *const stopped_phases[] = {"Aborting", "Aborted", "Terminating", "Terminated"};
static const char *const final_phases[] = {"Completed", "Failed", "Terminated"};

static const char *state_of(json_t *job, const char *field)
{
    return text_or(member_text(json_object_get(job, "status"), "state", field), "");
}

static bool is_active(json_t *job)
{
    return strings_contain(STRINGS_OF(active_phases), state_of(job, "phase"));
}

static int64_t replicas_of(json_t *job)
{
    return json_integer_value(json_object_get(task_of(job), "replicas"));
}

static int64_t noted_number(json_t *pod, const char *key)
{
    int64_t number = 0;
    text_to_int(annotation_of(pod, key), &number);
    return number;
}

static int64_t run_of(json_t *pod)
{
    return noted_number(pod, "volcano.sh/job-version");
}

static int64_t index_of(json_t *pod)
{
    return noted_number(pod, "volcano.sh/task-index");
}

static bool acts_on(json_t *job, const char *event)
{
    json_t *events = json_object_get(policy_of(job), "events");
    for (size_t i = 0; i < json_array_size(events); i++) {
        if (text_equal(json_string_value(json_array_get(events, i)), event))
            return true;
    }
    return false;
}

static bool was_rejected(json_t *pod)
{
    return text_equal(member_text(pod, "status", "reason"), REJECTION_REASON);
}

static void open_docket(struct job_judge *judge, json_t *job)
{
    struct docket *docket = arena_alloc(&judge->world->store.arena, 1, sizeof *docket);
    *docket = (struct docket){.fewest_replicas = replicas_of(job), .phase = ""};
    map_put(&judge->dockets, uid_of(job), docket);
}

static const char *status_wrong(const struct docket *docket, json_t *job)
{
    const char *phase = state_of(job, "phase");
    bool was_invalid = docket->fewest_replicas < member_number(job, "spec", "minAvailable");
    if (docket->reactions > docket->grounds)
        return "is restarted or stopped more often than it had cause";
    if (text_equal(phase, docket->phase))
        return NULL;
    if (strings_contain(STRINGS_OF(final_phases), docket->phase) && !was_invalid)
        return "leaves a final phase";
    if (text_equal(phase, "Completed") &&
        docket->successes < member_number(job, "spec", "minAvailable"))
        return "is Completed with too few successes";
    return NULL;
}

static void judge_status(struct job_judge *judge, struct docket *docket, json_t *job)
{
    struct world *world = judge->world;
    const char *phase = state_of(job, "phase");
    int64_t restarts = member_number(job, "status", "retryCount") - docket->retries;
    docket->retries += restarts;
    docket->reactions += restarts + (strings_contain(STRINGS_OF(stopped_phases), phase) &&
                                     !strings_contain(STRINGS_OF(stopped_phases), docket->phase));
    const char *wrong = restarts < 0 ? "forgets a retry" : status_wrong(docket, job);
    if (wrong)
        world_fail(world, "Job %s %s", name_of(job), wrong);
    world->counts[DONE_JOB_RESTART] += restarts;
    if (text_equal(phase, docket->phase))
        return;
    if (world->is_untouched && text_equal(docket->phase, "Running"))
        world_fail(world, "Job %s is %s after mere restarts", name_of(job), phase);
    world->counts[DONE_JOB_END] += strings_contain(STRINGS_OF(final_phases), phase);
    docket->phase = arena_strdup(&world->store.arena, phase);
}

static void observe_job(struct job_judge *judge, const struct change *change)
{
    json_t *job = change->object;
    if (change->happening == CREATED)
        open_docket(judge, job);
    struct docket *docket = map_get(&judge->dockets, uid_of(job));
    docket->fewest_replicas = min64(docket->fewest_replicas, replicas_of(job));
    if (change->author != BY_CONTROLLER)
        return;
    if (change->happening == DOOMED &&
        (is_active(job) || !member(job, "spec", "ttlSecondsAfterFinished")))
        world_fail(judge->world, "Job %s is deleted before its time", name_of(job));
    judge_status(judge, docket, job);
}

static bool repeats_work(const struct docket *docket, json_t *pod)
{
    json_t *earlier = docket->last_ended[index_of(pod)];
    return earlier && run_of(earlier) == run_of(pod);
}

/* A restart or a stop must be on record before any pod is deleted for it. */
static bool is_condemned(const struct docket *docket, json_t *job, json_t *pod)
{
    return has_ended(pod) || repeats_work(docket, pod) ||
           run_of(pod) < member_number(job, "status", "version") ||
           index_of(pod) >= docket->fewest_replicas;
}

/* The controller owes nothing for a pod that it may not have recorded. */
static bool is_on_record(json_t *job, json_t *pod)
{
    return text_equal(state_of(job, "phase"), "Running") && is_in_phase(pod, "Running") &&
           member_number(job, "status", "running") == replicas_of(job) &&
           index_of(pod) < member_number(job, "spec", "minAvailable") &&
           run_of(pod) == member_number(job, "status", "version");
}

static void enter_deletion(struct job_judge *judge, struct docket *docket, json_t *job,
                           const struct change *change)
{
    json_t *pod = change->object;
    if (change->author == BY_CONTROLLER) {
        if (!is_condemned(docket, job, pod))
            world_fail(judge->world, "the controller deletes %s for no reason", name_of(pod));
    } else if (acts_on(job, "PodEvicted")) {
        /* One that failed unseen counts as evicted, but has been entered already. */
        docket->grounds += !is_in_phase(pod, "Failed") || was_rejected(pod);
        if (is_on_record(job, pod))
            docket->version_owed = run_of(pod) + 1;
    }
}

static void observe_pod(struct job_judge *judge, const struct change *change)
{
    json_t *pod = change->object;
    json_t *job = live_owner_of(&judge->world->store, pod);
    struct docket *docket = job ? map_get(&judge->dockets, uid_of(job)) : NULL;
    if (!docket)
        return;
    if (change->happening == DOOMED) {
        enter_deletion(judge, docket, job, change);
    } else if (has_ended(pod) && !is_terminating(pod) && !map_get(&judge->pods, uid_of(pod))) {
        map_put(&judge->pods, uid_of(pod), pod);
        docket->successes += is_in_phase(pod, "Succeeded");
        if (is_in_phase(pod, "Failed") && !was_rejected(pod) && acts_on(job, "PodFailed"))
            docket->grounds++;
        else if (!was_rejected(pod))
            docket->last_ended[index_of(pod)] = pod;
    }
}

void job_judge_observe(struct job_judge *judge, const struct change *change)
{
    if (text_equal(change->resource, "jobs")) {
        observe_job(judge, change);
    } else if (text_equal(change->resource, "pods")) {
        observe_pod(judge, change);
    } else if (text_equal(change->resource, "commands") && change->happening == CREATED) {
        struct docket *docket =
            map_get(&judge->dockets, member_text(change->object, "target", "uid"));
        docket->grounds +=
            !text_equal(json_string_value(json_object_get(change->object, "action")), "ResumeJob");
    }
}

struct belongings {
    int64_t pending, running, failed;
    json_t *group;
};

static struct belongings belongings_of(struct store *store, json_t *job)
{
    struct belongings own = {0};
    STORE_FOR_EACH (pod, store, "pods") {
        if (live_owner_of(store, pod) != job)
            continue;
        own.pending += is_in_phase(pod, "Pending");
        own.running += is_in_phase(pod, "Running");
        own.failed += is_in_phase(pod, "Failed");
    }
    STORE_FOR_EACH (group, store, "podgroups") {
        if (live_owner_of(store, group) == job)
            own.group = group;
    }
    return own;
}

static const char *active_wrong(const struct docket *docket, json_t *job, struct belongings own)
{
    int64_t ended =
        member_number(job, "status", "succeeded") + member_number(job, "status", "failed");
    bool is_admitted = own.group && !is_in_phase(own.group, "Pending");
    if (own.pending != member_number(job, "status", "pending") ||
        own.running != member_number(job, "status", "running"))
        return "miscounts its pods";
    if (!own.group && !text_equal(state_of(job, "reason"), "QueueNotOpen"))
        return "has no group, and does not say why";
    if (is_admitted && own.pending + own.running + ended != replicas_of(job))
        return "has too many or too few pods";
    if (ended == replicas_of(job))
        return "goes on although all its pods have ended";
    if (own.pending && !member_number(job, "status", "failed") &&
        text_equal(text_at(condition_of(own.group, "Unschedulable"), "reason"), "NotEnoughTasks"))
        return "waits for pods that will never come";
    if (own.failed && acts_on(job, "PodFailed"))
        return "has not acted on a failure";
    if (member_number(job, "status", "version") < docket->version_owed)
        return "has not acted on an eviction";
    return NULL;
}

static const char *job_wrong(const struct job_judge *judge, json_t *job)
{
    struct store *store = &judge->world->store;
    struct belongings own = belongings_of(store, job);
    bool has_service = live_owner_of(store, store_get(store, "services", name_of(job))) == job;
    if (strings_contain(STRINGS_OF(passing_phases), state_of(job, "phase")))
        return "is stuck between phases";
    if (is_active(job) && own.running && member(job, "spec", "plugins") && !has_service)
        return "runs without its Service";
    if (is_active(job))
        return active_wrong(map_get(&judge->dockets, uid_of(job)), job, own);
    if (own.pending || own.running || own.group)
        return "has stopped, and keeps its group or an unfinished pod";
    if (member(job, "spec", "ttlSecondsAfterFinished") &&
        strings_contain(STRINGS_OF(final_phases), state_of(job, "phase")))
        return "outlives its time to live";
    return NULL;
}

bool jobs_are_in_order(const struct job_judge *judge, struct err *err)
{
    struct store *store = &judge->world->store;
    STORE_FOR_EACH (job, store, "jobs") {
        const char *wrong = job_wrong(judge, job);
        if (wrong)
            return err_set(err, "Job %s %s", name_of(job), wrong);
    }
    json_t *command = *store_list(store, "commands");
    return !command || err_set(err, "%s is never obeyed", name_of(command));
}

void job_judge_free(struct job_judge *judge)
{
    map_free(&judge->dockets);
    map_free(&judge->pods);
}
