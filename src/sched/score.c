#include "sched/score.h"

#include "base/number.h"

/* Each PreferNoSchedule taint leaves a node a quarter of that part, so that one such taint
 * outweighs one preference and packing together. */
#define SOFT_TAINT_DIVISOR 4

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

/* Packing leaves whole nodes free for the pods that need many cards. */
static int64_t score_with_cards(const struct shape *shape, const struct node *node)
{
    int64_t fullness = card_fullness(node, shape->family);
    return shape->node_policy == POLICY_SPREAD ? FULL - fullness : fullness;
}

/* Other pods spread, as under kube-scheduler, and do not strand cards by using up their CPUs. */
static int64_t score_without_cards(const struct shape *shape, const struct node *node)
{
    static const char *const weighed[] = {RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_PODS};
    int64_t fullness = 0;
    for (size_t i = 0; i < COUNT_OF(weighed); i++)
        fullness += resource_fullness(node, weighed[i], resources_get(shape->requests, weighed[i]));
    fullness /= (int64_t)COUNT_OF(weighed);

    bool has_cards = node->spec->stock_count > 0;
    return (shape->node_policy == POLICY_BINPACK ? fullness : FULL - fullness) +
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

int64_t score_packing(const struct shape *shape, const struct node *node)
{
    return shape->cards.count ? score_with_cards(shape, node) : score_without_cards(shape, node);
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

int32_t score_node(const struct shape *shape, const struct node *node)
{
    return (int32_t)(score_packing(shape, node) + score_soft_taints(shape, node->spec->taints));
}
