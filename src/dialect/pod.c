#include "dialect/pod.h"

#include "base/timestamp.h"
#include "dialect/decoder.h"
#include "dialect/hami_record.h"
#include "dialect/shape.h"

static void read_record(struct decoder *decoder, const struct value *annotations, struct pod *pod)
{
    const struct value *annotation = value_get(annotations, nvidia.record);
    const char *text = peek_text(decoder, annotation);
    pod->has_record = !text_empty(text);
    /* On an unbound pod it can only be a copy from some other pod's manifest. */
    if (!pod->has_record || !pod->node_name || !pod->shape->cards.count)
        return;
    struct grants grants;
    struct err err;
    if (hami_record_parse(text, pod->shape->cards, &decoder->arena, &grants, &err))
        pod->holding = holding_make(&decoder->arena, pod->shape->cards, grants);
    else
        pod->record_fault = decoder_complaint(decoder, annotation, "is malformed: %s", err.text);
}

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
    const struct value *shown = value_find(value_get(status, "conditions"), "type", "PodScheduled");
    if (text_equal(value_get_text(shown, "status"), "False")) {
        pod->shown_reason = read_text(decoder, shown, "reason", "");
        pod->shown_message = read_text(decoder, shown, "message", "");
    }
}

static struct pod *read_pod(struct decoder *decoder, const struct value *value)
{
    const struct value *metadata = read_object(decoder, value, "metadata");
    const struct value *spec = value_get(value, "spec");
    struct pod *pod = decoder_begin(decoder, KIND_POD, sizeof *pod, metadata);
    const char *shape_fault;
    pod->shape = shape_decode(decoder->root, value, &shape_fault);
    decoder_fault(decoder, arena_strdup(&decoder->arena, shape_fault));

    pod->scheduler_name = read_text(decoder, spec, "schedulerName", "default-scheduler");
    pod->node_name = read_text(decoder, spec, "nodeName", NULL);
    pod->priority = read_int(decoder, spec, "priority", 0);
    pod->gated = value_count(read_array(decoder, spec, "schedulingGates")) > 0;
    read_lifetime(decoder, metadata, pod);
    read_record(decoder, read_object(decoder, metadata, "annotations"), pod);
    read_status(decoder, value_get(value, "status"), pod);
    return pod;
}

struct object *pod_decode(const struct value *root)
{
    struct decoder decoder = {.root = root};
    return decoder_finish(&decoder, &read_pod(&decoder, root)->object);
}

struct pod *pod_decode_template(const struct value *root, const struct value *template,
                                const char *ns, const char *name, const char *uid)
{
    struct decoder decoder = {.root = root};
    struct pod *pod = read_pod(&decoder, template);
    pod->object.ns = arena_strdup(&decoder.arena, ns);
    pod->object.name = arena_strdup(&decoder.arena, name);
    pod->object.uid = arena_strdup(&decoder.arena, uid);
    return as_pod(decoder_finish(&decoder, &pod->object));
}
