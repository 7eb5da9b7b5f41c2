#include "dialect/policy.h"

#include <string.h>

#include "dialect/selectors.h"

struct object *namespace_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *metadata = read_object(decoder, root, "metadata");
    struct namespace_spec *ns = decoder_begin(decoder, KIND_NAMESPACE, sizeof *ns, metadata);
    ns->labels = read_labels(decoder, metadata, "labels");
    if (!labels_get(ns->labels, NAMESPACE_NAME_LABEL)) {
        struct label *items = arena_alloc(&decoder->arena, ns->labels.count + 1, sizeof *items);
        ns->labels.items = memcpy(items, ns->labels.items, ns->labels.count * sizeof *items);
        items[ns->labels.count++] = (struct label){NAMESPACE_NAME_LABEL, ns->object.name};
        labels_sort(ns->labels);
    }
    return decoder_finish(decoder, &ns->object);
}

struct object *budget_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *status = read_object(decoder, root, "status");
    struct budget *budget =
        decoder_begin(decoder, KIND_BUDGET, sizeof *budget, read_object(decoder, root, "metadata"));
    budget->object.group = budget->object.ns;
    budget->labels = read_label_selector(decoder, read_object(decoder, root, "spec"), "selector");
    budget->disruptions_allowed = read_int(decoder, status, "disruptionsAllowed", 0);

    struct labels disrupted = read_labels(decoder, status, "disruptedPods");
    struct strings *names = &budget->disrupted;
    names->items = arena_alloc(&decoder->arena, disrupted.count, sizeof *names->items);
    for (; names->count < disrupted.count; names->count++)
        names->items[names->count] = disrupted.items[names->count].key;
    return decoder_finish(decoder, &budget->object);
}

struct object *priority_class_decode(struct decoder *decoder, const struct value *root)
{
    struct priority_class *class = decoder_begin(decoder, KIND_PRIORITY_CLASS, sizeof *class,
                                                 read_object(decoder, root, "metadata"));
    class->value = read_int(decoder, root, "value", 0);
    class->may_preempt =
        !text_equal(peek_text(decoder, value_get(root, "preemptionPolicy")), "Never");
    class->is_default = read_bool(decoder, root, "globalDefault");
    return decoder_finish(decoder, &class->object);
}
