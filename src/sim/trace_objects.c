#include "sim/trace_objects.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/document.h"
#include "base/json.h"
#include "dialect/kinds.h"

/* A label matches a model exactly, where a filter on the type A10 would also take an A100. */
#define MODEL_LABEL "nvidia.com/gpu.product"
#define CARD_SLOTS MILLI
#define NODE_PODS 100000

/* Frees the text. */
static struct object *decode(const struct dialect *dialect, enum kind kind, struct buf *json)
{
    struct document document = {0};
    struct err err;
    const struct value *root = document_parse(&document, buf_text(json), json->length, &err);
    CHECK(root);
    struct object *object = object_decode(dialect, kind, root);
    document_free(&document);
    buf_free(json);
    return object;
}

static void append_string(struct buf *json, const char *before, const char *text)
{
    buf_append_text(json, before);
    json_append_new(json, json_printable(text));
}

static json_t *inventory(const struct trace_node *node)
{
    json_t *cards = json_array();
    for (json_int_t index = 0; index < node->cards; index++)
        json_array_append_new(cards, json_pack("{s:o, s:I, s:I, s:I, s:i, s:o, s:b}", "id",
                                               json_sprintf("GPU-%lld", index), "index", index,
                                               "count", (json_int_t)CARD_SLOTS, "devmem",
                                               (json_int_t)MILLI, "devcore", WHOLE_PERCENT, "type",
                                               json_printable(node->model), "health", true));
    return json_embedded_new(cards);
}

struct object *trace_node_object(const struct dialect *dialect, const struct trace_node *node)
{
    struct buf json = {0};
    append_string(&json, "{\"metadata\": {\"name\": ", node->name);
    append_string(&json, ", \"labels\": {\"" MODEL_LABEL "\": ", node->model);
    if (node->cards) {
        buf_append_text(&json, "}, \"annotations\": {\"hami.io/node-nvidia-register\": ");
        json_append_new(&json, inventory(node));
    }
    buf_printf(&json,
               "}}, \"status\": {\"allocatable\": {\"cpu\": \"%" PRId64
               "m\", \"memory\": \"%" PRId64 "Mi\", \"pods\": %d, \"nvidia.com/gpu\": %" PRId64
               "}}}",
               node->cpu_milli, node->memory_mib, NODE_PODS, node->cards * CARD_SLOTS);
    return decode(dialect, KIND_NODE, &json);
}

static void append_affinity(struct buf *json, struct strings models)
{
    buf_append_text(json, "\"affinity\": {\"nodeAffinity\": "
                          "{\"requiredDuringSchedulingIgnoredDuringExecution\": "
                          "{\"nodeSelectorTerms\": [{\"matchExpressions\": "
                          "[{\"key\": \"" MODEL_LABEL "\", \"operator\": \"In\", \"values\": [");
    for (size_t i = 0; i < models.count; i++)
        append_string(json, i ? ", " : "", models.items[i]);
    buf_append_text(json, "]}]}]}}}, ");
}

struct pod *trace_pod_object(const struct dialect *dialect, const struct trace_pod *pod,
                             size_t number)
{
    struct buf json = {0};
    append_string(&json, "{\"metadata\": {\"name\": ", pod->name);
    buf_printf(&json, ", \"uid\": \"%s\"}, \"spec\": {", trace_uid(number).text);
    if (pod->models.count)
        append_affinity(&json, pod->models);
    buf_printf(&json,
               "\"containers\": [{\"name\": \"main\", \"resources\": {\"limits\": "
               "{\"cpu\": \"%" PRId64 "m\", \"memory\": \"%" PRId64 "Mi\"",
               pod->cpu_milli, pod->memory_mib);
    if (pod->cards)
        buf_printf(&json, ", \"nvidia.com/gpu\": %" PRId64, pod->cards);
    if (pod->cards && pod->card_milli < MILLI)
        buf_printf(&json, ", \"nvidia.com/gpumem\": %" PRId64, pod->card_milli);
    buf_append_text(&json, "}}}]}}");
    return as_pod(decode(dialect, KIND_POD, &json));
}

size_t trace_pod_number(const struct pod *pod)
{
    int64_t number = 0;
    CHECK(text_to_int(pod->object.uid, &number));
    return (size_t)number;
}

struct trace_uid trace_uid(size_t number)
{
    struct trace_uid uid;
    snprintf(uid.text, sizeof uid.text, "%zu", number);
    return uid;
}
