#include "sim/manifest.h"

#include <string.h>

#include "dialect/kinds.h"
#include "dialect/pod.h"
#include "dialect/storage.h"
#include "dialect/workload.h"
#include "model/node.h"
#include "sim/volcano_job.h"

#define KUBELET_DEFAULT_PODS 110
#define LIST_DEPTH_MAX 4

struct source {
    struct input *input;
    const char *file;
    const struct value *root; /* Of one object. */
    const char *kind, *ns, *name;
    const char *label; /* "file: Kind namespace/name", to start a message. */
    struct arena *scratch;
};

static void report_fault(const struct source *source, const char *fault)
{
    if (fault)
        input_error(source->input, "%s: %s", source->label, fault);
}

static void report_doubt(const struct source *source, const char *doubt)
{
    if (doubt)
        input_warn(source->input, "%s: %s", source->label, doubt);
}

static const char *imply_claim(const struct source *source, const struct value *template,
                               const char *name, const char *controller_uid)
{
    struct claim *claim =
        claim_decode_template(source->root, template, source->ns, name, controller_uid);
    report_fault(source, claim->object.fault);
    VEC_PUSH(&source->input->implied, &claim->object);
    return claim->object.key;
}

static void imply_ephemeral_claims(const struct source *source, const struct pod *pod,
                                   const struct value *spec)
{
    VALUE_FOR_EACH (volume, value_get(spec, "volumes")) {
        const struct value *template =
            value_get(value_get(volume, "ephemeral"), "volumeClaimTemplate");
        const char *name = text_or(value_get_text(volume, "name"), "");
        if (template)
            imply_claim(source, template,
                        arena_printf(source->scratch, "%s-%s", pod->object.name, name),
                        pod->object.key);
    }
}

/* A StatefulSet gives each of its pods a claim from each template. */
static void add_set_claims(const struct source *source, struct pod *pod)
{
    const struct value *templates =
        value_get(value_get(source->root, "spec"), "volumeClaimTemplates");
    struct arena *arena = &pod->object.arena;
    struct claim_use *uses =
        arena_alloc(arena, pod->claim_count + value_count(templates), sizeof *uses);
    for (size_t i = 0; i < pod->claim_count; i++)
        uses[i] = pod->claims[i];
    pod->claims = uses;
    VALUE_FOR_EACH (template, templates) {
        const char *stem = text_or(value_get_text(value_get(template, "metadata"), "name"), "");
        const char *key = imply_claim(
            source, template, arena_printf(source->scratch, "%s-%s", stem, pod->object.name), NULL);
        uses[pod->claim_count++] = (struct claim_use){arena_strdup(arena, key), .pod = pod};
    }
}

/* kubectl refuses such a typo. Here it would place the pod without its cards. */
static void check_resource_keys(const struct source *source, const struct value *containers)
{
    VALUE_FOR_EACH (container, containers) {
        const struct value *resources = value_get(container, "resources");
        VALUE_FOR_EACH (member, value_is(resources, VALUE_OBJECT) ? resources : NULL) {
            if (text_equal(member->key, "limits") || text_equal(member->key, "requests") ||
                text_equal(member->key, "claims"))
                continue;
            struct buf path = {0};
            value_path(source->root, member, &path);
            input_error(source->input, "%s: %s is neither limits nor requests", source->label,
                        path.bytes);
            buf_free(&path);
        }
    }
}

static void add_pod(const struct source *source, struct input_pod entry, const struct value *pod)
{
    const struct shape *shape = entry.pod->shape;
    const struct value *spec = value_get(pod, "spec");
    report_fault(source, entry.pod->object.fault);
    check_resource_keys(source, value_get(spec, "initContainers"));
    check_resource_keys(source, value_get(spec, "containers"));
    report_doubt(source, entry.pod->record_fault);
    if (!entry.pod->node_name) {
        report_doubt(source, shape->warning);
        report_doubt(source, shape->refusal_reason == WAIT_INVALID ? shape->refusal : NULL);
    }
    if (!value_get(spec, "priority"))
        entry.priority_class = arena_strdup(&source->input->arena,
                                            text_or(value_get_text(spec, "priorityClassName"), ""));
    imply_ephemeral_claims(source, entry.pod, spec);
    input_add_pod(source->input, entry);
}

static void read_pod(const struct source *source)
{
    struct input *input = source->input;
    struct input_pod entry = {.owner = workload_owning(source->root, source->ns, &input->arena)};
    if (value_get_text(value_get(source->root, "metadata"), "name")) {
        entry.pod = pod_decode_sharing(input->dialect, source->root, &input->glossaries);
    } else {
        const char *name = arena_printf(source->scratch, "%s%zu", source->name, input->pods.count);
        entry.pod = pod_decode_template(input->dialect, source->root, source->root,
                                        (struct pod_identity){source->ns, name, "", NO_OWNER});
    }
    add_pod(source, entry, source->root);
}

/* A Deployment stands in for the ReplicaSet that it would make, which gets its annotations. */
static struct owner add_gang_spec(const struct source *source, const char *api_version)
{
    enum kind kind = text_equal(source->kind, "Deployment") ? KIND_REPLICA_SET
                                                            : kind_named(api_version, source->kind);
    struct object *spec = object_decode(source->input->dialect, kind, source->root);
    report_doubt(source, spec->fault);
    input_add_object(source->input, spec);
    return (struct owner){kind, spec->name, spec->uid};
}

static void read_workload(const struct source *source, const char *api_version)
{
    struct input *input = source->input;
    const char *fault;
    struct workload workload = workload_decode(source->root, source->kind, source->scratch, &fault);
    report_fault(source, fault);
    if (workload.replicas > INPUT_PODS_MAX - (int64_t)input->pods.count) {
        input_error(input, "%s: its %jd pods would make more than %d in all", source->label,
                    (intmax_t)workload.replicas, INPUT_PODS_MAX);
        return;
    }
    const struct owner controller = add_gang_spec(source, api_version);
    const char *owner = workload_key(source->kind, source->ns, source->name, &input->arena);
    for (int64_t i = 0; !fault && i < workload.replicas; i++) {
        char *name = text_printf("%s-%jd", source->name, (intmax_t)i);
        char *uid = text_printf("%s/%jd", owner, (intmax_t)i);
        struct pod *pod =
            pod_decode_template(input->dialect, source->root, workload.template,
                                (struct pod_identity){source->ns, name, uid, controller});
        add_set_claims(source, pod);
        add_pod(source, (struct input_pod){pod, .owner = owner, .from_template = true},
                workload.template);
        free(name);
        free(uid);
    }
}

static void note_priority_class(struct input *input, const struct priority_class *class)
{
    const struct priority_class figures = {.value = class->value, class->may_preempt};
    input_add_priority(input, class->object.name, figures);
    if (class->is_default)
        input_add_priority(input, "", figures);
}

/* A Node that is written by hand rarely says how many pods it takes. */
static void complete_node(const struct source *source, struct node_spec *node)
{
    struct resources *allocatable = &node->allocatable;
    report_doubt(source, node_inventory_fault(node));
    report_doubt(source, node->warning);
    for (size_t i = 0; i < allocatable->count; i++) {
        if (text_equal(allocatable->items[i].name, RESOURCE_PODS))
            return;
    }
    struct resource *items =
        arena_alloc(&node->object.arena, allocatable->count + 1, sizeof *items);
    memcpy(items, allocatable->items, allocatable->count * sizeof *items);
    items[allocatable->count++] = (struct resource){RESOURCE_PODS, KUBELET_DEFAULT_PODS};
    allocatable->items = items;
}

static void read_watched(const struct source *source, enum kind kind)
{
    struct object *object = object_decode(source->input->dialect, kind, source->root);
    if (kind == KIND_CARD_BAN) /* The API server would take it, and the node reports it. */
        report_doubt(source, object->fault);
    else
        report_fault(source, object->fault);
    if (kind == KIND_NODE)
        complete_node(source, (struct node_spec *)object);
    else if (kind == KIND_PRIORITY_CLASS)
        note_priority_class(source->input, (struct priority_class *)object);
    input_add_object(source->input, object);
}

/* Whatever a dump holds already takes the place of what the Job would make. */
static void add_made_object(void *context, const struct value *root)
{
    struct source source = *(const struct source *)context;
    struct input *input = source.input;
    enum kind kind = kind_named(value_get_text(root, "apiVersion"), value_get_text(root, "kind"));
    struct object *object = object_decode(input->dialect, kind, root);
    source.root = root;
    if (kind == KIND_POD) {
        add_pod(&source, (struct input_pod){as_pod(object), .is_implied = true}, root);
        return;
    }
    report_fault(&source, object->fault);
    VEC_PUSH(&input->implied, object);
}

static void read_volcano_job(struct source *source)
{
    if (source->input->pods.count + JOB_PODS_MAX > INPUT_PODS_MAX) {
        input_error(source->input, "%s: its pods could make more than %d in all", source->label,
                    INPUT_PODS_MAX);
        return;
    }
    const struct job_complaints complaints =
        volcano_job_expand(source->root, source->name, add_made_object, source, source->scratch);
    report_fault(source, complaints.fault);
    report_doubt(source, complaints.warning);
}

static void read_object_of_kind(struct source *source, const char *api_version)
{
    enum kind kind = kind_named(api_version, source->kind);
    bool is_workload = workload_kind_is_known(api_version, source->kind);
    bool is_volcano_job = !is_workload && api_kind_named(api_version, source->kind) == API_JOB;
    if (kind == KIND_COUNT && !is_workload && !is_volcano_job) {
        input_warn(source->input, "objects of kind %s%s%s are not simulated", source->kind,
                   api_version ? " in " : "", text_or(api_version, ""));
        return;
    }
    if (!source->name) {
        input_error(source->input, "%s: a %s lacks metadata.name", source->file, source->kind);
        return;
    }
    bool namespaced = is_workload || is_volcano_job || kinds[kind].namespaced;
    source->label = arena_printf(source->scratch, "%s: %s %s%s%s", source->file, source->kind,
                                 namespaced ? source->ns : "", namespaced ? "/" : "", source->name);
    if (is_workload)
        read_workload(source, api_version);
    else if (is_volcano_job)
        read_volcano_job(source);
    else if (kind == KIND_POD)
        read_pod(source);
    else
        read_watched(source, kind);
}

/* The items of a PodList, unlike those of a List, do not say their kind. */
static const char *kind_of_items(const char *list_kind, struct arena *arena)
{
    return arena_printf(arena, "%.*s", (int)(strlen(list_kind) - strlen("List")), list_kind);
}

static void read_any(struct input *input, const char *file, const struct value *root,
                     const char *implied_kind, int depth)
{
    struct arena scratch = {0};
    const struct value *metadata = value_get(root, "metadata");
    struct source source = {
        input,
        file,
        root,
        .kind = text_or(value_get_text(root, "kind"), implied_kind),
        .ns = text_or(value_get_text(metadata, "namespace"), "default"),
        .name = text_or(value_get_text(metadata, "name"), value_get_text(metadata, "generateName")),
        .scratch = &scratch,
    };
    bool is_list = text_ends_with(source.kind, "List");
    if ((is_list || root->type == VALUE_ARRAY) && depth < LIST_DEPTH_MAX) {
        const char *item_kind = is_list ? kind_of_items(source.kind, &scratch) : "";
        VALUE_FOR_EACH (item, is_list ? value_get(root, "items") : root)
            read_any(input, file, item, item_kind, depth + 1);
    } else if (*source.kind) {
        read_object_of_kind(&source, value_get_text(root, "apiVersion"));
    } else if (root->type != VALUE_NULL) {
        input_error(input, "%s: %s has no kind, so it is not a Kubernetes object", file,
                    source.name || root->text ? text_excerpt(text_or(source.name, root->text)).text
                                              : "a document");
    }
    arena_free(&scratch);
}

void manifest_read(struct input *input, const char *file, const struct value *root)
{
    read_any(input, file, root, "", 0);
}

void manifest_read_item(struct input *input, const char *file, const struct value *item,
                        const char *list_kind)
{
    struct arena scratch = {0};
    read_any(input, file, item, kind_of_items(list_kind, &scratch), 1);
    arena_free(&scratch);
}
