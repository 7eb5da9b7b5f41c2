#include "support/teams.h"

#include <stdio.h>

#include "base/text.h"
#include "support/judge.h"

#define GROUP_NAMES 6
#define GANG_SIZE_MOST 4

static const char *const queue_specs[][2] = {
    {"lab", "{\"weight\": 2}"},
    {CAPPED_QUEUE, "{\"parent\": \"lab\", \"capability\": {\"nvidia.com/gpu\": 3}}"},
    {"in-turn", "{\"parent\": \"lab\", \"dequeueStrategy\": \"fifo\"}"},
    {"owed", "{\"deserved\": {\"nvidia.com/gpu\": 3}, \"guarantee\": {\"resource\": "
             "{\"nvidia.com/gpu\": 1}}}"},
};

static const char *const leaves[] = {"default", CAPPED_QUEUE, "in-turn", "owed"};

static void put(struct tenants *tenants, const char *resource, json_t *object)
{
    store_put(tenants->store, resource, object);
    json_decref(object);
}

void teams_init(struct tenants *tenants)
{
    tenants->has_teams = true;
    for (size_t i = 0; i < COUNT_OF(queue_specs); i++)
        put(tenants, "queues",
            json_pack("{s:{s:s}, s:o}", "metadata", "name", queue_specs[i][0], "spec",
                      json_loads(queue_specs[i][1], 0, NULL)));
}

const char *teams_pick_queue(struct tenants *tenants)
{
    return leaves[tenants_pick(tenants, COUNT_OF(leaves))];
}

json_t *group_of(struct store *store, json_t *pod)
{
    const char *name =
        member_text(json_object_get(pod, "metadata"), "annotations", GROUP_ANNOTATION);
    return name ? store_get(store, "podgroups", name) : NULL;
}

static void create_member(struct tenants *tenants, json_t *group, const char *name)
{
    json_t *metadata = json_pack("{s:s, s:s, s:o, s:{s:O}}", "name", name, "namespace", "open",
                                 "uid", json_sprintf("uid-%d", tenants->pods_made++), "annotations",
                                 GROUP_ANNOTATION, member(group, "metadata", "name"));
    put(tenants, "pods",
        json_pack("{s:o, s:o}", "metadata", metadata, "spec",
                  json_deep_copy(member(group, "plan", "template"))));
}

/* Calls `visit` with each name that a member may have, and the pod of that name or NULL. */
static void for_each_place(struct tenants *tenants, json_t *group,
                           void (*visit)(struct tenants *, json_t *group, const char *name,
                                         json_t *pod))
{
    for (json_int_t i = 0; i < json_integer_value(member(group, "plan", "size")); i++) {
        char *name = text_printf("%s-%lld", member_text(group, "metadata", "name"), i);
        visit(tenants, group, name, store_get(tenants->store, "pods", name));
        free(name);
    }
}

static void clear_place(struct tenants *tenants, json_t *group, const char *name, json_t *pod)
{
    (void)group;
    (void)name;
    if (pod)
        tenants_remove_pod(tenants, pod);
}

static void fill_place(struct tenants *tenants, json_t *group, const char *name, json_t *pod)
{
    bool has_failed = text_equal(member_text(pod, "status", "phase"), "Failed");
    if (has_failed)
        tenants_remove_pod(tenants, pod);
    if (!pod || has_failed)
        create_member(tenants, group, name);
}

static void trouble_place(struct tenants *tenants, json_t *group, const char *name, json_t *pod)
{
    static const char *const phases[] = {"Running", "Running", "Failed", "Succeeded"};
    if (!pod || tenants_pick(tenants, 3))
        return;
    if (!tenants_pick(tenants, 3) || !member(pod, "spec", "nodeName"))
        clear_place(tenants, group, name, pod);
    else if (json_object_get(tenants->placed, member_text(pod, "metadata", "uid")))
        tenants_set_phase(tenants, pod, phases[tenants_pick(tenants, COUNT_OF(phases))]);
}

/* `plan` is the controller's own, and no field of a PodGroup. Some gangs never get enough pods. */
static void create_group(struct tenants *tenants, const char *name, size_t index)
{
    int size = 2 + tenants_pick(tenants, GANG_SIZE_MOST - 1);
    int least = tenants_pick(tenants, 8) ? size - tenants_pick(tenants, 2) : size + 1;
    json_t *template =
        json_pack("{s:s, s:i, s:[o]}", "schedulerName", "allot", "priority",
                  tenants_pick(tenants, TOP_PRIORITY + 1), "containers",
                  tenants_make_container(tenants, "main", 1 + tenants_pick(tenants, 3)));
    json_t *metadata = json_pack("{s:s, s:s, s:o}", "name", name, "namespace", "open", "uid",
                                 json_sprintf("uid-%d", tenants->pods_made++));
    json_t *spec =
        json_pack("{s:i, s:s}", "minMember", least, "queue", leaves[index % COUNT_OF(leaves)]);
    if (!tenants_pick(tenants, 5))
        json_object_set_new(spec, "networkTopology",
                            json_pack("{s:s, s:s}", "mode",
                                      tenants_pick(tenants, 2) ? "hard" : "soft", "highestTierName",
                                      "host"));
    put(tenants, "podgroups",
        json_pack("{s:o, s:o, s:{s:i, s:o}}", "metadata", metadata, "spec", spec, "plan", "size",
                  size, "template", template));
}

static void change_queue(struct tenants *tenants)
{
    json_t *queue = store_get(tenants->store, "queues", teams_pick_queue(tenants));
    if (!queue)
        return;
    merge_patch(queue,
                json_pack("{s:{s:i}, s:{s:s, s:i}}", "spec", "weight", 1 + tenants_pick(tenants, 3),
                          "status", "state", tenants_pick(tenants, 6) ? "Open" : "Closed",
                          "running", tenants_pick(tenants, 3)));
    store_put(tenants->store, "queues", queue);
}

void teams_act(struct tenants *tenants)
{
    char name[sizeof "gang-2147483647"];
    int index = tenants_pick(tenants, GROUP_NAMES);
    snprintf(name, sizeof name, "gang-%d", index);
    json_t *group = store_get(tenants->store, "podgroups", name);
    if (!tenants_pick(tenants, 10)) {
        change_queue(tenants);
    } else if (!group) {
        create_group(tenants, name, (size_t)index);
    } else if (tenants_pick(tenants, 2)) {
        for_each_place(tenants, group, trouble_place);
    } else {
        for_each_place(tenants, group, clear_place);
        store_delete(tenants->store, "podgroups", name);
    }
}

void teams_replace_lost_pods(struct tenants *tenants)
{
    json_t *groups = store_all(tenants->store, "podgroups");
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
        for_each_place(tenants, json_object_iter_value(at), fill_place);
}
