#include "dialect/pod.h"

#include <string.h>

#include "base/vec.h"
#include "dialect/decoder.h"
#include "dialect/kinds.h"
#include "dialect/records.h"
#include "dialect/selectors.h"
#include "dialect/shape.h"

#define PADDING_BYTES 7 /* Between a pod's texts and its labels. */

static void read_lifetime(struct decoder *decoder, const struct value *metadata, struct pod *pod)
{
    /* A manifest is newer than all that exists. */
    pod->created_ms = read_time(decoder, metadata, "creationTimestamp", INT64_MAX);
    pod->terminating = peek_text(decoder, value_get(metadata, "deletionTimestamp")) != NULL;
}

/* A pod that starts or becomes ready is no news to the ledger, unless its group counts it. */
static void read_status(struct decoder *decoder, const struct value *status, struct pod *pod)
{
    const char *phase = value_get_text(status, "phase");
    pod->finished = text_equal(phase, "Succeeded") || text_equal(phase, "Failed");
    /* One that exits cleanly because it is being deleted has not done its work. */
    pod->succeeded = text_equal(phase, "Succeeded") && !pod->terminating;
    pod->running = pod->membership->kind == KIND_POD_GROUP && text_equal(phase, "Running");
    decoder_note(decoder, pod->finished || pod->running ? phase : NULL);
    if (pod->node_name)
        return;
    pod->nominated_node = read_text(decoder, status, "nominatedNodeName", NULL);
    const struct value *shown = value_find(value_get(status, "conditions"), "type", "PodScheduled");
    if (text_equal(value_get_text(shown, "status"), "False")) {
        pod->shown_reason = read_shared_text(decoder, shown, "reason", "");
        pod->shown_message = read_shared_text(decoder, shown, "message", "");
    }
}

static int compare_claims(const void *left, const void *right)
{
    const struct claim_use *a = left;
    const struct claim_use *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : b->ephemeral - a->ephemeral;
}

static void read_claims(struct decoder *decoder, const struct value *spec, struct pod *pod)
{
    const struct object *object = &pod->object;
    VEC(struct claim_use) uses = {0};
    VALUE_FOR_EACH (volume, read_array(decoder, spec, "volumes")) {
        const struct value *named = read_object(decoder, volume, "persistentVolumeClaim");
        if (!named && !value_get(volume, "ephemeral"))
            continue;
        const char *key = named
                              ? arena_printf(&decoder->arena, "%s/%s", object->ns,
                                             read_text(decoder, named, "claimName", ""))
                              : arena_printf(&decoder->arena, "%s/%s-%s", object->ns, object->name,
                                             read_text(decoder, volume, "name", ""));
        VEC_PUSH(&uses, (struct claim_use){key, !named, .pod = pod});
    }
    VEC_SORT(&uses, compare_claims);
    pod->claims = ARENA_COPY(&decoder->arena, &uses);
    for (size_t i = 0; i < uses.count; i++) {
        if (i == 0 || !text_equal(uses.items[i].key, uses.items[i - 1].key))
            pod->claims[pod->claim_count++] = uses.items[i];
    }
    VEC_FREE(&uses);
}

/* All that bears on whom it may evict, and who may evict it. */
static void read_rank(struct decoder *decoder, const struct value *metadata,
                      const struct value *spec, struct pod *pod)
{
    const char *class = peek_text(decoder, value_get(spec, "priorityClassName"));
    const char *controller = peek_text(decoder, value_get(controller_reference(metadata), "kind"));
    pod->priority = pod->own_priority = read_int(decoder, spec, "priority", 0);
    pod->may_preempt =
        !text_equal(peek_text(decoder, value_get(spec, "preemptionPolicy")), "Never");
    pod->shielded = read_shielded(decoder, metadata);
    pod->is_system = text_equal(pod->object.ns, "kube-system") ||
                     text_equal(class, CLUSTER_CRITICAL_CLASS) ||
                     text_equal(class, NODE_CRITICAL_CLASS);
    pod->permanent = text_equal(controller, "DaemonSet") || text_equal(controller, "Node");
}

/* The pod has its identity already. */
static struct pod *finish_pod(struct decoder *decoder, const struct value *value,
                              struct owner owner, struct pod *pod)
{
    const struct value *metadata = read_object(decoder, value, "metadata");
    const struct value *spec = value_get(value, "spec");
    pod->labels = read_labels(decoder, metadata, "labels");
    pod->label_bits = labels_bits(pod->labels);
    const char *shape_fault;
    pod->shape = shape_decode(decoder, value, pod, &shape_fault);
    decoder_fault(decoder, arena_strdup(&decoder->arena, shape_fault));

    pod->scheduler_name = read_shared_text(decoder, spec, "schedulerName", "default-scheduler");
    pod->node_name = read_text(decoder, spec, "nodeName", NULL);
    read_membership(decoder, metadata, owner, pod);
    read_rank(decoder, metadata, spec, pod);
    pod->gated = value_count(read_array(decoder, spec, "schedulingGates")) > 0;
    read_claims(decoder, spec, pod);
    read_lifetime(decoder, metadata, pod);
    read_record(decoder, read_object(decoder, metadata, "annotations"), pod);
    read_status(decoder, value_get(value, "status"), pod);
    return as_pod(decoder_finish(decoder, &pod->object));
}

struct object *pod_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *metadata = value_get(root, "metadata");
    struct pod *pod = decoder_begin(decoder, KIND_POD, sizeof *pod, metadata);
    return &finish_pod(decoder, root, owner_referred_to(controller_reference(metadata)), pod)
                ->object;
}

static size_t text_bytes(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

/* What nearly every pod needs. A wrong figure only wastes a little memory. */
static size_t usual_bytes(const struct value *root, struct glossary *glossary)
{
    const struct value *metadata = value_get(root, "metadata");
    const struct value *labels = value_get(metadata, "labels");
    size_t bytes = sizeof(struct pod) + text_bytes(value_get_text(metadata, "name")) +
                   text_bytes(value_get_text(metadata, "uid")) +
                   text_bytes(value_get_text(metadata, "resourceVersion")) +
                   text_bytes(value_get_text(value_get(root, "spec"), "nodeName"));
    VALUE_FOR_EACH (label, labels) {
        bytes += sizeof(struct label);
        if (label->text && !glossary_get(glossary, label->text))
            bytes += text_bytes(label->text);
    }
    return bytes + PADDING_BYTES;
}

struct pod *pod_decode_sharing(const struct dialect *dialect, const struct value *root,
                               struct map *glossaries)
{
    const struct value *metadata = value_get(root, "metadata");
    const char *ns = text_or(value_get_text(metadata, "namespace"), "");
    const char *owner = value_get_text(controller_reference(metadata), "uid");
    struct glossary *glossary = glossary_open(glossaries, text_or(owner, ns));
    struct decoder decoder = {root, dialect, arena_tight(usual_bytes(root, glossary)),
                              .glossary = glossary};
    struct pod *pod = as_pod(pod_decode(&decoder, root));
    pod->glossary = glossary;
    return pod;
}

struct pod *pod_decode_template(const struct dialect *dialect, const struct value *root,
                                const struct value *template, struct pod_identity identity)
{
    struct decoder decoder = {root, .dialect = dialect};
    struct pod *pod = decoder_begin(&decoder, KIND_POD, sizeof *pod, NULL);
    pod->object.ns = arena_strdup(&decoder.arena, identity.ns);
    pod->object.name = arena_strdup(&decoder.arena, identity.name);
    pod->object.uid = arena_strdup(&decoder.arena, identity.uid);
    return finish_pod(&decoder, template, identity.owner, pod);
}
