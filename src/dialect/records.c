#include "dialect/records.h"

#include <string.h>

#include "base/number.h"
#include "dialect/gpushare.h"
#include "dialect/hami_mig.h"
#include "dialect/hami_record.h"
#include "dialect/volcano_cards.h"

/* Tells a node's agent that the record was made for this pod, and not copied to it. */
#define GRANTEE_ANNOTATION "allot.dev/granted-to"
#define LABEL_BYTES_MAX 63

static void read_hami_record(struct decoder *decoder, const struct value *annotations,
                             struct pod *pod)
{
    const struct value *annotation =
        value_get(annotations, vendor_of(pod->shape->asked_as)->record);
    const char *text = peek_text(decoder, annotation);
    struct grants grants;
    struct err err;
    if (text_empty(text))
        return;
    if (!hami_record_parse(text, pod->shape->cards, &decoder->arena, &grants, &err)) {
        pod->record_fault = decoder_complaint(decoder, annotation, "is malformed: %s", err.text);
        return;
    }
    pod->holding = holding_make(&decoder->arena, pod->shape->cards, grants);
    const char *allocations = peek_text(decoder, value_get(annotations, MIG_ANNOTATION));
    if (allocations)
        hami_mig_read_allocations(allocations, pod, &decoder->arena);
}

void read_record(struct decoder *decoder, const struct value *annotations, struct pod *pod)
{
    const struct family *family = pod->shape->asked_as;
    const struct vendor *vendor = family ? vendor_of(family) : decoder->dialect->vendors.items[0];
    /* On an unbound pod it can only be a copy from some other pod's manifest. */
    if (!pod->node_name && !text_empty(value_get_text(annotations, vendor->record)))
        pod->copied_record = &vendor->family;
    if (!pod->node_name || !family)
        return;

    const char *phase = peek_text(decoder, value_get(annotations, PHASE_ANNOTATION));
    pod->handed_over = text_equal(phase, PHASE_SUCCESS) || text_equal(phase, PHASE_FAILED);
    pod->granted_by_us =
        text_equal(value_get_text(annotations, GRANTEE_ANNOTATION), pod->object.uid);
    if (vendor->protocol == PROTOCOL_VOLCANO_VGPU)
        vgpu_read_turn(decoder, annotations, pod);
    if (pod->shape->mixes_families)
        pod->record_fault = "it has cards of several vendors";
    else if (vendor->protocol == PROTOCOL_GPUSHARE)
        gpushare_read_record(decoder, annotations, pod);
    else if (vendor->protocol == PROTOCOL_VOLCANO_INDEX)
        gpu_index_read_record(decoder, annotations, pod);
    else
        read_hami_record(decoder, annotations, pod);
}

/* For the container runtime's hook. Like Go, it leaves out what is empty. */
static json_t *runtime_record(const struct vendor *vendor, const struct pod *pod)
{
    bool soft = text_equal(pod->shape->card_filter.modes, SOFT_MODE);
    json_t *entries = json_array();
    for (size_t i = 0; i < pod->holding.grants.count; i++) {
        const struct grant *grant = &pod->holding.grants.items[i];
        const struct template *template = soft ? NULL : vendor_template(vendor, grant->memory_mib);
        json_t *name = template && template->name ? json_printable(template->name) : NULL;
        json_t *cores = grant->cores ? json_integer(grant->cores) : NULL;
        json_array_append_new(entries,
                              json_pack("{s:o, s:o*, s:I, s:o*}", "UUID",
                                        json_printable(grant->card_id), "temp", name, "memory",
                                        (json_int_t)grant->memory_mib, "core", cores));
    }
    return entries;
}

static void write_hami_record(const struct pod *pod, int64_t unix_s, json_t *annotations)
{
    const struct vendor *vendor = vendor_of(pod->shape->family);
    struct buf record = {0};
    hami_record_format(pod, &record);
    json_object_set_new(annotations, vendor->record, json_printable(record.bytes));
    json_object_set_new(annotations, vendor->record_for_plugin, json_printable(record.bytes));
    buf_free(&record);
    json_object_set_new(annotations, NODE_LABEL, json_printable(pod->node->name));
    json_object_set_new(annotations, "hami.io/vgpu-time", json_decimal(unix_s));
    json_object_set_new(annotations, "hami.io/bind-time", json_decimal(unix_s));
    json_object_set_new(annotations, PHASE_ANNOTATION, json_string("allocating"));

    json_t *allocations = hami_mig_allocations(pod);
    if (allocations)
        json_object_set_new(annotations, MIG_ANNOTATION, json_embedded_new(allocations));
    if (vendor->runtime_record) {
        json_object_set_new(annotations, vendor->runtime_record,
                            json_embedded_new(runtime_record(vendor, pod)));
        json_object_set_new(annotations, "predicate-time", json_decimal(unix_s));
    }
}

json_t *record_annotations(const struct pod *pod, int64_t unix_ns)
{
    if (!pod->holding.grants.count) {
        if (!pod->copied_record)
            return NULL;
        /* The copy must not be mistaken for this pod's own. */
        const struct vendor *vendor = vendor_of(pod->copied_record);
        return json_pack("{s:s, s:s}", vendor->record, "", vendor->record_for_plugin, "");
    }
    json_t *annotations = json_pack("{s:o}", GRANTEE_ANNOTATION, json_printable(pod->object.uid));
    int64_t unix_s = unix_ns / MILLISECOND_NS / SECOND_MS;
    switch (vendor_of(pod->shape->asked_as)->protocol) {
    case PROTOCOL_HAMI:
        write_hami_record(pod, unix_s, annotations);
        break;
    case PROTOCOL_GPUSHARE:
        gpushare_write_record(pod, unix_ns, annotations);
        break;
    case PROTOCOL_VOLCANO_VGPU:
        vgpu_write_record(pod, unix_s, annotations);
        break;
    case PROTOCOL_VOLCANO_INDEX:
        gpu_index_write_record(pod, unix_ns, annotations);
        break;
    }
    return annotations;
}

bool record_lacks_label(const struct pod *pod)
{
    const struct node *node = pod->node;
    return (pod->granted_by_us || !pod->node_name) && node->spec &&
           node_handover(node->spec, pod->shape) == HANDOVER_LOCKED &&
           strlen(node->name) <= LABEL_BYTES_MAX &&
           !text_equal(labels_get(pod->labels, NODE_LABEL), node->name);
}
