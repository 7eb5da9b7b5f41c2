#include "sched/card_rules.h"

#include <string.h>

#include "base/number.h"

static bool type_matches_any(const char *type, struct strings parts)
{
    for (size_t i = 0; i < parts.count; i++) {
        if (strcasestr(type, parts.items[i]))
            return true;
    }
    return false;
}

bool card_filter_accepts_type(const struct card_filter *filter, const char *type)
{
    return (!filter->types.count || type_matches_any(type, filter->types)) &&
           !type_matches_any(type, filter->not_types);
}

bool card_suits(const struct shape *shape, const struct card_request *request,
                const struct card *card)
{
    return card->family == shape->family &&
           card_filter_accepts_type(&shape->card_filter, card->type) &&
           card_request_share(request, card).memory_mib <= card->capacity.memory_mib;
}

static enum cause test_filter(const struct shape *shape, const struct node *node, size_t index,
                              bool partitioned)
{
    const struct card_filter *filter = &shape->card_filter;
    const struct card *card = &node->spec->cards[index];
    if (card->family != shape->family)
        return CAUSE_CARD_COUNT;
    if (!node_card_is_healthy(node, index))
        return CAUSE_CARD_HEALTH;
    if (card->cordoned)
        return CAUSE_CARD_CORDON;
    if (card->partitioned != partitioned || (filter->modes && !strstr(filter->modes, card->mode)))
        return CAUSE_CARD_MODE;
    if (!card_filter_accepts_type(filter, card->type))
        return CAUSE_CARD_TYPE;
    if ((filter->ids.count && !strings_contain(filter->ids, card->id)) ||
        strings_contain(filter->not_ids, card->id))
        return CAUSE_CARD_ID;
    return set_has(node->shunned, index) ? CAUSE_CARD_OF_GANG : CAUSE_NONE;
}

bool card_wanted_alone(const struct shape *shape, const struct card_request *request,
                       const struct card *card)
{
    /* An operator who scales a card's cores past 100 means it to be shared even so. */
    bool is_unscaled = card->capacity.cores <= WHOLE_PERCENT || card->family->cores_in_units;
    return shape->card_filter.unshared || (request->cores == WHOLE_PERCENT && is_unscaled);
}

static enum cause test_card(const struct shape *shape, const struct card_request *request,
                            const struct node *node, size_t index)
{
    const struct card *card = &node->spec->cards[index];
    enum cause cause = test_filter(shape, node, index, false);
    if (cause != CAUSE_NONE)
        return cause;

    struct share wanted = card_request_share(request, card);
    struct share left = node_card_free(node, index);
    struct share used = node_card_used(node, index);
    bool in_use = used.slots > 0;
    if (in_use && card_request_is_whole(request))
        return CAUSE_CARD_IN_USE;
    if (wanted.memory_mib > left.memory_mib)
        return CAUSE_CARD_MEMORY;
    /* Even a container that reserves no cores must keep off a card whose cores are all promised. */
    if (wanted.cores > left.cores || (left.cores == 0 && card->capacity.cores > 0))
        return CAUSE_CARD_CORES;
    if (wanted.slots > left.slots)
        return CAUSE_CARD_SLOTS;
    if (card->family->equal_shares && used.memory_mib != used.slots * wanted.memory_mib)
        return CAUSE_CARD_SIZE;
    return in_use && card_wanted_alone(shape, request, card) ? CAUSE_CARD_IN_USE : CAUSE_NONE;
}

static int64_t count_on_numa_node(const struct node_spec *spec, card_set cards, int64_t numa)
{
    int64_t count = 0;
    for (size_t i = 0; i < spec->card_count; i++)
        count += set_has(cards, i) && spec->cards[i].numa == numa;
    return count;
}

static int64_t most_on_one_numa_node(const struct node_spec *spec, card_set cards)
{
    int64_t most = 0;
    for (size_t i = 0; i < spec->card_count; i++)
        most = max64(most, count_on_numa_node(spec, cards, spec->cards[i].numa));
    return most;
}

static int64_t largest_free(const struct node *node, const enum cause *results, enum cause cause)
{
    int64_t largest = 0;
    for (size_t i = 0; i < node->spec->card_count; i++) {
        struct share left = node_card_free(node, i);
        const struct card *card = &node->spec->cards[i];
        int64_t percent = card_percent(card, card->capacity.cores) -
                          card_percent(card, node_card_used(node, i).cores);
        if (results[i] == cause)
            largest = max64(largest, cause == CAUSE_CARD_MEMORY ? left.memory_mib : percent);
    }
    return largest;
}

/* Blames the first test that leaves too few cards standing. */
static struct miss diagnose(const struct shape *shape, const struct card_request *request,
                            const struct node *node, const enum cause *results)
{
    struct miss miss = {CAUSE_CARD_COUNT, shape->family->memory_unit, .request = request};
    int64_t standing = (int64_t)node->spec->card_count;
    for (;; miss.cause++) {
        for (size_t i = 0; i < node->spec->card_count; i++)
            standing -= results[i] == miss.cause;
        if (standing < request->count)
            break;
    }
    miss.nearest = request->count > 1 ? standing : largest_free(node, results, miss.cause);
    return miss;
}

bool card_candidates(const struct shape *shape, const struct card_request *request,
                     const struct node *node, card_set *candidates, struct miss *miss)
{
    enum cause results[NODE_CARDS_MAX];
    *candidates = 0;
    for (size_t i = 0; i < node->spec->card_count; i++) {
        results[i] = test_card(shape, request, node, i);
        if (results[i] == CAUSE_NONE)
            *candidates |= set_of(i);
    }
    if (set_size(*candidates) < request->count)
        return missed(miss, diagnose(shape, request, node, results));
    if (!shape->card_filter.same_numa)
        return true;
    int64_t most = most_on_one_numa_node(node->spec, *candidates);
    return most >= request->count ||
           missed(miss, (struct miss){CAUSE_CARD_NUMA, .request = request, .nearest = most});
}

bool card_candidates_partitioned(const struct shape *shape, const struct node *node,
                                 card_set *candidates, struct miss *miss)
{
    static const struct card_request any_one = {.count = 1};
    enum cause results[NODE_CARDS_MAX];
    *candidates = 0;
    for (size_t i = 0; i < node->spec->card_count; i++) {
        results[i] = test_filter(shape, node, i, true);
        if (results[i] == CAUSE_NONE && shape->card_filter.unshared &&
            node_card_used(node, i).slots)
            results[i] = CAUSE_CARD_IN_USE;
        if (results[i] == CAUSE_NONE)
            *candidates |= set_of(i);
    }
    return *candidates || missed(miss, diagnose(shape, &any_one, node, results));
}

/* Cards are in the order of their indexes, so mates are neighbours. */
bool cards_are_pairs(const struct node_spec *spec, card_set cards)
{
    while (cards) {
        size_t first = set_first(cards);
        cards &= cards - 1;
        if (!cards || spec->cards[set_first(cards)].index / 2 != spec->cards[first].index / 2)
            return false;
        cards &= cards - 1;
    }
    return true;
}
