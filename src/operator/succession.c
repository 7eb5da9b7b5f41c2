#include "operator/succession.h"

#include "operator/driver_pod.h"
#include "operator/settings.h"
#include "operator/template.h"

#define HIGHEST_CLASS "system-node-critical"

/* The label of its owner may be yet to come. */
static bool is_in_pool(const struct gpu_node *node, json_t *selector)
{
    const char *key;
    const json_t *value;
    json_object_foreach(selector, key, value)
    {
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
    const struct value *template =
        value_get(value_get(round_read(round, live), "spec"), "template");
    return live &&
           text_equal(value_get_text(value_get(template, "spec"), "priorityClassName"), class);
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
