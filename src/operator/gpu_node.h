/* What a node is to the operator: its hardware, its work, and whose driver it gets. */
#pragma once

#include "operator/policy.h"

#define DEPLOY_LABEL(operand) ("nvidia.com/gpu.deploy." operand)
#define DRIVER_OWNER_LABEL "nvidia.com/gpu-operator.driver.owner"

struct gpu_node {
    const struct cached *object;
    bool has_gpus;
    bool takes_operands;
    enum workload workload;

    bool may_take_driver;             /* That of its workload is wanted, and is not held off it. */
    bool takes_driver;                /* And some object is to supply it. */
    const struct driver_claim *claim; /* Or NULL. */
    const struct upgrade_rules *upgrades; /* NULL unless its upgrades are automatic. */
};

struct gpu_nodes {
    struct gpu_node *items; /* By name. */
    size_t count;
};

struct gpu_node gpu_node_of(const struct gpu_policy *policy, const struct cached *object);

/* With GPUs or without. */
struct gpu_nodes gpu_nodes_all(struct round *round, const struct gpu_policy *policy);

/* Whether it asks for the node by its own selectors, whoever gets it. */
bool claim_selects(const struct driver_claim *claim, const struct gpu_node *node);

/* Whether the node has any label like Node Feature Discovery's. */
bool node_has_features(const struct gpu_node *node);

/* NULL when absent. */
static inline const char *node_label(const struct gpu_node *node, const char *key)
{
    return labels_get(node->object->node->labels, key);
}

static inline const char *node_annotation(const struct gpu_node *node, const char *key)
{
    return labels_get(node->object->node->annotations, key);
}
