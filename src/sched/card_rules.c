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

static enum cause test_filter(const struct card_filter *filter, const struct card *card)
{
    if (!card->healthy)
        return CAUSE_CARD_HEALTH;
    if (card->cordoned)
        return CAUSE_CARD_CORDON;
    if (card->partitioned || (filter->modes && !strstr(filter->modes, card->mode)))
        return CAUSE_CARD_MODE;
    if ((filter->types.count && !type_matches_any(card->type, filter->types)) ||
        type_matches_any(card->type, filter->not_types))
        return CAUSE_CARD_TYPE;
    if ((filter->ids.count && !strings_contain(filter->ids, card->id)) ||
        strings_contain(filter->not_ids, card->id))
        return CAUSE_CARD_ID;
    return CAUSE_NONE;
}

bool card_wanted_alone(const struct shape *shape, const struct card_request *request,
                       const struct card *card)
{
    /* An operator who scales a card's cores past 100 means it to be shared even so. */
    bool takes_all_cores = request->cores == WHOLE_PERCENT && card->capacity.cores <= WHOLE_PERCENT;
    return shape->card_filter.unshared || takes_all_cores;
}

static enum cause test_card(const struct shape *shape, const struct card_request *request,
                            const struct node *node, size_t index)
{
    const struct card *card = &node->spec->cards[index];
    enum cause cause = test_filter(&shape->card_filter, card);
    if (cause != CAUSE_NONE)
        return cause;

    struct share wanted = card_request_share(request, card);
    struct share left = node_card_free(node, index);
    bool in_use = node_card_used(node, index).slots > 0;
    if (in_use && card_request_is_whole(request))
        return CAUSE_CARD_IN_USE;
    if (wanted.memory_mib > left.memory_mib)
        return CAUSE_CARD_MEMORY;
    /* Even a container that reserves no cores must keep off a card whose cores are all promised. */
    if (wanted.cores > left.cores || (left.cores == 0 && card->capacity.cores > 0))
        return CAUSE_CARD_CORES;
    if (wanted.slots > left.slots)
        return CAUSE_CARD_SLOTS;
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
        if (results[i] == cause)
            largest = max64(largest, cause == CAUSE_CARD_MEMORY ? left.memory_mib : left.cores);
    }
    return largest;
}

/* Blames the first test that leaves too few cards standing. */
static struct miss diagnose(const struct card_request *request, const struct node *node,
                            const enum cause *results)
{
    struct miss miss = {.cause = CAUSE_CARD_COUNT, .request = request};
    int64_t standing = (int64_t)node->spec->card_count;
    while (standing >= request->count) {
        miss.cause++;
        for (size_t i = 0; i < node->spec->card_count; i++)
            standing -= results[i] == miss.cause;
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
        return missed(miss, diagnose(request, node, results));
    if (!shape->card_filter.same_numa)
        return true;
    int64_t most = most_on_one_numa_node(node->spec, *candidates);
    return most >= request->count ||
           missed(miss, (struct miss){CAUSE_CARD_NUMA, .request = request, .nearest = most});
}
