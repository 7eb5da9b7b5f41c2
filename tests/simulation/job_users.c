#include "simulation/job_users.h"

#include <stdio.h>

#include "simulation/collector.h"
#include "simulation/kubelet.h"
#include "simulation/teams.h"
#include "simulation/tenants.h"

#define JOB_NAMES 4
#define SPARE_PODS_MOST 2
#define LEAST_MOST (JOB_PODS_MOST - SPARE_PODS_MOST)
#define RETRIES_MOST 6

json_t *task_of(const json_t *job)
{
    return json_array_get(member(job, "spec", "tasks"), 0);
}

json_t *policy_of(const json_t *job)
{
    return json_array_get(member(job, "spec", "policies"), 0);
}

static json_t *make_policies(struct world *world)
{
    static const char *const policies[] = {
        "[]",
        "[{\"events\": [\"PodFailed\", \"PodEvicted\"], \"action\": \"RestartJob\"}]",
        "[{\"events\": [\"PodFailed\", \"PodEvicted\"], \"action\": \"RestartJob\"}]",
        "[{\"events\": [\"PodFailed\"], \"action\": \"RestartJob\", \"timeout\": \"10s\"}]",
        "[{\"events\": [\"PodFailed\"], \"action\": \"RestartPod\"}]",
        "[{\"events\": [\"PodFailed\"], \"action\": \"AbortJob\"}]",
        "[{\"events\": [\"PodFailed\", \"PodEvicted\"], \"action\": \"TerminateJob\"}]",
        "[{\"events\": [\"TaskCompleted\"], \"action\": \"CompleteJob\"}]",
    };
    return parse_json(PICK(world, policies));
}

/* A few are invalid, as they need more pods than they have. */
static void create_job(struct world *world, const char *name)
{
    int least = 1 + world_pick(world, LEAST_MOST);
    int replicas = world_one_in(world, 20) ? least - 1 : least + world_one_in(world, 3);
    json_t *task = json_pack("{s:s, s:i, s:i, s:{s:o}}", "name", "main", "replicas", replicas,
                             "minAvailable", least, "template", "spec", tenants_make_spec(world));
    json_t *spec = json_pack("{s:i, s:[o], s:o}", "minAvailable", least, "tasks", task, "policies",
                             make_policies(world));
    json_object_set_new(spec, "queue", json_string(teams_pick_queue(world)));
    json_object_set_new(spec, "maxRetry", json_integer(1 + world_pick(world, RETRIES_MOST)));
    if (world_one_in(world, 4))
        json_object_set_new(spec, "plugins", json_pack("{s:[]}", "svc"));
    if (world_one_in(world, 4))
        json_object_set_new(spec, "ttlSecondsAfterFinished", json_integer(world_pick(world, 10)));
    store_create(&world->store, "jobs",
                 json_pack("{s:{s:s, s:s}, s:o}", "metadata", "name", name, "namespace", "open",
                           "spec", spec));
}

static void command(struct world *world, json_t *job)
{
    static const char *const actions[] = {"AbortJob", "ResumeJob", "ResumeJob", "RestartJob"};
    json_t *metadata =
        json_pack("{s:o, s:s}", "name", json_sprintf("command-%zu", world->store.version),
                  "namespace", "open");
    json_t *target = json_pack("{s:s, s:s, s:s, s:s}", "apiVersion", "batch.volcano.sh/v1alpha1",
                               "kind", "Job", "name", name_of(job), "uid", uid_of(job));
    store_create(&world->store, "commands",
                 json_pack("{s:o, s:s, s:o}", "metadata", metadata, "action", PICK(world, actions),
                           "target", target));
}

static void scale(struct world *world, json_t *job)
{
    json_t *task = json_copy(task_of(job));
    json_object_set_new(task, "replicas",
                        json_integer(member_number(job, "spec", "minAvailable") +
                                     world_pick(world, SPARE_PODS_MOST + 1)));
    store_patch(&world->store, "jobs", job, json_pack("{s:{s:[o]}}", "spec", "tasks", task));
}

static void trouble_pod(struct world *world, json_t *pod)
{
    int roll = world_pick(world, 6);
    if (roll < 1)
        store_remove(&world->store, "pods", pod);
    else if (roll < 2)
        store_delete(&world->store, "pods", pod);
    else if (is_in_phase(pod, "Running"))
        kubelet_end(world, pod, roll < 4 ? "Failed" : "Succeeded");
}

static void run_pods(struct world *world, json_t *job)
{
    bool work_is_done = world_one_in(world, 6);
    STORE_FOR_EACH (pod, &world->store, "pods") {
        if (live_owner_of(&world->store, pod) != job)
            continue;
        if (work_is_done && is_in_phase(pod, "Running"))
            kubelet_end(world, pod, "Succeeded");
        else if (world_one_in(world, 4))
            trouble_pod(world, pod);
    }
}

void job_users_act(struct world *world)
{
    char name[sizeof "job-2147483647"];
    snprintf(name, sizeof name, "job-%d", world_pick(world, JOB_NAMES));
    json_t *job = store_get(&world->store, "jobs", name);
    int roll = world_pick(world, 20);
    if (!job)
        create_job(world, name);
    else if (roll < 2)
        store_remove(&world->store, "jobs", job);
    else if (roll < 4)
        command(world, job);
    else if (roll < 5)
        scale(world, job);
    else
        run_pods(world, job);
}
