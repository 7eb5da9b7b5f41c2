#include "simulation/fleet_judge.h"

#include <string.h>

#include "base/text.h"
#include "simulation/admins.h"
#include "simulation/collector.h"
#include "simulation/daemon_sets.h"
#include "simulation/upgrades.h"

static const char *labels_wrong(json_t *node)
{
    bool has_gpus = label_of(node, HARDWARE_LABEL) != NULL;
    if (text_equal(label_of(node, "nvidia.com/gpu.present"), "true") != has_gpus)
        return "says wrongly whether it has GPUs";
    if (has_gpus != (label_of(node, "nvidia.com/gpu.deploy.container-toolkit") != NULL) ||
        (has_gpus && !label_of(node, DRIVER_LABEL)))
        return "has the wrong labels for its operands";
    return NULL;
}

static bool has_room_for(struct store *store, json_t *waiting)
{
    int64_t nodes = 0;
    int64_t places = 0;
    int64_t outages = 0;
    STORE_FOR_EACH (node, store, "nodes") {
        nodes += wants_driver(node);
        places += is_upgrading(node);
        outages += wants_driver(node) && !is_in_service(node);
    }
    return !is_down(waiting) && places < places_allowed(store, nodes) &&
           (is_cordoned(waiting) || outages < outages_allowed(store, nodes));
}

static bool has_right_driver(struct store *store, json_t *node)
{
    char *tag = text_printf(":%s-ubuntu%s", text_at(driver_meant_for(store, node), "version"),
                            label_of(node, SYSTEM_LABEL));
    bool is_right = text_ends_with(image_of(driver_on(store, name_of(node))), tag);
    free(tag);
    return is_right;
}

/* That takes an upgrade, even between equal versions. */
static bool is_for_another_owner(struct store *store, json_t *node)
{
    const char *owner = label_of(node, "nvidia.com/gpu-operator.driver.owner");
    return owner && json_object_get(store_get(store, "nvidiadrivers", owner), "spec") !=
                        driver_meant_for(store, node);
}

static const char *failure_wrong(struct store *store, json_t *node)
{
    json_t *driver = driver_on(store, name_of(node));
    if (!annotation_of(node, "allot.dev/upgrade-failure"))
        return "has failed, and does not say why";
    if (is_for_another_owner(store, node))
        return text_starts_with(text_or(annotation_of(node, "allot.dev/upgrade-target"), ""),
                                "NVIDIADriver ")
                   ? NULL
                   : "stays failed without a try at its new NVIDIADriver";
    /* One that no DaemonSet has adopted is of another pool, and must go whatever its version. */
    if (has_right_driver(store, node) && is_ready(driver) && live_owner_of(store, driver) &&
        !annotation_of(driver, "allot.dev/retiring"))
        return "stays failed although its driver is right";
    return NULL;
}

static const char *upgrade_wrong(const struct upgrade_judge *judge, json_t *node)
{
    struct store *store = &judge->world->store;
    const char *state = upgrade_label_of(node);
    bool is_automatic =
        wants_driver(node) && json_is_true(json_object_get(upgrade_policy(store), "autoUpgrade"));
    if (wants_driver(node) != (driver_on(store, name_of(node)) != NULL))
        return wants_driver(node) ? "has no driver" : "keeps a driver that it does not want";
    if (is_automatic && has_failed_upgrade(node))
        return failure_wrong(store, node);
    if (is_automatic && text_equal(state, "upgrade-required"))
        return has_room_for(store, node) ? "waits for its upgrade although there is room" : NULL;
    if (!text_equal(state, is_automatic ? "upgrade-done" : ""))
        return "is stuck in its upgrade";
    if (is_cordoned_by_operator(judge, node))
        return "is left cordoned";
    return !is_automatic || has_right_driver(store, node) ? NULL : "is done with the wrong driver";
}

static bool is_rolled_out(json_t *set)
{
    return !member_number(set, "status", "numberUnavailable") &&
           member_number(set, "status", "updatedNumberScheduled") ==
               member_number(set, "status", "desiredNumberScheduled");
}

static bool says_ready(json_t *owner)
{
    return text_equal(member_text(owner, "status", "state"), "ready");
}

static const char *daemon_set_wrong(struct store *store, json_t *set)
{
    if (text_equal(member_text(template_of(set), "spec", "serviceAccountName"), WRONG_ACCOUNT))
        return "is not repaired";
    if (!is_rolled_out(set) && says_ready(live_owner_of(store, set)))
        return "is not ready, and its owner says that all are";
    return NULL;
}

static const char *policy_wrong(struct store *store)
{
    json_t *policy = cluster_policy(store);
    bool wants_toolkit =
        !json_is_false(json_object_get(member(policy, "spec", "toolkit"), "enabled"));
    bool has_cause = false;
    STORE_FOR_EACH (set, store, "daemonsets")
        has_cause |= !is_rolled_out(set);
    STORE_FOR_EACH (node, store, "nodes")
        has_cause |= has_failed_upgrade(node);
    if (!store_get(store, "daemonsets", "nvidia-operator-validator") ||
        wants_toolkit != !!store_get(store, "daemonsets", "nvidia-container-toolkit-daemonset"))
        return "has the wrong operands";
    return says_ready(policy) || has_cause ? NULL : "does not say that it is ready";
}

bool fleet_is_in_order(const struct upgrade_judge *judge, struct err *err)
{
    struct store *store = &judge->world->store;
    STORE_FOR_EACH (node, store, "nodes") {
        const char *wrong = text_or(labels_wrong(node), upgrade_wrong(judge, node));
        if (wrong)
            return err_set(err, "%s %s", name_of(node), wrong);
    }
    STORE_FOR_EACH (set, store, "daemonsets") {
        const char *wrong = daemon_set_wrong(store, set);
        if (wrong)
            return err_set(err, "%s %s", name_of(set), wrong);
    }
    const char *wrong = policy_wrong(store);
    return !wrong || err_set(err, "the ClusterPolicy %s", wrong);
}
