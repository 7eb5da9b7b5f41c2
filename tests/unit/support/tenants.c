#include "support/tenants.h"

#include <stdio.h>

#include "base/text.h"
#include "support/judge.h"
#include "support/plugin.h"
#include "support/teams.h"
#include "support/volumes.h"

#define POD_NAMES 30 /* Few, so that names are reused. */

#define AVERSION                                                                                   \
    "{\"podAntiAffinity\": {\"requiredDuringSchedulingIgnoredDuringExecution\": "                  \
    "[{\"topologyKey\": "                                                                          \
    "\"host\", \"labelSelector\": {\"matchLabels\": {\"noisy\": \"yes\"}}}]}}"

int tenants_pick(struct tenants *tenants, int count)
{
    return (int)rng_between(tenants->rng, 0, count - 1);
}

static json_t *make_inventory(struct tenants *tenants, int node)
{
    struct buf text = {0};
    for (int card = 0; card < CARDS; card++) {
        if (tenants_pick(tenants, 12))
            buf_printf(&text, "GPU-%d-%d,4,%d,100,NVIDIA T4,0,%s:", node, card, CARD_MIB,
                       tenants_pick(tenants, 12) ? "true" : "false");
    }
    json_t *inventory = json_string(tenants_pick(tenants, 20) ? buf_text(&text) : "GPU-0,4,160");
    buf_free(&text);
    return inventory;
}

static void publish_node(struct tenants *tenants, int node)
{
    bool counted = node == NODES - 1;
    int gpus = counted ? CARDS : 4 * CARDS;
    json_t *name = json_sprintf("node-%d", node);
    const char *lock = lock_of(store_get(tenants->store, "nodes", json_string_value(name)));
    json_t *annotations = json_pack(
        "{s:s*, s:s*, s:o*}", "allot.dev/agent", node < LOCKING_NODES ? NULL : "", LOCK, lock,
        "hami.io/node-nvidia-register", counted ? NULL : make_inventory(tenants, node));
    json_t *metadata = json_pack("{s:O, s:{s:o}, s:o}", "name", name, "labels", "host", name,
                                 "annotations", annotations);
    json_t *allocatable =
        json_pack("{s:i, s:i, s:i}", "pods", 110, "cpu", tenants_pick(tenants, 10) ? NODE_CPUS : 1,
                  "nvidia.com/gpu", tenants_pick(tenants, 10) ? gpus : 0);
    json_t *object =
        json_pack("{s:o, s:{s:b}, s:{s:o}}", "metadata", metadata, "spec", "unschedulable",
                  !tenants_pick(tenants, 10), "status", "allocatable", allocatable);
    store_put(tenants->store, "nodes", object);
    json_decref(object);
}

json_t *tenants_make_container(struct tenants *tenants, const char *name, int cpus)
{
    static const int sizes_mib[] = {0, 4000, 6000, 6000, 10000};
    json_t *limits = json_pack("{s:i}", "cpu", cpus);
    int size_mib = sizes_mib[tenants_pick(tenants, COUNT_OF(sizes_mib))];
    if (tenants_pick(tenants, 6))
        merge_patch(limits,
                    json_pack("{s:i, s:i}", "nvidia.com/gpu", tenants_pick(tenants, 8) ? 1 : 2,
                              "nvidia.com/gpumem", size_mib));
    return json_pack("{s:s, s:{s:o}}", "name", name, "resources", "limits", limits);
}

static json_t *make_spec(struct tenants *tenants)
{
    json_t *main = tenants_make_container(tenants, "main", 1 + tenants_pick(tenants, 3));
    json_t *spec = json_pack("{s:s, s:i, s:[o]}", "schedulerName",
                             tenants_pick(tenants, 15) ? "allot" : "other", "priority",
                             tenants_pick(tenants, TOP_PRIORITY + 1), "containers", main);
    if (!tenants_pick(tenants, 4)) {
        json_t *init = tenants_make_container(tenants, "init", 0);
        if (tenants_pick(tenants, 2))
            json_object_set_new(init, "restartPolicy", json_string("Always"));
        json_object_set_new(spec, "initContainers", json_pack("[o]", init));
    }
    if (!tenants_pick(tenants, 10))
        json_object_set_new(spec, "schedulingGates", json_pack("[{s:s}]", "name", "gate"));
    if (!tenants_pick(tenants, 5))
        json_object_set_new(spec, "affinity", json_loads(AVERSION, 0, NULL));
    return spec;
}

static void create_pod(struct tenants *tenants, const char *name)
{
    json_t *metadata = json_pack("{s:s, s:s, s:o}", "name", name, "namespace",
                                 tenants_pick(tenants, 3) ? "open" : "capped", "uid",
                                 json_sprintf("uid-%d", tenants->pods_made++));
    json_t *pod = json_pack("{s:o, s:o}", "metadata", metadata, "spec", make_spec(tenants));
    if (!tenants_pick(tenants, 4))
        json_object_set_new(metadata, "labels", json_pack("{s:s}", "noisy", "yes"));
    if (tenants->has_teams)
        json_object_set_new(metadata, "annotations",
                            json_pack("{s:s}", QUEUE_ANNOTATION, teams_pick_queue(tenants)));
    if (!tenants_pick(tenants, 5))
        volumes_add_claim(tenants->store, pod);
    store_put(tenants->store, "pods", pod);
    json_decref(pod);
}

void tenants_remove_pod(struct tenants *tenants, json_t *pod)
{
    json_object_del(tenants->placed, member_text(pod, "metadata", "uid"));
    volumes_remove_claim(tenants->store, pod);
    store_delete(tenants->store, "pods", member_text(pod, "metadata", "name"));
}

void tenants_set_phase(struct tenants *tenants, json_t *pod, const char *phase)
{
    merge_patch(pod, json_pack("{s:{s:s}}", "status", "phase", phase));
    if (!text_equal(phase, "Running"))
        json_object_del(tenants->placed, member_text(pod, "metadata", "uid"));
    store_put(tenants->store, "pods", pod);
}

static void change_pod(struct tenants *tenants, json_t *pod)
{
    static const char *const patches[] = {
        "{\"metadata\": {\"deletionTimestamp\": \"2030-01-01T00:00:00Z\"}}",
        "{\"metadata\": {\"annotations\": {\"hami.io/vgpu-devices-allocated\": \"x\"}}}",
        "{\"spec\": {\"schedulingGates\": null}}",
        "{\"metadata\": {\"labels\": {\"touched\": \"yes\"}}}",
    };
    int choice = tenants_pick(tenants, 2 * (COUNT_OF(patches) + 1));
    if (choice > (int)COUNT_OF(patches)) {
        tenants_remove_pod(tenants, pod);
    } else if (choice == (int)COUNT_OF(patches)) {
        tenants_set_phase(tenants, pod, "Succeeded");
    } else {
        merge_patch(pod, json_loads(patches[choice], 0, NULL));
        store_put(tenants->store, "pods", pod);
    }
}

/* Its lock goes with it, whatever bind is on its way. */
static void lose_node(struct tenants *tenants, const char *name)
{
    json_t *pods = store_all(tenants->store, "pods");
    for (void *at = json_object_iter(pods); at; at = json_object_iter_next(pods, at))
        json_object_set_new(tenants->excused,
                            member_text(json_object_iter_value(at), "metadata", "uid"),
                            json_true());
    store_delete(tenants->store, "nodes", name);
}

void tenants_act(struct tenants *tenants)
{
    char name[sizeof "node-2147483647"];
    if (tenants->has_teams && !tenants_pick(tenants, 4)) {
        teams_act(tenants);
        return;
    }
    if (tenants_pick(tenants, 6)) {
        snprintf(name, sizeof name, "pod-%d",
                 tenants_pick(tenants, tenants->has_teams ? POD_NAMES / 2 : POD_NAMES));
        json_t *pod = store_get(tenants->store, "pods", name);
        if (pod)
            change_pod(tenants, pod);
        else
            create_pod(tenants, name);
        return;
    }
    int node = tenants_pick(tenants, NODES);
    snprintf(name, sizeof name, "node-%d", node);
    if (!tenants_pick(tenants, 8) && store_get(tenants->store, "nodes", name))
        lose_node(tenants, name);
    else
        publish_node(tenants, node);
}

void tenants_catch_up(struct tenants *tenants)
{
    volumes_bind_claims(tenants->store);
    plugin_serve(tenants->store);
    json_t *pods = store_all(tenants->store, "pods");
    for (void *at = json_object_iter(pods); at;) {
        json_t *pod = json_object_iter_value(at);
        at = json_object_iter_next(pods, at);
        if (member(pod, "metadata", "deletionTimestamp"))
            tenants_remove_pod(tenants, pod);
    }
    teams_replace_lost_pods(tenants);
}

void tenants_init(struct tenants *tenants, struct store *store, struct rng *rng)
{
    *tenants = (struct tenants){store, rng, .placed = json_object(), .excused = json_object()};
    store->on_bind = judge_bind;
    store->on_delete = judge_eviction;
    store->context = tenants;
    volumes_init(store, NODES);
    json_t *quota =
        json_pack("{s:{s:s, s:s}, s:{s:{s:i}}}", "metadata", "name", "gpus", "namespace", "capped",
                  "spec", "hard", "limits.nvidia.com/gpumem", QUOTA_MIB);
    store_put(store, "resourcequotas", quota);
    json_decref(quota);
    for (int node = 0; node < NODES; node++)
        publish_node(tenants, node);
}

void tenants_disband(struct tenants *tenants)
{
    json_decref(tenants->placed);
    json_decref(tenants->excused);
}
