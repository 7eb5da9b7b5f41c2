#include "control/admit_queue.h"

#include <stdlib.h>

#include "base/number.h"
#include "dialect/amounts.h"
#include "model/queue.h"

#define HIERARCHY_ANNOTATION "volcano.sh/hierarchy"
#define WEIGHTS_ANNOTATION "volcano.sh/hierarchy-weights"

/* The lists of a spec that must fit each other. */
struct limits {
    struct amounts capability, deserved, guarantee;
};

static struct limits read_limits(struct decoder *decoder, const struct value *spec)
{
    struct limits limits = {.capability = read_amounts(decoder, spec, "capability")};
    limits.deserved = read_amounts(decoder, spec, "deserved");
    limits.guarantee = read_amounts(decoder, read_object(decoder, spec, "guarantee"), "resource");
    return limits;
}

/* What is wrong with another queue is not this one's fault. */
static struct limits limits_of(struct review *review, const struct cached *queue)
{
    const char *fault = review->decoder.fault;
    const struct value *root = review->decoder.root;
    review->decoder.root = round_read(review->round, queue);
    struct limits limits = read_limits(&review->decoder, value_get(review->decoder.root, "spec"));
    review->decoder.root = root;
    review->decoder.fault = fault;
    return limits;
}

/* Words the first amount that is above its bound, or returns NULL. With `absent_is_zero` false, a
 * resource with no bound is free. */
static const char *excess_over(struct amounts amounts, struct amounts bounds, bool absent_is_zero,
                               const char *what, struct arena *arena)
{
    for (const struct amount *amount = amounts.items; amount < amounts.items + amounts.count;
         amount++) {
        wide bound = amounts_get(bounds, amount->resource, absent_is_zero ? 0 : amount->milli);
        if (amount->milli <= bound)
            continue;
        struct buf text = {0};
        amount_format(&text, amount->resource, amount->milli);
        buf_printf(&text, " %s is more than the ", amount->resource);
        amount_format(&text, amount->resource, bound);
        const char *excess = arena_printf(arena, "%s of %s", text.bytes, what);
        buf_free(&text);
        return excess;
    }
    return NULL;
}

static void object_to(struct decoder *decoder, const char *field, const char *objection)
{
    if (objection)
        decoder_fault(decoder, arena_printf(&decoder->arena, "%s: %s", field, objection));
}

static void check_hierarchy(struct decoder *decoder, const struct value *annotations)
{
    const struct value *value = value_get(annotations, WEIGHTS_ANNOTATION);
    struct strings path = text_split(
        &decoder->arena, text_or(value_get_text(annotations, HIERARCHY_ANNOTATION), ""), '/');
    struct strings weights =
        text_split(&decoder->arena, text_or(peek_text(decoder, value), ""), '/');
    if (!value && !value_get(annotations, HIERARCHY_ANNOTATION))
        return;
    bool are_sound = path.count == weights.count;
    for (size_t i = 0; are_sound && i < weights.count; i++) {
        char *end;
        are_sound = strtod(weights.items[i], &end) > 0 && !*end;
    }
    if (!are_sound)
        DECODER_REFUSE(decoder, value ? value : annotations,
                       "must give a weight above 0 for each step of " HIERARCHY_ANNOTATION);
}

static void check_alone(struct review *review, const struct value *spec, struct limits limits)
{
    static const char *const states[] = {"", "Open", "Closed"};
    struct decoder *decoder = &review->decoder;
    struct arena *arena = &decoder->arena;
    if (!review->old)
        read_choice(decoder, value_get(decoder->root, "status"), "state", states, COUNT_OF(states));
    check_hierarchy(decoder, value_get(value_get(decoder->root, "metadata"), "annotations"));
    object_to(decoder, "spec.guarantee.resource",
              excess_over(limits.guarantee, limits.deserved, limits.deserved.count > 0,
                          "spec.deserved", arena));
    object_to(decoder, "spec.guarantee.resource",
              excess_over(limits.guarantee, limits.capability, false, "spec.capability", arena));
    object_to(decoder, "spec.deserved",
              excess_over(limits.deserved, limits.capability, false, "spec.capability", arena));
    review_default(review, spec, "/spec", "weight", json_integer(1));
    review_default(review, spec, "/spec", "reclaimable", json_true());
}

static bool amounts_equal(struct amounts a, struct amounts b, struct arena *arena)
{
    return !excess_over(a, b, true, "", arena) && !excess_over(b, a, true, "", arena);
}

static void check_root(struct review *review, struct limits limits)
{
    struct decoder of_old = {.root = review->old};
    struct limits old = read_limits(&of_old, value_get(review->old, "spec"));
    struct arena *arena = &of_old.arena;
    if (review->old && !(amounts_equal(limits.capability, old.capability, arena) &&
                         amounts_equal(limits.deserved, old.deserved, arena) &&
                         amounts_equal(limits.guarantee, old.guarantee, arena)))
        decoder_fault(&review->decoder, "spec: the root queue has the whole cluster, and its "
                                        "capability, deserved and guarantee cannot be changed");
    decoder_free(&of_old);
}

static const struct cached *parent_of(struct round *round, const struct cached *queue)
{
    return queue->index ? round_get(round, API_QUEUE, "", queue->index) : NULL;
}

/* Of a queue and its descendants, who move with it. The count stops at `most`. */
static int64_t count_levels(struct round *round, const char *name, int64_t most)
{
    int64_t below = 0;
    for (const struct cached *const *child = round_find(round, API_QUEUE, BY_INDEX, name);
         *child && below < most - 1; child++)
        below = max64(below, count_levels(round, (*child)->name, most - 1));
    return below + 1;
}

static void check_lineage(struct review *review)
{
    struct round *round = review->round;
    const struct cached *queue = round->subject;
    struct arena *arena = &round->arena;
    int64_t depth = count_levels(round, queue->name, round->settings->queue_depth_max);
    if (text_equal(queue->index, queue->name))
        decoder_fault(&review->decoder, "spec.parent: a queue cannot be its own parent");
    if (!text_equal(queue->index, ROOT_QUEUE) && !parent_of(round, queue))
        review_object_by_cache(
            review, "spec.parent",
            arena_printf(arena, "queue %s does not exist", text_excerpt(queue->index).text));
    for (const struct cached *above = parent_of(round, queue);
         above && above->index && !review->decoder.fault; above = parent_of(round, above)) {
        if (text_equal(above->name, queue->name))
            review_object_by_cache(
                review, "spec.parent",
                arena_printf(arena, "queue %s is its own descendant", queue->index));
        if (++depth > round->settings->queue_depth_max)
            review_object_by_cache(review, "spec.parent",
                                   arena_printf(arena,
                                                "the tree would be more than %jd levels deep",
                                                (intmax_t)round->settings->queue_depth_max));
    }
}

/* Only after check_lineage(), whose fault keeps this out of a cycle. */
static void check_ancestors(struct review *review, struct limits limits)
{
    struct round *round = review->round;
    for (const struct cached *above = parent_of(round, round->subject);
         above && above->index && !review->decoder.fault; above = parent_of(round, above)) {
        const char *what = arena_printf(&round->arena, "its ancestor %s", above->name);
        review_object_by_cache(review, "spec.capability",
                               excess_over(limits.capability, limits_of(review, above).capability,
                                           false, what, &round->arena));
    }
}

static void add_amounts(struct tally *sum, struct amounts amounts)
{
    for (size_t i = 0; i < amounts.count; i++)
        tally_add(sum, amounts.items[i].resource, amounts.items[i].milli);
}

/* The queue under review counts as `newcomer` has it, in place of what is cached. */
static void check_children(struct review *review, const char *parent_name, struct limits parent,
                           struct limits newcomer)
{
    struct arena *arena = &review->round->arena;
    const char *what = arena_printf(arena, "queue %s, when its children are added up", parent_name);
    struct tally deserved = {0};
    struct tally guarantee = {0};
    add_amounts(&deserved, newcomer.deserved);
    add_amounts(&guarantee, newcomer.guarantee);
    for (const struct cached *const *child =
             round_find(review->round, API_QUEUE, BY_INDEX, parent_name);
         *child; child++) {
        struct limits limits = text_equal((*child)->name, review->round->subject->name)
                                   ? (struct limits){0}
                                   : limits_of(review, *child);
        add_amounts(&deserved, limits.deserved);
        add_amounts(&guarantee, limits.guarantee);
        review_object_by_cache(review, "spec.capability",
                               excess_over(limits.capability, parent.capability, false,
                                           arena_printf(arena, "queue %s, in its child %s",
                                                        parent_name, (*child)->name),
                                           arena));
    }
    review_object_by_cache(
        review, "spec.deserved",
        excess_over(tally_amounts(&deserved), parent.deserved, false, what, arena));
    review_object_by_cache(
        review, "spec.guarantee.resource",
        excess_over(tally_amounts(&guarantee), parent.guarantee, false, what, arena));
    tally_free(&deserved);
    tally_free(&guarantee);
}

/* Its pods would go on, but no more could join them. */
static void check_first_child(struct review *review, const struct cached *parent)
{
    struct round *round = review->round;
    if (*round_find(round, API_QUEUE, BY_INDEX, parent->name))
        return;
    for (const struct cached *const *group =
             round_find(round, API_POD_GROUP, BY_INDEX, parent->name);
         *group; group++) {
        if (text_equal((*group)->phase, "Running") || text_equal((*group)->phase, "Unknown"))
            review_object_by_cache(
                review, "spec.parent",
                arena_printf(
                    &round->arena,
                    "queue %s has allocated pods, of PodGroup %s, and so can get no children",
                    parent->name, (*group)->key));
    }
}

void review_queue(struct review *review)
{
    const struct cached *queue = review->round->subject;
    const struct value *spec = read_object(&review->decoder, review->decoder.root, "spec");
    struct limits limits = read_limits(&review->decoder, spec);
    check_alone(review, spec, limits);
    if (!queue->index) {
        check_root(review, limits);
        return;
    }
    check_lineage(review);
    check_ancestors(review, limits);
    check_children(review, queue->name, limits, (struct limits){0});
    const struct cached *parent = parent_of(review->round, queue);
    if (parent && parent->index) {
        check_first_child(review, parent);
        check_children(review, parent->name, limits_of(review, parent), limits);
    }
}

void review_queue_deletion(struct review *review)
{
    struct round *round = review->round;
    const char *name = round->subject->name;
    const struct cached *child = *round_find(round, API_QUEUE, BY_INDEX, name);
    if (text_equal(name, ROOT_QUEUE) || text_equal(name, DEFAULT_QUEUE))
        object_to(&review->decoder, "metadata.name",
                  arena_printf(&round->arena, "queue %s cannot be deleted", name));
    else if (child)
        review_object_by_cache(
            review, "metadata.name",
            arena_printf(&round->arena,
                         "queue %s has the child %s, and cannot be deleted before it", name,
                         child->name));
}
