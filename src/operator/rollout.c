#include "operator/rollout.h"

#include "control/keys.h"
#include "operator/drift.h"
#include "operator/settings.h"
#include "operator/succession.h"
#include "operator/template.h"

static const enum api_kind applied_kinds[] = {
    API_DAEMON_SET,      API_SERVICE,       API_SERVICE_MONITOR,      API_CONFIG_MAP,
    API_ROLE_BINDING,    API_ROLE,          API_CLUSTER_ROLE_BINDING, API_CLUSTER_ROLE,
    API_SERVICE_ACCOUNT, API_RUNTIME_CLASS,
};

bool rollout_is_current(struct round *round, const struct cached *live, const json_t *object)
{
    if (!live)
        return false;
    json_t *content = json_deep_copy(object);
    json_object_del(content, "apiVersion"); /* The cache does not keep what names an object. */
    json_object_del(content, "kind");
    json_object_del(json_object_get(content, "metadata"), "name");
    json_object_del(json_object_get(content, "metadata"), "namespace");
    bool is_current = drift_covers(round_read(round, live), content);
    json_decref(content);
    return is_current;
}

/* The server refuses a binding before its role, and a pod before its account. */
static bool has_its_ground(struct round *round, const json_t *object)
{
    const char *ns = round->settings->operands->ns;
    const char *account = tree_text(object, "spec.template.spec.serviceAccountName");
    const char *role = tree_text(object, "roleRef.name");
    if (account)
        return round_get(round, API_SERVICE_ACCOUNT, ns, account);
    return !role ||
           round_get(round, api_kind_named(NULL, tree_text(object, "roleRef.kind")), ns, role);
}

/* Taking over also spoils the digest, so that an apply follows whoever has the next round. */
static void apply(struct round *round, const json_t *object)
{
    const struct cached *live = operand_live(round, object);
    if ((live && live->terminating) || !has_its_ground(round, object))
        return;
    if (!live)
        round_witness_subject(round);
    json_t *managers = live ? drift_take_over(round_read(round, live)) : NULL;
    if (managers)
        round_patch(round, live, NULL, SAME_VERSION,
                    json_pack("{s:{s:o, s:{s:n}}}", "metadata", "managedFields", managers,
                              "annotations", DIGEST_ANNOTATION));
    else if (!rollout_is_current(round, live, object))
        round_apply(round, operand_kind(object), json_deep_copy(object));
}

static bool is_wanted(const struct operands *operands, const struct cached *live)
{
    for (size_t i = 0; i < json_array_size(operands->objects); i++) {
        const json_t *object = json_array_get(operands->objects, i);
        if (text_equal(tree_text(object, "metadata.name"), live->name) &&
            operand_kind(object) == live->kind)
            return true;
    }
    return false;
}

/* Of what NVIDIA's operator has left, only the DaemonSets go: pods that still run may mount the
 * rest. They go only once all operands are sound, as none says which is to take its place.
 * A node that joins changes a DaemonSet's status, and so voids a deletion that is late. */
static void remove_if_unwanted(struct round *round, const struct operands *operands,
                               const struct cached *live, struct gpu_nodes nodes)
{
    if (live->terminating || is_wanted(operands, live))
        return;
    const struct value *root = round_read(round, live);
    const char *operand =
        value_get_text(value_get(value_get(root, "metadata"), "labels"), OPERAND_KEY);
    if (operand ? !json_object_get(operands->held, operand)
                : live->kind == API_DAEMON_SET && !operands->fault)
        round_delete(round, live, SAME_VERSION,
                     succession_is_due(round, live, nodes) ? "Orphan" : "Background");
}

static bool prepare_namespace(struct round *round, json_t *labels)
{
    const char *name = round->settings->operands->ns;
    const struct cached *live = round_get(round, API_NAMESPACE, "", name);
    if (!live)
        round_create(round, API_NAMESPACE,
                     json_pack("{s:s, s:s, s:{s:o, s:O*}}", "apiVersion", "v1", "kind", "Namespace",
                               "metadata", "name", json_printable(name), "labels", labels),
                     "FailedCreate");
    else if (labels &&
             !drift_covers(value_get(value_get(round_read(round, live), "metadata"), "labels"),
                           labels))
        round_patch(round, live, NULL, SAME_OBJECT,
                    json_pack("{s:{s:O}}", "metadata", "labels", labels));
    return live;
}

void rollout_operands(struct round *round, const struct operands *operands, struct gpu_nodes nodes)
{
    if (json_array_size(operands->objects) && !prepare_namespace(round, operands->namespace_labels))
        return;
    for (size_t i = 0; i < json_array_size(operands->objects); i++)
        apply(round, json_array_get(operands->objects, i));
    for (size_t i = 0; i < COUNT_OF(applied_kinds); i++) {
        for (const struct cached *const *live =
                 round_find(round, applied_kinds[i], BY_OWNER, round->subject->uid);
             *live; live++)
            remove_if_unwanted(round, operands, *live, nodes);
    }
}

static int64_t number_at(const struct value *parent, const char *key)
{
    int64_t number = 0;
    text_to_int(value_get_text(parent, key), &number);
    return number;
}

/* It may differ even so, and for good, if an admission webhook rewrites it. */
static bool is_applied(const struct value *live, const json_t *object)
{
    return drift_covers(value_get(value_get(live, "metadata"), "annotations"),
                        tree_at(object, "metadata.annotations"));
}

static bool is_rolled_out(const struct value *daemon_set)
{
    const struct value *status = value_get(daemon_set, "status");
    return number_at(status, "observedGeneration") >=
               number_at(value_get(daemon_set, "metadata"), "generation") &&
           !number_at(status, "numberUnavailable") &&
           number_at(status, "updatedNumberScheduled") >=
               number_at(status, "desiredNumberScheduled");
}

const char *rollout_unready(struct round *round, const struct operands *operands)
{
    struct buf names = {0};
    for (size_t i = 0; i < json_array_size(operands->objects); i++) {
        const json_t *object = json_array_get(operands->objects, i);
        const struct cached *live = operand_live(round, object);
        if (operand_kind(object) != API_DAEMON_SET ||
            (is_applied(round_read(round, live), object) && is_rolled_out(round_read(round, live))))
            continue;
        buf_separate(&names, ", ");
        buf_append_text(&names, tree_text(object, "metadata.name"));
    }
    const char *list = arena_strdup(&round->arena, buf_text(&names));
    buf_free(&names);
    return list;
}
