#include "simulation/teams.h"

#include <inttypes.h>
#include <stdio.h>

#include "simulation/kubelet.h"
#include "simulation/tenants.h"

#define GANG_SIZE_MOST 4

static const char *const queue_specs[][2] = {
    {"lab", "{\"weight\": 2}"},
    {CAPPED_QUEUE, "{\"parent\": \"lab\", \"capability\": {\"nvidia.com/gpu\": 3}}"},
    {"in-turn", "{\"parent\": \"lab\", \"dequeueStrategy\": \"fifo\"}"},
    {"owed", "{\"deserved\": {\"nvidia.com/gpu\": 3}, \"guarantee\": {\"resource\": "
             "{\"nvidia.com/gpu\": 1}}}"},
};

static const char *const leaves[] = {"default", CAPPED_QUEUE, "in-turn", "owed"};

void teams_init(struct world *world)
{
    for (size_t i = 0; i < COUNT_OF(queue_specs); i++)
        store_create(&world->store, "queues",
                     json_pack("{s:{s:s}, s:o}", "metadata", "name", queue_specs[i][0], "spec",
                               parse_json(queue_specs[i][1])));
}

const char *teams_pick_queue(struct world *world)
{
    return PICK(world, leaves);
}

json_t *group_of(struct store *store, json_t *pod)
{
    return store_get(store, "podgroups", annotation_of(pod, GROUP_ANNOTATION));
}

static void create_member(struct world *world, json_t *group, const char *name)
{
    json_t *metadata = json_pack("{s:s, s:s, s:{s:s}}", "name", name, "namespace", "open",
                                 "annotations", GROUP_ANNOTATION, name_of(group));
    store_create(&world->store, "pods",
                 json_pack("{s:o, s:o}", "metadata", metadata, "spec",
                           json_copy(member(group, "plan", "template"))));
}

/* Calls `visit` with each name that a member may have, and the pod of that name or NULL. */
static void for_each_place(struct world *world, json_t *group,
                           void (*visit)(struct world *, json_t *group, const char *name,
                                         json_t *pod))
{
    for (int64_t i = 0; i < member_number(group, "plan", "size"); i++) {
        char *name = text_printf("%s-%" PRId64, name_of(group), i);
        visit(world, group, name, store_get(&world->store, "pods", name));
        free(name);
    }
}

static void clear_place(struct world *world, json_t *group, const char *name, json_t *pod)
{
    (void)group;
    (void)name;
    if (pod)
        store_remove(&world->store, "pods", pod);
}

static void fill_place(struct world *world, json_t *group, const char *name, json_t *pod)
{
    bool has_failed = is_in_phase(pod, "Failed");
    if (has_failed)
        store_remove(&world->store, "pods", pod);
    if (!pod || has_failed)
        create_member(world, group, name);
}

static void trouble_place(struct world *world, json_t *group, const char *name, json_t *pod)
{
    static const char *const phases[] = {"Failed", "Succeeded"};
    if (!pod || !world_one_in(world, 4))
        return;
    if (world_one_in(world, 2) || !node_of(pod))
        clear_place(world, group, name, pod);
    else
        kubelet_end(world, pod, PICK(world, phases));
}

/* `plan` is the controller's own, and no field of a PodGroup. Some gangs never get enough pods. */
static void create_group(struct world *world, const char *name, size_t index)
{
    static const char *const modes[] = {"hard", "soft"};
    int size = 2 + world_pick(world, GANG_SIZE_MOST - 1);
    int least = world_one_in(world, 8) ? size + 1 : size - world_pick(world, 2);
    json_t *metadata = json_pack("{s:s, s:s}", "name", name, "namespace", "open");
    json_t *spec =
        json_pack("{s:i, s:s}", "minMember", least, "queue", leaves[index % COUNT_OF(leaves)]);
    if (world_one_in(world, 5))
        json_object_set_new(
            spec, "networkTopology",
            json_pack("{s:s, s:s}", "mode", PICK(world, modes), "highestTierName", "host"));
    store_create(&world->store, "podgroups",
                 json_pack("{s:o, s:o, s:{s:i, s:o}}", "metadata", metadata, "spec", spec, "plan",
                           "size", size, "template", tenants_make_spec(world)));
}

static void change_queue(struct world *world)
{
    json_t *queue = store_get(&world->store, "queues", teams_pick_queue(world));
    int weight = 1 + world_pick(world, 3);
    int running = world_pick(world, 3);
    if (queue)
        store_patch(&world->store, "queues", queue,
                    json_pack("{s:{s:i}, s:{s:s, s:i}}", "spec", "weight", weight, "status",
                              "state", world_one_in(world, 6) ? "Closed" : "Open", "running",
                              running));
}

void teams_act(struct world *world)
{
    char name[sizeof "gang-2147483647"];
    int index = world_pick(world, world->cast == CAST_TEAMS ? 6 : 1);
    snprintf(name, sizeof name, "gang-%d", index);
    json_t *group = store_get(&world->store, "podgroups", name);
    if (world_one_in(world, 10)) {
        change_queue(world);
    } else if (!group) {
        create_group(world, name, (size_t)index);
    } else if (world_one_in(world, 2)) {
        for_each_place(world, group, trouble_place);
    } else {
        for_each_place(world, group, clear_place);
        store_remove(&world->store, "podgroups", group);
    }
}

void teams_replace_lost_pods(struct world *world)
{
    STORE_FOR_EACH (group, &world->store, "podgroups")
        for_each_place(world, group, fill_place);
}
