#include "dialect/queue.h"

#include "base/number.h"
#include "dialect/amounts.h"
#include "dialect/kinds.h"
#include "dialect/peers.h"
#include "dialect/selectors.h"
#include "dialect/statuses.h"
#include "model/queue.h"

#define WEIGHT_MAX 65535
#define NODE_GROUP_LABEL "volcano.sh/nodegroup-name"

static struct selector read_node_groups(struct decoder *decoder, const struct value *spec)
{
    static const struct {
        const char *key;
        enum match match;
    } rules[] = {{"nodeGroupAffinity", MATCH_IN}, {"nodeGroupAntiAffinity", MATCH_NOT_IN}};
    const struct value *affinity = read_object(decoder, spec, "affinity");
    struct selector nodes = {arena_alloc(&decoder->arena, COUNT_OF(rules), sizeof *nodes.items), 0};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct strings groups =
            read_strings(decoder, read_object(decoder, affinity, rules[i].key), REQUIRED_RULES);
        if (groups.count)
            nodes.items[nodes.count++] =
                (struct requirement){NODE_GROUP_LABEL, rules[i].match, groups};
    }
    return nodes;
}

/* Such a guarantee would withhold from others what the queue itself may never use. */
static void check_guarantee(struct decoder *decoder, const struct value *guarantee,
                            const struct queue_spec *queue)
{
    for (size_t i = 0; i < queue->guarantee.count; i++) {
        struct amount amount = queue->guarantee.items[i];
        const struct value *value = value_get(value_get(guarantee, "resource"), amount.resource);
        if (amount.milli > amounts_get(queue->capability, amount.resource, amount.milli))
            decoder_fault(decoder,
                          decoder_complaint(decoder, value, "is more than spec.capability allows"));
    }
}

static void read_rules(struct decoder *decoder, const struct value *spec, struct queue_spec *queue)
{
    enum {
        UNSET,
        TRAVERSE,
        FIFO
    };
    static const char *const strategies[] = {
        [UNSET] = "", [TRAVERSE] = "traverse", [FIFO] = "fifo"};
    const struct value *guarantee = read_object(decoder, spec, "guarantee");
    queue->parent = read_text(decoder, spec, "parent", NULL);
    queue->weight = max64(1, read_int_between(decoder, spec, "weight", 0, WEIGHT_MAX));
    queue->priority = read_int_between(decoder, spec, "priority", 0, INT32_MAX);
    queue->capability = read_amounts(decoder, spec, "capability");
    queue->deserved = read_amounts(decoder, spec, "deserved");
    queue->guarantee = read_amounts(decoder, guarantee, "resource");
    queue->nodes = read_node_groups(decoder, spec);
    queue->shielded = !read_bool(decoder, spec, "reclaimable") && value_get(spec, "reclaimable");
    queue->fifo =
        read_choice(decoder, spec, "dequeueStrategy", strategies, COUNT_OF(strategies)) == FIFO;
    check_guarantee(decoder, guarantee, queue);
    if (decoder->fault) /* A malformed queue must cost the others nothing. */
        queue->guarantee = queue->deserved = (struct amounts){0};
}

struct object *queue_decode(struct decoder *decoder, const struct value *root)
{
    struct queue_spec *queue =
        decoder_begin(decoder, KIND_QUEUE, sizeof *queue, read_object(decoder, root, "metadata"));
    read_rules(decoder, read_object(decoder, root, "spec"), queue);
    const char *state = value_get_text(value_get(root, "status"), "state");
    queue->has_state = !text_empty(state);
    queue->closed = queue->has_state && !text_equal(state, "Open");
    decoder_note(decoder, queue->closed ? "" : NULL);
    queue->rules_digest = decoder_digest(decoder);
    queue->shown = read_queue_status(decoder, root);
    /* The write that gives it a state names its version. */
    decoder_note(decoder, queue->has_state ? NULL : queue->object.version);
    return decoder_finish(decoder, &queue->object);
}

char *write_usual_queue(const char *name)
{
    return json_to_text_new(json_pack("{s:s, s:s, s:{s:o}, s:{s:i, s:b}}", "apiVersion",
                                      kinds[KIND_QUEUE].api_version, "kind", kinds[KIND_QUEUE].name,
                                      "metadata", "name", json_printable(name), "spec", "weight", 1,
                                      "reclaimable", !text_equal(name, ROOT_QUEUE)));
}
