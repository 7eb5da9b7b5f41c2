#include "simulation/admins.h"

#include "base/text.h"

#define POLICY_NAME "cluster-policy"
#define USUAL_DRIVER "usual"
#define SPECIAL_DRIVER "special" /* The label of its nodes too. */

/* Each operand costs time in every round, and these go the same way as the toolkit. */
#define FEW_OPERANDS                                                                               \
    "{\"devicePlugin\": {\"enabled\": false}, \"gfd\": {\"enabled\": false},"                      \
    " \"dcgmExporter\": {\"enabled\": false}, \"migManager\": {\"enabled\": false}}"

static const char *const systems[] = {"22.04", "22.04", "24.04"};

json_t *cluster_policy(struct store *store)
{
    return store_get(store, "clusterpolicies", POLICY_NAME);
}

static json_t *driver_block(struct store *store)
{
    return member(cluster_policy(store), "spec", "driver");
}

json_t *upgrade_policy(struct store *store)
{
    return json_object_get(driver_block(store), "upgradePolicy");
}

json_t *driver_meant_for(struct store *store, const json_t *node)
{
    json_t *special = store_get(store, "nvidiadrivers", SPECIAL_DRIVER);
    json_t *usual = store_get(store, "nvidiadrivers", USUAL_DRIVER);
    if (!usual)
        return driver_block(store);
    return json_object_get(special && label_of(node, SPECIAL_DRIVER) ? special : usual, "spec");
}

json_t *admins_make_features(struct world *world)
{
    return json_pack("{s:s, s:s, s:s}", HARDWARE_LABEL, "true",
                     "feature.node.kubernetes.io/system-os_release.ID", "ubuntu", SYSTEM_LABEL,
                     PICK(world, systems));
}

/* Few, so that some changes go back to an earlier one. */
static json_t *pick_version(struct world *world)
{
    return world_one_in(world, 6)
               ? json_pack("{s:s}", "version", BROKEN_VERSION)
               : json_pack("{s:o}", "version", json_sprintf("58%d", world_pick(world, 4)));
}

static json_t *make_removal(struct world *world)
{
    bool forces = !world_one_in(world, 5);
    return json_pack("{s:b, s:i}", "force", forces, "timeoutSeconds", 5 + world_pick(world, 20));
}

static json_t *make_upgrade_policy(struct world *world)
{
    static const char *const outages[] = {"1", "2", "3", "\"25%\"", "\"50%\"", "\"100%\""};
    json_t *rules =
        json_pack("{s:b, s:i}", "autoUpgrade", true, "maxParallelUpgrades", world_pick(world, 3));
    json_with(rules, "maxUnavailable", parse_json(PICK(world, outages)));
    json_with(rules, "podDeletion", make_removal(world));
    if (world_one_in(world, 2))
        json_with(rules, "drain", json_with(make_removal(world), "enable", json_true()));
    if (world_one_in(world, 3))
        json_with(rules, "waitForCompletion",
                  json_pack("{s:s, s:i}", "podSelector", "noisy=yes", "timeoutSeconds", 5));
    return rules;
}

static void create(struct store *store, const char *resource, const char *name, json_t *spec)
{
    store_create(store, resource,
                 json_pack("{s:{s:s}, s:o}", "metadata", "name", name, "spec", spec));
}

void admins_init(struct world *world)
{
    bool uses_drivers = world_one_in(world, 3);
    json_t *driver = json_pack("{s:s, s:b, s:o}", "version", "580", "useNvidiaDriverCRD",
                               uses_drivers, "upgradePolicy", make_upgrade_policy(world));
    create(&world->store, "clusterpolicies", POLICY_NAME,
           json_with(parse_json(FEW_OPERANDS), "driver", driver));
    if (uses_drivers)
        create(&world->store, "nvidiadrivers", USUAL_DRIVER,
               json_pack("{s:s, s:b}", "version", "580", "default", true));
}

static void edit_policy(struct store *store, const char *block, json_t *fields)
{
    store_patch(store, "clusterpolicies", cluster_policy(store),
                json_pack("{s:{s:o}}", "spec", block, fields));
}

static void change_version(struct world *world)
{
    json_t *driver = world_pick_object(world, "nvidiadrivers");
    if (driver)
        store_patch(&world->store, "nvidiadrivers", driver,
                    json_pack("{s:o}", "spec", pick_version(world)));
    else
        edit_policy(&world->store, "driver", pick_version(world));
}

static void toggle_special_driver(struct world *world)
{
    struct store *store = &world->store;
    json_t *special = store_get(store, "nvidiadrivers", SPECIAL_DRIVER);
    if (special)
        store_remove(store, "nvidiadrivers", special);
    else if (store_get(store, "nvidiadrivers", USUAL_DRIVER))
        create(store, "nvidiadrivers", SPECIAL_DRIVER,
               json_with(pick_version(world), "nodeSelector",
                         json_pack("{s:s}", SPECIAL_DRIVER, "yes")));
}

static void change_policy(struct world *world)
{
    struct store *store = &world->store;
    json_t *policy = cluster_policy(store);
    if (world_one_in(world, 8)) {
        store_remove(store, "clusterpolicies", policy);
        create(store, "clusterpolicies", POLICY_NAME,
               json_deep_copy(json_object_get(policy, "spec")));
    } else if (world_one_in(world, 2)) {
        edit_policy(store, "toolkit", json_pack("{s:b}", "enabled", world_one_in(world, 2)));
    } else {
        edit_policy(
            store, "driver",
            json_pack("{s:{s:b}}", "upgradePolicy", "autoUpgrade", !world_one_in(world, 3)));
    }
}

static void relabel(struct world *world, json_t *node)
{
    static const struct {
        const char *key, *value;
    } edits[] = {
        {HARDWARE_LABEL, NULL},  {HARDWARE_LABEL, "true"}, {HARDWARE_LABEL, "true"},
        {DRIVER_LABEL, "false"}, {DRIVER_LABEL, NULL},     {DRIVER_LABEL, NULL},
        {SPECIAL_DRIVER, "yes"}, {SPECIAL_DRIVER, "yes"},  {SPECIAL_DRIVER, NULL},
        {SYSTEM_LABEL, "24.04"},
    };
    int choice = world_pick(world, (int)COUNT_OF(edits));
    store_patch(
        &world->store, "nodes", node,
        json_pack("{s:{s:{s:s?}}}", "metadata", "labels", edits[choice].key, edits[choice].value));
}

static void trouble_node(struct world *world)
{
    json_t *node = world_pick_object(world, "nodes");
    if (node && world_one_in(world, 5))
        store_patch(&world->store, "nodes", node,
                    json_pack("{s:{s:[{s:s, s:s}]}}", "status", "conditions", "type", "Ready",
                              "status", world_one_in(world, 3) ? "False" : "True"));
    else if (node)
        relabel(world, node);
}

static void tamper(struct world *world)
{
    json_t *set = world_pick_object(world, "daemonsets");
    if (!set)
        return;
    world_note(world, FAULT_DRIFT, name_of(set));
    if (world_one_in(world, 3))
        store_remove(&world->store, "daemonsets", set);
    else
        store_patch(&world->store, "daemonsets", set,
                    json_pack("{s:{s:{s:{s:s}}}}", "spec", "template", "spec", "serviceAccountName",
                              WRONG_ACCOUNT));
}

void admins_act(struct world *world)
{
    static void (*const deeds[])(struct world *) = {
        change_version, change_version, change_version,        trouble_node, trouble_node,
        trouble_node,   change_policy,  toggle_special_driver, tamper,
    };
    PICK(world, deeds)(world);
}
