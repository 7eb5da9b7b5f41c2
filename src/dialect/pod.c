#include "dialect/pod.h"

#include <string.h>

#include "base/timestamp.h"
#include "base/vec.h"
#include "dialect/decoder.h"
#include "dialect/records.h"
#include "dialect/selectors.h"
#include "dialect/shape.h"

static void read_lifetime(struct decoder *decoder, const struct value *metadata, struct pod *pod)
{
    const struct value *created = value_get(metadata, "creationTimestamp");
    const char *text = peek_text(decoder, created);
    pod->created_ms = INT64_MAX; /* A manifest is newer than all that exists. */
    if (text && !timestamp_parse(text, &pod->created_ms))
        decoder_fault(decoder, decoder_complaint(decoder, created, "is not an RFC 3339 time"));
    pod->terminating = peek_text(decoder, value_get(metadata, "deletionTimestamp")) != NULL;
}

/* Reads around the fingerprint: a pod that starts or becomes ready is no news to the ledger. */
static void read_status(struct decoder *decoder, const struct value *status, struct pod *pod)
{
    const char *phase = value_get_text(status, "phase");
    pod->finished = text_equal(phase, "Succeeded") || text_equal(phase, "Failed");
    if (pod->node_name)
        return;
    pod->nominated_node = read_text(decoder, status, "nominatedNodeName", NULL);
    const struct value *shown = value_find(value_get(status, "conditions"), "type", "PodScheduled");
    if (text_equal(value_get_text(shown, "status"), "False")) {
        pod->shown_reason = read_text(decoder, shown, "reason", "");
        pod->shown_message = read_text(decoder, shown, "message", "");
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

/* The pod has its identity already. */
static struct pod *finish_pod(struct decoder *decoder, const struct value *value, struct pod *pod)
{
    const struct value *metadata = read_object(decoder, value, "metadata");
    const struct value *spec = value_get(value, "spec");
    pod->labels = read_labels(decoder, metadata, "labels");
    pod->label_bits = labels_bits(pod->labels);
    const char *shape_fault;
    pod->shape = shape_decode(decoder, value, pod, &shape_fault);
    decoder_fault(decoder, arena_strdup(&decoder->arena, shape_fault));

    pod->scheduler_name = read_text(decoder, spec, "schedulerName", "default-scheduler");
    pod->node_name = read_text(decoder, spec, "nodeName", NULL);
    pod->priority = read_int(decoder, spec, "priority", 0);
    pod->may_preempt =
        !text_equal(peek_text(decoder, value_get(spec, "preemptionPolicy")), "Never");
    pod->gated = value_count(read_array(decoder, spec, "schedulingGates")) > 0;
    read_claims(decoder, spec, pod);
    read_lifetime(decoder, metadata, pod);
    read_record(decoder, read_object(decoder, metadata, "annotations"), pod);
    read_status(decoder, value_get(value, "status"), pod);
    return as_pod(decoder_finish(decoder, &pod->object));
}

struct object *pod_decode(struct decoder *decoder, const struct value *root)
{
    struct pod *pod = decoder_begin(decoder, KIND_POD, sizeof *pod, value_get(root, "metadata"));
    return &finish_pod(decoder, root, pod)->object;
}

struct pod *pod_decode_template(const struct dialect *dialect, const struct value *root,
                                const struct value *template, const char *ns, const char *name,
                                const char *uid)
{
    struct decoder decoder = {root, .dialect = dialect};
    struct pod *pod = decoder_begin(&decoder, KIND_POD, sizeof *pod, NULL);
    pod->object.ns = arena_strdup(&decoder.arena, ns);
    pod->object.name = arena_strdup(&decoder.arena, name);
    pod->object.uid = arena_strdup(&decoder.arena, uid);
    return finish_pod(&decoder, template, pod);
}
