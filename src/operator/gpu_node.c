#include "operator/gpu_node.h"

#include <string.h>

#include "dialect/nfd.h"

#define WORKLOAD_LABEL "nvidia.com/gpu.workload.config"

static bool has_gpus(const struct gpu_node *node)
{
    static const char *const keys[] = {NFD_GPU_LABEL, NFD_3D_GPU_LABEL, NFD_VGA_GPU_LABEL};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (text_equal(node_label(node, keys[i]), "true"))
            return true;
    }
    return false;
}

bool node_has_features(const struct gpu_node *node)
{
    struct labels labels = node->object->node->labels;
    for (size_t i = 0; i < labels.count; i++) {
        if (text_starts_with(labels.items[i].key, NFD_PREFIX))
            return true;
    }
    return false;
}

static enum workload workload_of(const struct gpu_policy *policy, const struct gpu_node *node)
{
    size_t named =
        strings_index(STRINGS_OF(workload_names), text_or(node_label(node, WORKLOAD_LABEL), ""));
    return policy->has_sandboxes && named < WORKLOAD_COUNT ? (enum workload)named
                                                           : policy->usual_workload;
}

/* NVIDIA's managers pause an operand for a while, and then put the label back. */
static bool admits_driver(const struct gpu_policy *policy, const struct gpu_node *node)
{
    bool is_for_vms = node->workload == WORKLOAD_VGPU;
    const char *key = is_for_vms ? DEPLOY_LABEL("vgpu-manager") : DEPLOY_LABEL("driver");
    const char *value = text_or(node_label(node, key), "true");
    return node->takes_operands &&
           (is_for_vms ? policy->installs_vgpu_manager
                       : node->workload == WORKLOAD_CONTAINER && policy->installs_driver) &&
           (text_equal(value, "true") || text_starts_with(value, "paused-"));
}

bool claim_selects(const struct driver_claim *claim, const struct gpu_node *node)
{
    struct labels labels = node->object->node->labels;
    return claim->workload == node->workload && !claim->fault &&
           selector_matches(claim->labels, labels) &&
           node_selector_matches(claim->affinity, node->object->name, labels);
}

/* A default yields to any other. Among equals the holder stays, or else the oldest wins. */
static const struct driver_claim *best_claim(const struct gpu_policy *policy,
                                             const struct gpu_node *node)
{
    const struct driver_claim *best = claim_named(policy, node_label(node, DRIVER_OWNER_LABEL));
    if (best && best->fault)
        return best;
    if (best && !claim_selects(best, node))
        best = NULL;
    for (size_t i = 0; i < policy->claim_count; i++) {
        const struct driver_claim *claim = &policy->claims[i];
        if (claim_selects(claim, node) && (!best || (best->is_default && !claim->is_default)))
            best = claim;
    }
    return best;
}

struct gpu_node gpu_node_of(const struct gpu_policy *policy, const struct cached *object)
{
    struct gpu_node node = {.object = object};
    node.has_gpus = has_gpus(&node);
    node.takes_operands =
        node.has_gpus && !text_equal(node_label(&node, DEPLOY_LABEL("operands")), "false");
    node.workload = workload_of(policy, &node);
    node.may_take_driver = admits_driver(policy, &node);
    if (!node.may_take_driver)
        return node;
    node.claim = best_claim(policy, &node);
    node.takes_driver = node.claim || !policy->uses_claims;
    const struct upgrade_rules *rules = node.claim ? node.claim->upgrades : &policy->upgrades;
    if (node.takes_driver && node.workload == WORKLOAD_CONTAINER && rules->is_automatic)
        node.upgrades = rules;
    return node;
}

static int by_name(const void *left, const void *right)
{
    const struct gpu_node *a = left;
    const struct gpu_node *b = right;
    return strcmp(a->object->name, b->object->name);
}

struct gpu_nodes gpu_nodes_all(struct round *round, const struct gpu_policy *policy)
{
    static const char *const indexes[] = {NODES_ENTERING, NODES_OTHER};
    size_t count = round->cache->objects[API_NODE].count;
    struct gpu_nodes nodes = {arena_alloc(&round->arena, count, sizeof *nodes.items), 0};
    for (size_t i = 0; i < COUNT_OF(indexes); i++) {
        for (const struct cached *const *each = round_find(round, API_NODE, BY_INDEX, indexes[i]);
             *each; each++)
            nodes.items[nodes.count++] = gpu_node_of(policy, *each);
    }
    sort(nodes.items, nodes.count, sizeof *nodes.items, by_name);
    return nodes;
}
