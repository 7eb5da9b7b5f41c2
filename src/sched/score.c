#include "sched/score.h"

#include "base/number.h"

/* Each PreferNoSchedule taint leaves a node a quarter of that part, so that one such taint
 * outweighs one preference and packing together. */
#define SOFT_TAINT_DIVISOR 4

#define PRICE_RANGE 256 /* A pod on 16 cards changes a price by less than half of it. */
#define SCORE_PER_PRICE ((double)PACKING_WEIGHT / PRICE_RANGE)
#define UNPRICED_RISE_LEAST 0.5
#define UNPRICED_RISE_MOST 1.0
#define SCORE_PER_FULLNESS (PACKING_WEIGHT / FULL)
#define FULLNESS_PER_SCORE 16 /* As a tie-break: a full node costs under 0.01 more. */

static int64_t resource_fullness(const struct node *node, const char *resource, int64_t more)
{
    int64_t allocatable = resources_get(node->spec->allocatable, resource);
    int64_t left = node_free(node, resource);
    if (left <= more)
        return FULL;
    return FULL - (int64_t)((double)FULL * (double)(left - more) / (double)allocatable);
}

static int64_t card_fullness(const struct node *node, const struct family *family)
{
    const struct stock *stock = node_stock(node->spec, family);
    if (!stock || stock->inventory == INVENTORY_NONE)
        return resource_fullness(node, family->resource, 0);
    struct share used = {0};
    struct share capacity = {0};
    for (size_t i = stock->first; i < stock->first + stock->count; i++) {
        used = share_add(used, node_card_used(node, i));
        capacity = share_add(capacity, node->spec->cards[i].capacity);
    }
    return share_fullness(used, capacity, (struct share){1, 1, 1});
}

static int64_t host_fullness(const struct node *node, struct resources more)
{
    static const char *const weighed[] = {RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_PODS};
    int64_t fullness = 0;
    for (size_t i = 0; i < COUNT_OF(weighed); i++)
        fullness += resource_fullness(node, weighed[i], resources_get(more, weighed[i]));
    return fullness / (int64_t)COUNT_OF(weighed);
}

void sketch_node(struct sketch *sketch, const struct node *node, const struct forecast *forecast)
{
    const struct prospect *prospect = forecast_for(forecast, node);
    struct taints taints = node->spec->taints;
    *sketch =
        (struct sketch){extent_of_node(node), (int16_t)host_fullness(node, (struct resources){0}),
                        .slot = (uint32_t)node->slot, .node = node};
    for (size_t i = 0; i < taints.count; i++)
        sketch->has_soft_taints |= taints.items[i].effect == EFFECT_PREFER_NO_SCHEDULE;
    if (prospect)
        remains_of_node(&sketch->remains, node, sketch->room, prospect);
}

/* While no pod wants cards, there are none to keep CPU for. */
struct appetite appetite_of(const struct shape *shape, const struct forecast *forecast)
{
    return (struct appetite){shape, &forecast->lineup, extent_of_shape(shape),
                             waste_decides(shape) && (shape->family || forecast->card_pods)};
}

static bool foresees(const struct prospect *prospect, const struct shape *shape)
{
    return prospect && (!shape->family || shape->family == prospect->kind.card.family);
}

static int64_t score_rise(double rise)
{
    return PACKING_WEIGHT / 2 - (int64_t)(rise * SCORE_PER_PRICE);
}

/* Where it is all the same to the cards, other pods spread. */
static int64_t score_waste(const struct appetite *appetite, const struct sketch *sketch)
{
    card_set cards;
    double rise = waste_added(&sketch->remains, appetite->shape, appetite->need, &cards);
    int64_t score = score_rise(rise);
    if (!appetite->shape->family)
        score -= sketch->fullness / FULLNESS_PER_SCORE;
    return min64(max64(0, score), PACKING_WEIGHT);
}

/* The baseline of the FGD paper: the least CPU and GPU left, as parts of the largest node's, in
 * whole percent. */
static int64_t score_best_fit(const struct appetite *appetite, const struct remains *remains)
{
    const struct lineup *lineup = appetite->lineup;
    int64_t percent_left = remains->cards.idle_cards * WHOLE_PERCENT + remains->free_percent -
                           kind_percent_asked(&remains->prospect->kind, appetite->shape);
    double gpu = (double)percent_left / (double)lineup->most_cards_each;
    double cpu = (double)WHOLE_PERCENT * (remains->cpu_milli - appetite->need.cpu_milli) /
                 (double)max64(1, lineup->most_cpu_milli);
    int64_t percent = (int64_t)(WHOLE_PERCENT - (gpu + cpu) / 2);
    return min64(max64(0, percent), WHOLE_PERCENT) * (PACKING_WEIGHT / WHOLE_PERCENT);
}

int64_t score_fullness(const struct shape *shape, const struct node *node)
{
    if (!node->spec->stock_count)
        return 0;
    int64_t fullness = card_fullness(node, shape->family);
    return (shape->node_policy == POLICY_SPREAD ? FULL - fullness : fullness) * SCORE_PER_FULLNESS;
}

/* Such pods spread, as under kube-scheduler, and do not strand cards by using up their CPUs. */
static int64_t score_without_cards(const struct shape *shape, const struct node *node)
{
    int64_t fullness = host_fullness(node, shape->requests);
    bool packs = shape->node_policy == POLICY_BINPACK || shape->node_policy == POLICY_BEST_FIT;
    bool has_cards = node->spec->stock_count > 0;
    return (packs ? fullness : FULL - fullness) * SCORE_PER_FULLNESS +
           (has_cards ? 0 : NO_GPU_WEIGHT);
}

static int64_t score_soft_taints(const struct shape *shape, struct taints taints)
{
    int64_t score = SOFT_TAINT_WEIGHT;
    for (size_t i = 0; i < taints.count; i++) {
        if (taints.items[i].effect == EFFECT_PREFER_NO_SCHEDULE &&
            !taint_is_tolerated(&taints.items[i], shape->tolerations))
            score /= SOFT_TAINT_DIVISOR;
    }
    return score;
}

/* A GPU node without a forecast competes with those that have one, so it needs a price too. It
 * comes after nodes where the pod wastes little, and before those where it wastes much. */
static int64_t score_unpriced(int64_t by_fullness)
{
    double merit = (double)by_fullness / PACKING_WEIGHT;
    return score_rise(UNPRICED_RISE_MOST - merit * (UNPRICED_RISE_MOST - UNPRICED_RISE_LEAST));
}

int64_t score_packing(const struct appetite *appetite, const struct sketch *sketch)
{
    const struct shape *shape = appetite->shape;
    if (foresees(sketch->remains.prospect, shape)) {
        if (appetite->minds_waste)
            return score_waste(appetite, sketch);
        if (shape->node_policy == POLICY_BEST_FIT)
            return score_best_fit(appetite, &sketch->remains);
    }
    int64_t score = shape->cards.count ? score_fullness(shape, sketch->node)
                                       : score_without_cards(shape, sketch->node);
    return appetite->minds_waste && sketch->node->spec->stock_count ? score_unpriced(score) : score;
}

static bool wants_a_slice(const struct shape *shape)
{
    for (size_t i = 0; i < shape->cards.count; i++) {
        if (!card_request_is_whole(&shape->cards.items[i]))
            return true;
    }
    return false;
}

card_set score_favoured_cards(const struct shape *shape, const struct node *node,
                              const struct forecast *forecast)
{
    const struct prospect *prospect = forecast_for(forecast, node);
    if (!wants_a_slice(shape) || !waste_decides(shape) || !foresees(prospect, shape))
        return 0;
    /* CPU and memory bear on the price, but not on the cards. */
    struct remains remains;
    card_set cards;
    remains_of_node(&remains, node, (struct extent){0}, prospect);
    waste_added(&remains, shape, (struct extent){0}, &cards);
    return cards;
}

static int64_t card_total(const struct node *node, const struct family *family)
{
    const struct stock *stock = node_stock(node->spec, family);
    return stock && stock->inventory != INVENTORY_NONE
               ? (int64_t)stock->count
               : resources_get(node->spec->allocatable, family->resource);
}

int64_t score_room(const struct shape *shape, const struct node *node)
{
    if (shape->cards.count)
        return (FULL - card_fullness(node, shape->family)) *
               min64(card_total(node, shape->family), INT32_MAX);
    int64_t copies = INT32_MAX;
    for (size_t i = 0; i < shape->requests.count; i++) {
        const struct resource *request = &shape->requests.items[i];
        copies = min64(copies, max64(0, node_free(node, request->name)) / request->amount);
    }
    return copies;
}

int32_t score_node(const struct appetite *appetite, const struct sketch *sketch)
{
    int64_t for_taints = sketch->has_soft_taints
                             ? score_soft_taints(appetite->shape, sketch->node->spec->taints)
                             : SOFT_TAINT_WEIGHT;
    return (int32_t)(score_packing(appetite, sketch) + for_taints);
}
