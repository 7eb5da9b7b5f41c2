#include "simulation/upgrade_judge.h"

#include "base/text.h"
#include "simulation/admins.h"
#include "simulation/api_server.h"
#include "simulation/collector.h"
#include "simulation/daemon_sets.h"
#include "simulation/tenants.h"
#include "simulation/upgrades.h"

/* Times are versions of the store, and 0 is never. */
struct node_file {
    bool is_upgrading, is_cordoned, holds_driver_off; /* As its last version had them. */
    bool has_place;       /* The operator let it in, and it has wanted a driver ever since. */
    bool is_outage;       /* And it was in service then. */
    bool operator_closed; /* It cordoned it, and has not shown that it knows it to be open. */
    bool has_shed_driver; /* It has not always wanted one. */
    size_t out_since;     /* Of service, while it wants a driver. */
    size_t touched_at;    /* By anyone but the operator. */
    size_t upgrading_at;
};

struct pod_file {
    size_t bound_at;
    size_t retired_at;  /* When the operator last wrote to this driver. */
    bool can_hand_over; /* Since then, its DaemonSet has had the same driver as it. */
};

static void *open_file(struct upgrade_judge *judge, struct map *files, const char *key, size_t size)
{
    if (!map_get(files, key))
        map_put(files, key, arena_alloc(&judge->world->store.arena, 1, size));
    return map_get(files, key);
}

static struct node_file *node_file(struct upgrade_judge *judge, const char *name)
{
    return open_file(judge, &judge->nodes, name, sizeof(struct node_file));
}

static struct pod_file *pod_file(struct upgrade_judge *judge, const json_t *pod)
{
    return open_file(judge, &judge->pods, uid_of(pod), sizeof(struct pod_file));
}

bool is_cordoned_by_operator(const struct upgrade_judge *judge, const json_t *node)
{
    const struct node_file *file = map_get(&judge->nodes, name_of(node));
    return file->is_cordoned && file->operator_closed;
}

/* The operator writes against a version, so its watch had come as far as the newcomer's last touch.
 * It must count each outage that is older than that, and all that are its own doing. */
static const char *entry_wrong(struct upgrade_judge *judge, const struct node_file *newcomer)
{
    struct store *store = &judge->world->store;
    int64_t places = 0;
    int64_t outages = 0;
    STORE_FOR_EACH (node, store, "nodes") {
        const struct node_file *file = node_file(judge, name_of(node));
        places += file->has_place;
        outages += file->is_outage || (file->out_since && file->out_since < newcomer->touched_at);
    }
    if (places > places_allowed(store, NODES))
        return "is let in past maxParallelUpgrades";
    return newcomer->is_outage && outages > outages_allowed(store, NODES)
               ? "is let in past maxUnavailable"
               : NULL;
}

static const char *edit_wrong(struct upgrade_judge *judge, struct node_file *file, json_t *node)
{
    if (file->holds_driver_off && wants_driver(node))
        return "loses its administrator's label";
    if (file->is_cordoned && !is_cordoned(node) && !file->operator_closed)
        return "loses a cordon that is not the operator's";
    if (!file->is_cordoned && is_cordoned(node) && !file->is_upgrading)
        return "is cordoned out of turn";
    if (file->is_upgrading || !is_upgrading(node))
        return NULL;
    file->has_place = true;
    file->is_outage = is_in_service(node);
    return entry_wrong(judge, file);
}

static void judge_edit(struct upgrade_judge *judge, struct node_file *file, json_t *node)
{
    struct world *world = judge->world;
    const char *wrong = edit_wrong(judge, file, node);
    if (wrong)
        world_fail(world, "%s %s", name_of(node), wrong);
    file->operator_closed = is_cordoned(node) && (file->operator_closed || !file->is_cordoned);
    world->counts[DONE_UPGRADE] +=
        file->is_upgrading && text_equal(upgrade_label_of(node), "upgrade-done");
    world->counts[DONE_FAILED_UPGRADE] += has_failed_upgrade(node);
}

static void observe_node(struct upgrade_judge *judge, const struct change *change)
{
    json_t *node = change->object;
    struct node_file *file = node_file(judge, name_of(node));
    size_t now = judge->world->store.version;
    if (file->is_upgrading)
        file->upgrading_at = now;
    if (change->happening == REMOVED) {
        *file = (struct node_file){.has_shed_driver = true, .upgrading_at = file->upgrading_at};
        return;
    }
    if (change->author == BY_OPERATOR)
        judge_edit(judge, file, node);
    else
        file->touched_at = now;
    file->is_upgrading = is_upgrading(node);
    file->is_cordoned = is_cordoned(node);
    file->holds_driver_off = label_of(node, HARDWARE_LABEL) && !wants_driver(node);
    file->has_shed_driver |= !wants_driver(node);
    file->has_place &= is_upgrading(node) && wants_driver(node);
    file->is_outage &= file->has_place && !(has_failed_upgrade(node) && is_in_service(node));
    if (is_in_service(node) || !wants_driver(node))
        file->out_since = 0;
    else if (!file->out_since)
        file->out_since = now;
}

static bool asks_for_gpus(json_t *container)
{
    return json_object_get(member(container, "resources", "limits"), "nvidia.com/gpu") != NULL;
}

static bool uses_gpus(json_t *pod)
{
    return asks_for_gpus(first_container(pod)) ||
           asks_for_gpus(json_array_get(member(pod, "spec", "initContainers"), 0));
}

/* A scheduler whose view lags can bind a pod in spite of the cordon, at any time. */
static const char *retirement_wrong(struct upgrade_judge *judge, json_t *driver)
{
    const struct pod_file *file = pod_file(judge, driver);
    if (node_file(judge, node_of(driver))->has_shed_driver && !file->retired_at)
        return NULL;
    if (!file->retired_at)
        return "unannounced";
    STORE_FOR_EACH (pod, &judge->world->store, "pods") {
        if (text_equal(node_of(pod), node_of(driver)) && uses_gpus(pod) && !has_ended(pod) &&
            pod_file(judge, pod)->bound_at < file->retired_at && !file->can_hand_over)
            return "from under a pod that uses it";
    }
    return NULL;
}

static const char *eviction_wrong(struct upgrade_judge *judge, json_t *pod)
{
    json_t *rules = upgrade_policy(&judge->world->store);
    const struct node_file *node = node_file(judge, node_of(pod));
    if (!node->is_upgrading && node->upgrading_at < pod_file(judge, pod)->bound_at)
        return "from a node that is not being upgraded";
    if (!pod_file(judge, pod)->bound_at)
        return "although it is an operand";
    if (is_under_budget(judge->world, pod))
        return "in spite of its budget";
    if (!uses_gpus(pod) && !annotation_of(pod, RECORD_ANNOTATION) &&
        !json_object_get(rules, "drain"))
        return "although it uses no GPU";
    bool may_force = json_is_true(member(rules, "podDeletion", "force")) ||
                     json_is_true(member(rules, "drain", "force"));
    return owner_reference_of(pod) || may_force ? NULL : "although nothing would bring it back";
}

static void judge_removal(struct upgrade_judge *judge, json_t *pod)
{
    const char *wrong = is_driver(pod) ? retirement_wrong(judge, pod) : eviction_wrong(judge, pod);
    judge->world->counts[DONE_EVICTION_FOR_UPGRADE] += !is_driver(pod);
    if (wrong)
        world_fail(judge->world, "the operator removes %s %s", name_of(pod), wrong);
}

/* A successor with the same image leaves the modules loaded. */
static void note_successor(struct upgrade_judge *judge, json_t *driver)
{
    json_t *set = live_owner_of(&judge->world->store, driver);
    pod_file(judge, driver)->can_hand_over |=
        text_equal(image_of(driver), image_of(template_of(set)));
}

static void observe_pod(struct upgrade_judge *judge, const struct change *change)
{
    json_t *pod = change->object;
    size_t now = judge->world->store.version;
    if (change->happening == BOUND) {
        pod_file(judge, pod)->bound_at = now;
    } else if (change->author == BY_OPERATOR && change->happening == DOOMED) {
        judge_removal(judge, pod);
    } else if (change->author == BY_OPERATOR && !is_terminating(pod)) {
        *pod_file(judge, pod) = (struct pod_file){.retired_at = now};
        note_successor(judge, pod);
    }
}

void upgrade_judge_observe(struct upgrade_judge *judge, const struct change *change)
{
    struct world *world = judge->world;
    if (world->is_untouched && change->author == BY_OPERATOR)
        world_fail(world, "the operator writes %s after mere restarts", name_of(change->object));
    if (text_equal(change->resource, "nodes")) {
        observe_node(judge, change);
    } else if (text_equal(change->resource, "pods")) {
        observe_pod(judge, change);
    } else if (text_equal(change->resource, "daemonsets")) {
        STORE_FOR_EACH (pod, &world->store, "pods") {
            if (is_driver(pod))
                note_successor(judge, pod);
        }
    }
}

void upgrade_judge_free(struct upgrade_judge *judge)
{
    map_free(&judge->nodes);
    map_free(&judge->pods);
}
