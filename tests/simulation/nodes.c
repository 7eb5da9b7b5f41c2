#include "simulation/nodes.h"

#include <stdio.h>

#include "simulation/admins.h"
#include "simulation/plugin.h"

#define SLOTS 4 /* Of a shared card. */

struct node_name {
    char text[sizeof "node-2147483647"];
};

static struct node_name node_name(int index)
{
    struct node_name name;
    snprintf(name.text, sizeof name.text, "node-%d", index);
    return name;
}

static bool is_unlucky(struct world *world, int one_in)
{
    return world->season != SEASON_THAW && world_one_in(world, one_in);
}

static json_t *make_inventory(struct world *world, int index)
{
    if (is_unlucky(world, 20))
        return json_string("GPU-0,4,160");
    struct buf text = {0};
    for (int card = 0; card < CARDS; card++) {
        if (is_unlucky(world, 12))
            world_note(world, FAULT_LOST_CARD, node_name(index).text);
        else
            buf_printf(&text, "GPU-%d-%d,%d,%d,100,NVIDIA T4,0,%s:", index, card, SLOTS, CARD_MIB,
                       is_unlucky(world, 12) ? "false" : "true");
    }
    json_t *inventory = json_string(buf_text(&text));
    buf_free(&text);
    return inventory;
}

static json_t *make_report(struct world *world, int index)
{
    bool is_counted = index == NODES - 1;
    int gpus = is_counted ? CARDS : SLOTS * CARDS;
    json_t *annotations =
        json_pack("{s:s*, s:o*}", "allot.dev/agent", index < LOCKING_NODES ? NULL : "",
                  "hami.io/node-nvidia-register", is_counted ? NULL : make_inventory(world, index));
    int cpus = is_unlucky(world, 10) ? 1 : NODE_CPUS;
    json_t *allocatable = json_pack("{s:i, s:i, s:i}", "pods", 110, "cpu", cpus, "nvidia.com/gpu",
                                    is_unlucky(world, 10) ? 0 : gpus);
    return json_pack("{s:{s:o}, s:{s:o}}", "metadata", "annotations", annotations, "status",
                     "allocatable", allocatable);
}

static void join(struct world *world, int index)
{
    json_t *node = make_report(world, index);
    json_t *name = json_string(node_name(index).text);
    json_t *labels = world->cast >= CAST_FLEET ? admins_make_features(world) : json_object();
    json_object_update_new(
        json_object_get(node, "metadata"),
        json_pack("{s:O, s:o}", "name", name, "labels", json_with(labels, "host", name)));
    store_create(&world->store, "nodes", node);
}

static void cordon_or_not(struct world *world, json_t *node)
{
    json_t *cordon = world_one_in(world, 4) ? json_true() : json_null();
    store_patch(&world->store, "nodes", node,
                json_pack("{s:{s:o}}", "spec", "unschedulable", cordon));
}

void nodes_init(struct world *world)
{
    for (int index = 0; index < NODES; index++)
        join(world, index);
}

void nodes_act(struct world *world)
{
    int index = world_pick(world, NODES);
    json_t *node = store_get(&world->store, "nodes", node_name(index).text);
    if (!node) {
        join(world, index);
    } else if (world_one_in(world, 10)) {
        world_note(world, FAULT_LOST_NODE, name_of(node));
        store_remove(&world->store, "nodes", node);
    } else if (world_one_in(world, 3)) {
        cordon_or_not(world, node);
    } else {
        store_patch(&world->store, "nodes", node, make_report(world, index));
    }
}

void nodes_mend(struct world *world)
{
    for (int index = 0; index < NODES; index++) {
        json_t *node = store_get(&world->store, "nodes", node_name(index).text);
        if (node)
            store_patch(
                &world->store, "nodes", node,
                json_with(make_report(world, index), "spec", json_pack("{s:n}", "unschedulable")));
        else
            join(world, index);
    }
}
