#include "dialect/selectors.h"

#define WEIGHT_MAX 100

static const char *const match_names[] = {
    [MATCH_IN] = "In",         [MATCH_NOT_IN] = "NotIn",
    [MATCH_EXISTS] = "Exists", [MATCH_DOES_NOT_EXIST] = "DoesNotExist",
    [MATCH_GREATER] = "Gt",    [MATCH_LESS] = "Lt",
};

struct labels read_labels(struct decoder *decoder, const struct value *parent, const char *key)
{
    const struct value *map = read_object(decoder, parent, key);
    struct labels labels = {arena_alloc(&decoder->arena, value_count(map), sizeof *labels.items),
                            0};
    VALUE_FOR_EACH (member, map) {
        decoder_note(decoder, member->key);
        labels.items[labels.count++] = (struct label){
            .key = decoder_share(decoder, member->key),
            .value = decoder_share(decoder, text_or(peek_text(decoder, member), "")),
        };
    }
    decoder_note(decoder, NULL);
    labels_sort(labels);
    return labels;
}

struct selector read_required_labels(struct decoder *decoder, const struct value *parent,
                                     const char *key)
{
    struct labels labels = read_labels(decoder, parent, key);
    struct selector selector = {.count = labels.count};
    selector.items = arena_alloc(&decoder->arena, labels.count, sizeof *selector.items);
    for (size_t i = 0; i < labels.count; i++)
        selector.items[i] =
            (struct requirement){labels.items[i].key, MATCH_IN, {&labels.items[i].value, 1}};
    return selector;
}

static struct selector read_requirements(struct decoder *decoder, const struct value *parent,
                                         const char *key)
{
    const struct value *array = read_array(decoder, parent, key);
    struct selector selector = {0};
    selector.items = arena_alloc(&decoder->arena, value_count(array), sizeof *selector.items);
    VALUE_FOR_EACH (item, array) {
        struct requirement *requirement = &selector.items[selector.count++];
        requirement->key = read_text(decoder, item, "key", "");
        requirement->match =
            (enum match)read_choice(decoder, item, "operator", match_names, COUNT_OF(match_names));
        requirement->values = read_strings(decoder, item, "values");
    }
    return selector;
}

struct selector *read_label_selector(struct decoder *decoder, const struct value *parent,
                                     const char *key)
{
    const struct value *value = read_object(decoder, parent, key);
    if (!value)
        return NULL;
    struct selector equal = read_required_labels(decoder, value, "matchLabels");
    struct selector others = read_requirements(decoder, value, "matchExpressions");
    struct selector *all = arena_alloc(&decoder->arena, 1, sizeof *all);
    all->count = equal.count + others.count;
    all->items = arena_alloc(&decoder->arena, all->count, sizeof *all->items);
    for (size_t i = 0; i < all->count; i++)
        all->items[i] = i < equal.count ? equal.items[i] : others.items[i - equal.count];
    return all;
}

static struct node_term read_node_term(struct decoder *decoder, const struct value *value)
{
    struct node_term term;
    term.labels = read_requirements(decoder, value, "matchExpressions");
    term.name = read_requirements(decoder, value, "matchFields");
    for (size_t i = 0; i < term.name.count; i++) {
        if (!text_equal(term.name.items[i].key, "metadata.name"))
            decoder_fault(decoder, decoder_complaint(decoder, value_get(value, "matchFields"),
                                                     "can match only metadata.name, not %s",
                                                     text_excerpt(term.name.items[i].key).text));
    }
    return term;
}

const struct node_selector *read_node_selector(struct decoder *decoder, const struct value *parent,
                                               const char *key)
{
    const struct value *value = read_object(decoder, parent, key);
    if (!value)
        return NULL;
    const struct value *terms = read_array(decoder, value, "nodeSelectorTerms");
    struct node_selector *selector = arena_alloc(&decoder->arena, 1, sizeof *selector);
    selector->items = arena_alloc(&decoder->arena, value_count(terms), sizeof *selector->items);
    VALUE_FOR_EACH (term, terms)
        selector->items[selector->count++] = read_node_term(decoder, term);
    return selector;
}

int64_t read_weight(struct decoder *decoder, const struct value *preference)
{
    return read_int_between(decoder, preference, "weight", 0, WEIGHT_MAX);
}

struct node_preferences read_node_preferences(struct decoder *decoder, const struct value *parent,
                                              const char *key)
{
    const struct value *array = read_array(decoder, parent, key);
    struct node_preferences all = {0};
    all.items = arena_alloc(&decoder->arena, value_count(array), sizeof *all.items);
    VALUE_FOR_EACH (item, array) {
        struct node_preference *preference = &all.items[all.count++];
        preference->weight = read_weight(decoder, item);
        preference->term = read_node_term(decoder, read_object(decoder, item, "preference"));
    }
    return all;
}

static enum effect read_effect(struct decoder *decoder, const struct value *parent)
{
    return (enum effect)read_choice(decoder, parent, "effect", effect_names, EFFECT_COUNT);
}

struct taints read_taints(struct decoder *decoder, const struct value *spec, size_t spare)
{
    const struct value *array = read_array(decoder, spec, "taints");
    struct taints taints = {0};
    taints.items = arena_alloc(&decoder->arena, value_count(array) + spare, sizeof *taints.items);
    VALUE_FOR_EACH (item, array) {
        struct taint *taint = &taints.items[taints.count++];
        taint->key = read_text(decoder, item, "key", "");
        taint->value = read_text(decoder, item, "value", "");
        taint->effect = read_effect(decoder, item);
    }
    return taints;
}

struct tolerations read_tolerations(struct decoder *decoder, const struct value *spec)
{
    static const char *const operators[] = {"", "Equal", "Exists"};
    const struct value *array = read_array(decoder, spec, "tolerations");
    struct tolerations tolerations = {0};
    tolerations.items = arena_alloc(&decoder->arena, value_count(array), sizeof *tolerations.items);
    VALUE_FOR_EACH (item, array) {
        struct toleration *toleration = &tolerations.items[tolerations.count++];
        toleration->key = read_text(decoder, item, "key", "");
        toleration->value = read_text(decoder, item, "value", "");
        toleration->effect = read_effect(decoder, item);
        int chosen = read_choice(decoder, item, "operator", operators, COUNT_OF(operators));
        if (text_equal(operators[chosen], "Exists"))
            toleration->value = NULL;
    }
    return tolerations;
}
