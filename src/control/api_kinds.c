#include "control/api_kinds.h"

#include "control/keys.h"
#include "control/node_facts.h"
#include "dialect/kinds.h"
#include "model/queue.h"

#define BATCH "batch.volcano.sh/v1alpha1"
#define FLOW "flow.volcano.sh/v1alpha1"
#define SCHEDULING "scheduling.volcano.sh/v1beta1"
#define RBAC "rbac.authorization.k8s.io/v1"

/* What tells whether an object is still as it was applied. */
#define APPLIED                                                                                    \
    "metadata.labels,metadata.annotations,metadata.ownerReferences,metadata.managedFields"

static const char *by_template(const struct value *root, struct arena *arena)
{
    (void)arena;
    return value_get_text(value_get(value_get(root, "metadata"), "labels"), TEMPLATE_KEY);
}

static const char *by_target(const struct value *root, struct arena *arena)
{
    const struct value *target = value_get(root, "target");
    enum api_kind kind =
        api_kind_named(value_get_text(target, "apiVersion"), value_get_text(target, "kind"));
    const char *ns = text_or(value_get_text(value_get(root, "metadata"), "namespace"), "");
    return kind == API_JOB || kind == API_QUEUE
               ? command_target(kind, ns, text_or(value_get_text(target, "name"), ""), arena)
               : NULL;
}

static const char *by_parent(const struct value *root, struct arena *arena)
{
    (void)arena;
    bool is_root = text_equal(value_get_text(value_get(root, "metadata"), "name"), ROOT_QUEUE);
    return is_root ? NULL : text_or(value_get_text(value_get(root, "spec"), "parent"), ROOT_QUEUE);
}

static const char *by_queue(const struct value *root, struct arena *arena)
{
    (void)arena;
    return text_or(value_get_text(value_get(root, "spec"), "queue"), DEFAULT_QUEUE);
}

static const char *as_a_whole(const struct value *root, struct arena *arena)
{
    (void)root;
    (void)arena;
    return INDEX_ALL;
}

static const char *by_node(const struct value *root, struct arena *arena)
{
    (void)arena;
    return value_get_text(value_get(root, "spec"), "nodeName");
}

static const char *by_turn(const struct value *root, struct arena *arena)
{
    (void)arena;
    return node_is_entering(value_get(root, "metadata")) ? NODES_ENTERING : NODES_OTHER;
}

const struct api_kind_info api_kinds[API_KIND_COUNT] = {
    [API_JOB] = {"Job", BATCH, "jobs", .kept = "metadata.labels,metadata.annotations,spec,status",
                 by_template},
    [API_CRON_JOB] = {"CronJob", BATCH, "cronjobs", .kept = "spec,status"},
    [API_JOB_FLOW] = {"JobFlow", FLOW, "jobflows", .kept = "spec,status"},
    [API_JOB_TEMPLATE] = {"JobTemplate", FLOW, "jobtemplates", .kept = "spec,status"},
    [API_COMMAND] = {"Command", "bus.volcano.sh/v1alpha1", "commands", .kept = "action,target",
                     by_target},
    [API_QUEUE] = {"Queue", SCHEDULING, "queues", true,
                   .kept = "metadata.annotations,spec,status.state", by_parent},
    [API_POD_GROUP] = {"PodGroup", SCHEDULING, "podgroups",
                       .kept = "spec,status.phase,status.conditions", by_queue},
    [API_HYPERNODE] = {"HyperNode", "topology.volcano.sh/v1alpha1", "hypernodes",
                       .is_global = true},
    [API_POD] = {"Pod", "v1", "pods", .label_selector = JOB_NAME_KEY},
    [API_CLAIM] = {"PersistentVolumeClaim", "v1", .resource = "persistentvolumeclaims"},
    [API_PRIORITY_CLASS] = {"PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", true,
                            .kept = "value"},
    [API_SERVICE] = {"Service", "v1", "services", .kept = APPLIED ",spec"},
    [API_CONFIG_MAP] = {"ConfigMap", "v1", "configmaps", .kept = APPLIED ",data,binaryData"},
    [API_SECRET] = {"Secret", "v1", .resource = "secrets"},
    [API_NETWORK_POLICY] = {"NetworkPolicy", "networking.k8s.io/v1", .resource = "networkpolicies"},
    [API_CLUSTER_POLICY] = {"ClusterPolicy", "nvidia.com/v1", "clusterpolicies", true,
                            .kept = "metadata.generation,spec,status", as_a_whole},
    [API_NVIDIA_DRIVER] = {"NVIDIADriver", "nvidia.com/v1alpha1", "nvidiadrivers", true,
                           .kept = "metadata.generation,spec,status", as_a_whole},
    [API_NODE] = {"Node", "v1", "nodes", true, .index = by_turn},
    [API_RESIDENT] = {"Pod", "v1", "pods", .index = by_node,
                      "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"},
    [API_NAMESPACE] = {"Namespace", "v1", "namespaces", true, .kept = "metadata.labels"},
    [API_DAEMON_SET] = {"DaemonSet", "apps/v1", "daemonsets",
                        .kept = APPLIED ",metadata.generation,spec,status"},
    [API_REVISION] = {"ControllerRevision", "apps/v1", "controllerrevisions",
                      .kept = "metadata.labels,revision"},
    [API_SERVICE_ACCOUNT] = {"ServiceAccount", "v1", "serviceaccounts", .kept = APPLIED},
    [API_ROLE] = {"Role", RBAC, "roles", .kept = APPLIED ",rules"},
    [API_ROLE_BINDING] = {"RoleBinding", RBAC, "rolebindings", .kept = APPLIED ",roleRef,subjects"},
    [API_CLUSTER_ROLE] = {"ClusterRole", RBAC, "clusterroles", true, OPERAND_KEY,
                          .kept = APPLIED ",rules"},
    [API_CLUSTER_ROLE_BINDING] = {"ClusterRoleBinding", RBAC, "clusterrolebindings", true,
                                  OPERAND_KEY, .kept = APPLIED ",roleRef,subjects"},
    [API_RUNTIME_CLASS] = {"RuntimeClass", "node.k8s.io/v1", "runtimeclasses", true,
                           .kept = APPLIED ",handler"},
    [API_SERVICE_MONITOR] = {"ServiceMonitor", "monitoring.coreos.com/v1", "servicemonitors",
                             .kept = APPLIED ",spec"},
};

enum api_kind api_kind_named(const char *api_version, const char *name)
{
    enum api_kind kind = 0;
    while (kind < API_KIND_COUNT && !(text_equal(name, api_kinds[kind].name) &&
                                      api_group_matches(api_version, api_kinds[kind].api_version)))
        kind++;
    return kind;
}

bool api_is_watched(enum api_kind kind, const struct value *object)
{
    const char *label = api_kinds[kind].label_selector;
    const char *phase = value_get_text(value_get(object, "status"), "phase");
    if (kind == API_RESIDENT && (text_equal(phase, "Succeeded") || text_equal(phase, "Failed")))
        return false;
    return !label || value_get(value_get(value_get(object, "metadata"), "labels"), label);
}

const char *api_key(enum api_kind kind, const char *ns, const char *name, struct arena *arena)
{
    return api_kinds[kind].is_global ? arena_strdup(arena, name)
                                     : arena_printf(arena, "%s/%s", ns, name);
}

const char *command_target(enum api_kind kind, const char *ns, const char *name,
                           struct arena *arena)
{
    return arena_printf(arena, "%s %s", api_kinds[kind].name, api_key(kind, ns, name, arena));
}
