#include "dialect/node.h"

#include "dialect/dialect.h"
#include "dialect/selectors.h"
#include "dialect/stocks.h"

#define IMPLIED_TAINTS_MAX 2

static void imply_taint(struct taints *taints, const char *key)
{
    taints->items[taints->count++] = (struct taint){key, "", EFFECT_NO_SCHEDULE, .implied = true};
}

/* The node controller adds these same taints, but only a moment later. */
static struct taints read_all_taints(struct decoder *decoder, const struct value *spec,
                                     const struct value *status)
{
    struct taints taints = read_taints(decoder, spec, IMPLIED_TAINTS_MAX);
    if (read_bool(decoder, spec, "unschedulable"))
        imply_taint(&taints, TAINT_CORDONED);

    const struct value *condition = value_find(value_get(status, "conditions"), "type", "Ready");
    const struct value *ready = value_get(condition, "status");
    bool is_ready;
    if (text_equal(peek_text(decoder, ready), "Unknown"))
        imply_taint(&taints, TAINT_UNREACHABLE);
    else if (value_to_bool(ready, &is_ready) && !is_ready)
        imply_taint(&taints, TAINT_NOT_READY);
    return taints;
}

static bool is_served(struct strings pairs, struct labels labels)
{
    bool served = !pairs.count;
    for (size_t i = 0; !served && i < labels.count; i++) {
        char *pair = text_printf("%s:%s", labels.items[i].key, labels.items[i].value);
        served = strings_contain(pairs, pair);
        free(pair);
    }
    return served;
}

struct object *node_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *metadata = read_object(decoder, root, "metadata");
    const struct value *status = read_object(decoder, root, "status");
    struct node_spec *node = decoder_begin(decoder, KIND_NODE, sizeof *node, metadata);
    node->labels = read_labels(decoder, metadata, "labels");
    node->set_aside = !is_served(decoder->dialect->served_nodes, node->labels);
    node->taints = read_all_taints(decoder, read_object(decoder, root, "spec"), status);
    node->allocatable = read_resources(
        decoder, status, value_get(status, "allocatable") ? "allocatable" : "capacity");
    read_stocks(decoder, read_object(decoder, metadata, "annotations"), status, node);
    return decoder_finish(decoder, &node->object);
}
