#include "simulation/tenants.h"

#include <stdio.h>

#include "base/text.h"
#include "simulation/kubelet.h"
#include "simulation/teams.h"
#include "simulation/volumes.h"

#define AVERSION                                                                                   \
    "{\"podAntiAffinity\": {\"requiredDuringSchedulingIgnoredDuringExecution\": "                  \
    "[{\"topologyKey\": \"host\", \"labelSelector\": {\"matchLabels\": {\"noisy\": \"yes\"}}}]}}"

static json_t *make_container(struct world *world, const char *name, int cpus)
{
    static const int sizes_mib[] = {0, 4000, 6000, 6000, 10000};
    json_t *limits = json_pack("{s:i}", "cpu", cpus);
    if (!world_one_in(world, 6)) {
        json_object_set_new(limits, "nvidia.com/gpu", json_integer(1 + world_one_in(world, 8)));
        json_object_set_new(limits, "nvidia.com/gpumem", json_integer(PICK(world, sizes_mib)));
    }
    return json_pack("{s:s, s:s, s:{s:o}}", "name", name, "image", "any", "resources", "limits",
                     limits);
}

json_t *tenants_make_spec(struct world *world)
{
    json_t *main = make_container(world, "main", 1 + world_pick(world, 3));
    return json_pack("{s:s, s:i, s:[o]}", "schedulerName", "allot", "priority",
                     world_pick(world, TOP_PRIORITY + 1), "containers", main);
}

static json_t *make_varied_spec(struct world *world)
{
    json_t *spec = tenants_make_spec(world);
    if (world_one_in(world, 15))
        json_object_set_new(spec, "schedulerName", json_string("other"));
    if (world_one_in(world, 4)) {
        json_t *init = make_container(world, "init", 0);
        if (world_one_in(world, 2))
            json_object_set_new(init, "restartPolicy", json_string("Always"));
        json_object_set_new(spec, "initContainers", json_pack("[o]", init));
    }
    if (world_one_in(world, 10))
        json_object_set_new(spec, "schedulingGates", json_pack("[{s:s}]", "name", "gate"));
    if (world_one_in(world, 5))
        json_object_set_new(spec, "affinity", parse_json(AVERSION));
    return spec;
}

static void create_pod(struct world *world, const char *name)
{
    json_t *metadata = json_pack("{s:s, s:s}", "name", name, "namespace",
                                 world_one_in(world, 3) ? CAPPED_NAMESPACE : "open");
    json_t *pod = json_pack("{s:o, s:o}", "metadata", metadata, "spec", make_varied_spec(world));
    if (world_one_in(world, 4))
        json_object_set_new(metadata, "labels", json_pack("{s:s}", "noisy", "yes"));
    if (world->cast >= CAST_TEAMS)
        json_object_set_new(metadata, "annotations",
                            json_pack("{s:s}", QUEUE_ANNOTATION, teams_pick_queue(world)));
    if (world_one_in(world, 5))
        volumes_add_claim(&world->store, pod);
    store_create(&world->store, "pods", pod);
}

static void change_pod(struct world *world, json_t *pod)
{
    static const char *const patches[] = {
        "{\"metadata\": {\"annotations\": {\"" RECORD_ANNOTATION "\": \"x\"}}}",
        "{\"spec\": {\"schedulingGates\": null}}",
        "{\"metadata\": {\"labels\": {\"touched\": \"yes\"}}}",
    };
    int roll = world_pick(world, 10);
    if (roll < 3)
        store_remove(&world->store, "pods", pod);
    else if (roll < 6)
        store_doom(&world->store, "pods", pod);
    else if (roll < 7)
        kubelet_end(world, pod, "Succeeded");
    else
        store_patch(&world->store, "pods", pod, parse_json(PICK(world, patches)));
}

void tenants_act(struct world *world)
{
    /* Few, so that they are reused, and fewer where others want room too. */
    static const int name_counts[CAST_COUNT] = {30, 15, 6, 6};
    char name[sizeof "pod-2147483647"];
    snprintf(name, sizeof name, "pod-%d", world_pick(world, name_counts[world->cast]));
    json_t *pod = store_get(&world->store, "pods", name);
    if (pod)
        change_pod(world, pod);
    else
        create_pod(world, name);
}

void tenants_init(struct world *world)
{
    store_create(&world->store, "resourcequotas",
                 json_pack("{s:{s:s, s:s}, s:{s:{s:i}}}", "metadata", "name", "gpus", "namespace",
                           CAPPED_NAMESPACE, "spec", "hard", "limits.nvidia.com/gpumem",
                           QUOTA_MIB));
}

bool is_under_quota(json_t *pod)
{
    return text_equal(member_text(pod, "metadata", "namespace"), CAPPED_NAMESPACE);
}

bool is_for_allot(json_t *pod)
{
    return !member(pod, "spec", "schedulingGates") &&
           text_equal(member_text(pod, "spec", "schedulerName"), "allot");
}
