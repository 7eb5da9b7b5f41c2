#include "dialect/kinds.h"

#include <string.h>

#include "base/text.h"
#include "dialect/gangs.h"
#include "dialect/gpushare.h"
#include "dialect/hypernode.h"
#include "dialect/node.h"
#include "dialect/pod.h"
#include "dialect/policy.h"
#include "dialect/queue.h"
#include "dialect/quota.h"
#include "dialect/storage.h"

#define STORAGE "storage.k8s.io/v1"
#define VOLCANO "scheduling.volcano.sh/v1beta1"

const struct kind_info kinds[KIND_COUNT] = {
    [KIND_NODE] = {"Node", "v1", "nodes", .extender = EXTENDER_NEEDS, .decode = node_decode},
    /* Only gangs count the pods that have finished. */
    [KIND_POD] = {"Pod", "v1", "pods", "status.phase!=Succeeded,status.phase!=Failed",
                  .namespaced = true, .extender = EXTENDER_NEEDS, .decode = pod_decode},
    [KIND_QUOTA] = {"ResourceQuota", "v1", "resourcequotas", .namespaced = true,
                    .extender = EXTENDER_USES, .decode = quota_decode},
    [KIND_NAMESPACE] = {"Namespace", "v1", "namespaces", .decode = namespace_decode},
    [KIND_BUDGET] = {"PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", .namespaced = true,
                     .extender = EXTENDER_USES, .decode = budget_decode},
    [KIND_CLAIM] = {"PersistentVolumeClaim", "v1", "persistentvolumeclaims", .namespaced = true,
                    .decode = claim_decode},
    [KIND_VOLUME] = {"PersistentVolume", "v1", "persistentvolumes", .decode = volume_decode},
    [KIND_STORAGE_CLASS] = {"StorageClass", STORAGE, "storageclasses",
                            .decode = storage_class_decode},
    [KIND_CSI_NODE] = {"CSINode", STORAGE, "csinodes", .decode = csi_node_decode},
    [KIND_CSI_DRIVER] = {"CSIDriver", STORAGE, "csidrivers", .decode = csi_driver_decode},
    [KIND_CAPACITY] = {"CSIStorageCapacity", STORAGE, "csistoragecapacities", .namespaced = true,
                       .decode = capacity_decode},
    [KIND_ATTACHMENT] = {"VolumeAttachment", STORAGE, "volumeattachments",
                         .decode = attachment_decode},
    [KIND_CARD_BAN] = {"ConfigMap", "v1", "configmaps", .namespaced = true,
                       .only_namespace = BAN_NAMESPACE, .optional = true, .extender = EXTENDER_USES,
                       .decode = gpushare_ban_decode},
    [KIND_PRIORITY_CLASS] = {"PriorityClass", "scheduling.k8s.io/v1", "priorityclasses",
                             .optional = true, .decode = priority_class_decode},
    [KIND_QUEUE] = {"Queue", VOLCANO, "queues", .optional = true, .decode = queue_decode},
    [KIND_HYPERNODE] = {"HyperNode", "topology.volcano.sh/v1alpha1", "hypernodes", .optional = true,
                        .decode = hypernode_decode},
    [KIND_POD_GROUP] = {"PodGroup", VOLCANO, "podgroups", .namespaced = true, .optional = true,
                        .decode = pod_group_decode},
    [KIND_COSCHEDULING_GROUP] = {"PodGroup", "scheduling.x-k8s.io/v1alpha1", "podgroups",
                                 .namespaced = true, .optional = true,
                                 .decode = coscheduling_group_decode},
    [KIND_REPLICA_SET] = {"ReplicaSet", "apps/v1", "replicasets", .namespaced = true,
                          .optional = true, .decode = replica_set_decode},
    [KIND_STATEFUL_SET] = {"StatefulSet", "apps/v1", "statefulsets", .namespaced = true,
                           .optional = true, .decode = stateful_set_decode},
    [KIND_BATCH_JOB] = {"Job", "batch/v1", "jobs", .namespaced = true, .optional = true,
                        .decode = batch_job_decode},
};

struct object *object_decode(const struct dialect *dialect, enum kind kind,
                             const struct value *root)
{
    struct decoder decoder = {root, .dialect = dialect};
    return kinds[kind].decode(&decoder, root);
}

bool api_group_matches(const char *api_version, const char *known)
{
    if (!api_version)
        return true;
    if (!strchr(known, '/'))
        return !strchr(api_version, '/');
    return strncmp(api_version, known, strcspn(known, "/") + 1) == 0;
}

enum kind kind_named(const char *api_version, const char *name)
{
    enum kind kind = 0;
    while (kind < KIND_COUNT && !(text_equal(name, kinds[kind].name) &&
                                  api_group_matches(api_version, kinds[kind].api_version)))
        kind++;
    return kind;
}

const char *kind_key(enum kind kind, const char *ns, const char *name, const char *uid,
                     struct arena *arena)
{
    /* A pod that is made again under its old name is another pod. Manifests have no UID yet. */
    if (kind == KIND_POD && *uid)
        return uid;
    return kinds[kind].namespaced ? arena_printf(arena, "%s/%s", ns, name) : name;
}

const char *kind_key_of(enum kind kind, const struct value *root, struct arena *arena)
{
    const struct value *metadata = value_get(root, "metadata");
    return kind_key(kind, text_or(value_get_text(metadata, "namespace"), "default"),
                    text_or(value_get_text(metadata, "name"), ""),
                    text_or(value_get_text(metadata, "uid"), ""), arena);
}
