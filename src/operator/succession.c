#include "operator/succession.h"

#include "operator/driver_pod.h"
#include "operator/settings.h"
#include "operator/template.h"
#include "operator/upgrade_state.h"

#define HIGHEST_CLASS "system-node-critical"
#define POOL_LABEL "allot.dev/pool"

static bool serves(struct round *round, const struct cached *daemon_set,
                   const struct gpu_node *node)
{
    struct label mark = driver_marks[node->workload];
    const struct value *labels = value_get(template_part(round, daemon_set, "metadata"), "labels");
    if (!node->may_take_driver || !text_equal(value_get_text(labels, mark.key), mark.value))
        return false;
    VALUE_FOR_EACH (label, value_get(template_part(round, daemon_set, "spec"), "nodeSelector")) {
        if (!text_equal(node_label(node, label->key), label->text))
            return false;
    }
    return true;
}

bool succession_is_due(struct round *round, const struct cached *daemon_set, struct gpu_nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        if (serves(round, daemon_set, &nodes.items[i]))
            return true;
    }
    return false;
}

static const struct value *selector_of(struct round *round, const struct cached *daemon_set)
{
    const struct value *spec = value_get(round_read(round, daemon_set), "spec");
    return value_get(value_get(spec, "selector"), "matchLabels");
}

static const char *pool_of(struct round *round, const struct cached *daemon_set)
{
    return value_get_text(selector_of(round, daemon_set), POOL_LABEL);
}

/* NULL until it has been applied. */
static const struct cached *successor_on(struct round *round, const struct gpu_node *node)
{
    const struct cached *owner = node->claim ? node->claim->object : gpu_policy_read(round)->object;
    for (const struct cached *const *each = round_find(round, API_DAEMON_SET, BY_OWNER, owner->uid);
         *each; each++) {
        if (!(*each)->terminating && pool_of(round, *each) && serves(round, *each, node))
            return *each;
    }
    return NULL;
}

/* One that its operator had found outdated may differ in more than its image. */
static bool is_worth_keeping(struct round *round, const struct gpu_node *node,
                             const struct cached *orphan, const struct cached *successor)
{
    const struct value *containers =
        value_get(template_part(round, successor, "spec"), "containers");
    return !labels_get(orphan->resident->labels, POOL_LABEL) &&
           upgrade_state_of(node) <= UPGRADE_DONE &&
           text_equal(orphan->resident->image, value_get_text(value_first(containers), "image"));
}

bool succession_replaces(struct round *round, const struct gpu_node *node,
                         const struct cached *orphan)
{
    const struct cached *successor = successor_on(round, node);
    return successor && !is_worth_keeping(round, node, orphan, successor) &&
           !text_equal(labels_get(orphan->resident->labels, POOL_LABEL), pool_of(round, successor));
}

/* With the revision it counts as current, until the template next changes. */
static void offer_for_adoption(struct round *round, const struct gpu_node *node,
                               const struct cached *orphan)
{
    const struct cached *successor = successor_on(round, node);
    if (!successor || !is_worth_keeping(round, node, orphan, successor))
        return;
    const char *revision = newest_revision(round, successor->uid);
    if (!*revision)
        return;
    json_t *labels = json_copy_object(selector_of(round, successor));
    json_with(labels, REVISION_LABEL, json_printable(revision));
    round_patch(round, orphan, NULL, SAME_VERSION,
                json_pack("{s:{s:o}}", "metadata", "labels", labels));
}

void succession_tend(struct round *round, const struct gpu_node *node)
{
    for (enum workload workload = 0; workload < WORKLOAD_COUNT; workload++) {
        const struct cached *pod = driver_pod_for(round, node, workload);
        if (!pod || pod->owner_uid || pod->terminating)
            continue;
        if (node->may_take_driver && node->workload == workload)
            offer_for_adoption(round, node, pod);
        else
            round_delete(round, pod, SAME_VERSION, NULL);
    }
}

/* The label of its owner may be yet to come. */
static bool is_in_pool(const struct gpu_node *node, json_t *selector)
{
    const char *key;
    const json_t *value;
    json_object_foreach (selector, key, value) {
        if (!text_equal(key, DRIVER_OWNER_LABEL) &&
            !text_equal(node_label(node, key), json_string_value(value)))
            return false;
    }
    return true;
}

/* Then the round need not follow the pods of every node. */
static bool has_class_already(struct round *round, const char *name, const char *class)
{
    const struct cached *live =
        round_get(round, API_DAEMON_SET, round->settings->operands->ns, name);
    return live &&
           text_equal(value_get_text(template_part(round, live, "spec"), "priorityClassName"),
                      class);
}

const struct cached *succession_victim(struct round *round, const json_t *daemon_set,
                                       const struct driver_claim *claim, struct gpu_nodes nodes)
{
    const char *name = tree_text(daemon_set, "metadata.name");
    const json_t *spec = tree_at(daemon_set, "spec.template.spec");
    const char *class = tree_text(spec, "priorityClassName");
    if (has_class_already(round, name, class))
        return NULL;
    for (const struct gpu_node *node = nodes.items; node < nodes.items + nodes.count; node++) {
        if (node->claim != claim || !is_in_pool(node, tree_at(spec, "nodeSelector")))
            continue;
        const struct cached *pod = driver_pod_of(round, node);
        if (pod && !text_equal(pod->resident->daemon_set, name) &&
            !text_equal(pod->resident->priority_class, class) &&
            !text_equal(pod->resident->priority_class, HIGHEST_CLASS))
            return pod;
    }
    return NULL;
}
