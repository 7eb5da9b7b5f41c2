#include "operator/node.h"

#include <string.h>

#include "operator/driver_pod.h"
#include "operator/succession.h"
#include "operator/upgrade.h"

#define PRESENT_LABEL "nvidia.com/gpu.present"
#define MIG_LAYOUT_LABEL "nvidia.com/mig.config"

enum {
    CONTAINERS = 1 << WORKLOAD_CONTAINER,
    PASSTHROUGH = 1 << WORKLOAD_PASSTHROUGH,
    VGPUS = 1 << WORKLOAD_VGPU,
    WITH_MIG = 1 << WORKLOAD_COUNT, /* Containers, on cards that can be split. */
    IN_KATA = WITH_MIG << 1,        /* Passthrough, in either of its modes. */
    IN_KUBEVIRT = WITH_MIG << 2,
};

/* Each label is for the nodes that have any of its traits. */
static const struct {
    const char *key;
    unsigned traits;
} deploy_labels[] = {
    {DEPLOY_LABEL("driver"), CONTAINERS},
    {DEPLOY_LABEL("container-toolkit"), CONTAINERS},
    {DEPLOY_LABEL("operator-validator"), CONTAINERS},
    {DEPLOY_LABEL("device-plugin"), CONTAINERS},
    {DEPLOY_LABEL("gpu-feature-discovery"), CONTAINERS},
    {DEPLOY_LABEL("dcgm"), CONTAINERS},
    {DEPLOY_LABEL("dcgm-exporter"), CONTAINERS},
    {DEPLOY_LABEL("node-status-exporter"), CONTAINERS},
    {DEPLOY_LABEL("mig-manager"), WITH_MIG},
    {DEPLOY_LABEL("client"), CONTAINERS | PASSTHROUGH | VGPUS},
    {DEPLOY_LABEL("vfio-manager"), PASSTHROUGH},
    {DEPLOY_LABEL("kata-manager"), PASSTHROUGH},
    {DEPLOY_LABEL("kata-sandbox-device-plugin"), IN_KATA},
    {DEPLOY_LABEL("sandbox-device-plugin"), IN_KUBEVIRT | VGPUS},
    {DEPLOY_LABEL("sandbox-validator"), PASSTHROUGH | VGPUS},
    {DEPLOY_LABEL("cc-manager"), PASSTHROUGH | VGPUS},
    {DEPLOY_LABEL("vgpu-manager"), VGPUS},
    {DEPLOY_LABEL("vgpu-device-manager"), VGPUS},
};

static bool is_mig_capable(const struct gpu_node *node)
{
    const char *capable = node_label(node, "nvidia.com/mig.capable");
    const char *product = text_or(node_label(node, "nvidia.com/gpu.product"), "");
    if (!text_empty(node_label(node, "nvidia.com/vgpu.host-driver-version")))
        return false;
    if (capable)
        return text_equal(capable, "true");
    return strcasestr(product, "h100") || strcasestr(product, "a100") || strcasestr(product, "a30");
}

/* Feature discovery's labels come and go with its pod, which the MIG manager itself stops. So
 * only a plain no takes the manager's label away. */
static bool gets_mig_manager(const struct gpu_node *node)
{
    return is_mig_capable(node) || (node_label(node, DEPLOY_LABEL("mig-manager")) &&
                                    !node_label(node, "nvidia.com/mig.capable"));
}

static unsigned traits_of(const struct gpu_policy *policy, const struct gpu_node *node)
{
    if (!node->takes_operands)
        return 0;
    if (node->workload == WORKLOAD_PASSTHROUGH)
        return PASSTHROUGH | (policy->is_kata ? IN_KATA : IN_KUBEVIRT);
    if (node->workload == WORKLOAD_VGPU)
        return VGPUS;
    return CONTAINERS | (gets_mig_manager(node) ? WITH_MIG : 0);
}

/* Users and NVIDIA's managers hold an operand off with any other value than "true". */
static void label_operands(struct node_edit *edit, const struct gpu_policy *policy)
{
    const struct gpu_node *node = edit->node;
    bool was_gpu_node = text_equal(node_label(node, PRESENT_LABEL), "true");
    if (!node->has_gpus && !was_gpu_node)
        return;
    unsigned traits = traits_of(policy, node);
    node_edit_label(edit, PRESENT_LABEL, node->has_gpus ? "true" : "false");
    for (size_t i = 0; i < COUNT_OF(deploy_labels); i++) {
        const char *key = deploy_labels[i].key;
        node_edit_label(edit, key,
                        deploy_labels[i].traits & traits ? text_or(node_label(node, key), "true")
                                                         : NULL);
    }
    if ((traits & WITH_MIG) && policy->presets_mig && !node_label(node, MIG_LAYOUT_LABEL))
        node_edit_label(edit, MIG_LAYOUT_LABEL, "all-disabled");
}

/* The DaemonSets of an NVIDIADriver select by this label, so to change it is to stop the driver.
 * That is left to the upgrade, or to the DaemonSet's own end, where either is to come. */
static void label_owner(struct node_edit *edit, struct round *round,
                        const struct gpu_policy *policy)
{
    const struct gpu_node *node = edit->node;
    const char *shown = node_label(node, DRIVER_OWNER_LABEL);
    const char *wanted = node->claim ? node->claim->object->name : NULL;
    if (text_equal(shown, wanted) || round_lacks_kind(round, API_NVIDIA_DRIVER))
        return;
    const struct cached *pod = driver_pod_of(round, node);
    bool comes_later = wanted ? node->upgrades != NULL : !policy->uses_claims;
    if (!(shown && pod && pod->owner_uid && comes_later))
        node_edit_label(edit, DRIVER_OWNER_LABEL, wanted);
}

void node_reconcile(struct round *round)
{
    const struct gpu_policy *policy = gpu_policy_read(round);
    if (policy && policy->fault)
        return;
    const struct gpu_policy none = {0};
    const struct gpu_node node = gpu_node_of(policy ? policy : &none, round->subject);
    struct node_edit edit = node_edit_begin(&node);
    if (policy) {
        label_operands(&edit, policy);
        label_owner(&edit, round, policy);
    }
    if (policy && node_label(&node, PRESENT_LABEL))
        succession_tend(round, &node);
    if (!round_lacks_kind(round, API_CLUSTER_POLICY))
        upgrade_step(round, &edit);
    node_edit_finish(&edit, round);
}
