#include "dialect/hami_wishes.h"

#include <string.h>

#include "dialect/hami_request.h"

#define NODE_POLICY_ANNOTATION "hami.io/node-scheduler-policy"
#define CARD_POLICY_ANNOTATION "hami.io/gpu-scheduler-policy"
#define WEIGHTS_ANNOTATION "hami.io/device-scoring-weights"
#define WEIGHT_MAX 1000000

/* A filter is tried on every card. */
#define FILTER_BYTES_MAX 65536
#define FILTER_ITEMS_MAX 1024

static struct strings read_list(struct decoder *decoder, const struct value *annotations,
                                const char *key)
{
    return text_split_list(&decoder->arena, peek_text(decoder, value_get(annotations, key)));
}

static struct strings read_filter_list(struct decoder *decoder, const struct value *annotations,
                                       const char *key, struct shape *shape)
{
    const struct value *annotation = value_get(annotations, key);
    const char *text = text_or(peek_text(decoder, annotation), NULL);
    bool is_long = text && strlen(text) > FILTER_BYTES_MAX;
    struct strings items = text_split_list(&decoder->arena, is_long ? NULL : text);
    if (is_long || items.count > FILTER_ITEMS_MAX)
        shape_refuse(shape, WAIT_UNSUPPORTED,
                     decoder_complaint(decoder, annotation, "has more than %d items or %d bytes",
                                       FILTER_ITEMS_MAX, FILTER_BYTES_MAX));
    return items;
}

static void read_filter(struct decoder *decoder, const struct vendor *vendor,
                        const struct value *annotations, struct shape *shape)
{
    struct card_filter *filter = &shape->card_filter;
    filter->types = read_filter_list(decoder, annotations, vendor->use_types, shape);
    filter->not_types = read_filter_list(decoder, annotations, vendor->avoid_types, shape);
    filter->ids = read_filter_list(decoder, annotations, vendor->use_ids, shape);
    filter->not_ids = read_filter_list(decoder, annotations, vendor->avoid_ids, shape);
    read_filter_list(decoder, annotations, vendor->modes, shape); /* Only for its size. */
    filter->modes = hami_wants_soft_mode(decoder, vendor, annotations)
                        ? SOFT_MODE
                        : read_text(decoder, annotations, vendor->modes, NULL);

    const struct value *numa_bind = value_get(annotations, vendor->numa_bind);
    const char *text = peek_text(decoder, numa_bind);
    if (!text_empty(text) && !text_to_bool(text, &filter->same_numa))
        shape_refuse(shape, WAIT_INVALID,
                     decoder_complaint(decoder, numa_bind, "is not true or false"));
}

static enum policy policy_named(const char *name)
{
    if (text_equal(name, "binpack"))
        return POLICY_BINPACK;
    return text_equal(name, "spread") ? POLICY_SPREAD : POLICY_DEFAULT;
}

bool hami_node_policy_is_valid(const char *text)
{
    return policy_named(text) != POLICY_DEFAULT;
}

static void read_node_policy(struct decoder *decoder, const struct value *annotation,
                             struct shape *shape)
{
    const char *name = peek_text(decoder, annotation);
    shape->node_policy = policy_named(name);
    if (shape->node_policy != POLICY_DEFAULT)
        return;
    if (shape->family)
        shape->node_policy = policy_named(decoder->dialect->node_policy);
    if (!text_empty(name))
        shape->warning =
            decoder_complaint(decoder, annotation, "is neither binpack nor spread, and is ignored");
}

static bool apply_policy_word(const char *word, struct shape *shape)
{
    struct card_preference *preference = &shape->card_preference;
    if (policy_named(word) != POLICY_DEFAULT) {
        if (preference->policy == POLICY_DEFAULT)
            preference->policy = policy_named(word);
    } else if (text_equal(word, "numa")) {
        preference->by_numa = true;
        preference->numa_first |= preference->policy == POLICY_DEFAULT;
    } else if (text_equal(word, "topology-aware")) {
        preference->by_links = true;
    } else if (text_equal(word, "mutex")) {
        shape->card_filter.unshared = true;
    } else {
        return false;
    }
    return true;
}

/* A list, whose earlier words outrank the later. Returns false if one is unknown. */
static bool apply_card_policy(const char *text, struct shape *shape)
{
    struct arena arena = {0};
    struct strings words = text_split_list(&arena, text);
    bool all_known = true;
    for (size_t i = 0; i < words.count; i++)
        all_known &= apply_policy_word(words.items[i], shape);
    arena_free(&arena);
    return all_known;
}

bool hami_card_policy_is_valid(const char *text)
{
    return apply_card_policy(text, &(struct shape){0});
}

static void read_card_policy(struct decoder *decoder, const struct value *annotation,
                             struct shape *shape)
{
    const char *text = text_or(peek_text(decoder, annotation), decoder->dialect->card_policy);
    if (apply_card_policy(text, shape))
        return;
    if (shape->card_preference.policy == POLICY_DEFAULT)
        apply_card_policy(decoder->dialect->card_policy, shape);
    shape->warning = decoder_complaint(decoder, annotation,
                                       "has a word that is none of binpack, spread, "
                                       "topology-aware, mutex and numa, and is ignored");
}

static bool find_weight(struct arena *arena, struct strings items, const char *name,
                        int64_t *weight)
{
    for (size_t i = 0; i < items.count; i++) {
        struct strings sides = text_split(arena, items.items[i], '=');
        if (sides.count == 2 && text_equal(sides.items[0], name))
            return text_to_int(sides.items[1], weight) && *weight >= 0 && *weight <= WEIGHT_MAX;
    }
    return false;
}

static void read_weights(struct decoder *decoder, const struct value *annotations,
                         struct shape *shape)
{
    struct strings items = read_list(decoder, annotations, WEIGHTS_ANNOTATION);
    if (!items.count)
        return;
    struct share weights;
    if (items.count == 3 && find_weight(&decoder->arena, items, "slot", &weights.slots) &&
        find_weight(&decoder->arena, items, "core", &weights.cores) &&
        find_weight(&decoder->arena, items, "memory", &weights.memory_mib) &&
        !share_equal(weights, (struct share){0}))
        shape->card_preference.weights = weights;
    else
        shape_refuse(shape, WAIT_INVALID,
                     decoder_complaint(decoder, value_get(annotations, WEIGHTS_ANNOTATION),
                                       "is not like slot=1,core=1,memory=3: each once, from 0 to "
                                       "%d, and not all 0",
                                       WEIGHT_MAX));
}

void hami_read_wishes(struct decoder *decoder, const struct value *annotations, struct shape *shape)
{
    read_node_policy(decoder, value_get(annotations, NODE_POLICY_ANNOTATION), shape);
    if (!shape->family)
        return;
    const struct vendor *vendor = vendor_of(shape->asked_as);
    /* A pod that is read under other defaults has another shape. */
    decoder_note(decoder, decoder->dialect->node_policy);
    decoder_note(decoder, decoder->dialect->card_policy);
    if (vendor_has_equal_cards(vendor)) {
        shape->card_preference = (struct card_preference){POLICY_BINPACK, .weights.memory_mib = 1};
        return;
    }
    shape->card_preference.weights = (struct share){1, 1, 1};
    shape->card_preference.by_links = vendor->linked_by != NULL;
    read_filter(decoder, vendor, annotations, shape);
    read_card_policy(decoder, value_get(annotations, CARD_POLICY_ANNOTATION), shape);
    read_weights(decoder, annotations, shape);
}
