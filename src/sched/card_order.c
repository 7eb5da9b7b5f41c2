#include "sched/card_order.h"

#include "base/number.h"

#define SORT_KEYS 6

struct ranked_card {
    int64_t keys[SORT_KEYS]; /* Lower is better; earlier keys count first. */
    uint8_t card;
};

struct link_search {
    const struct node_spec *spec;
    const struct card_order *order;
    bool same_numa;
    int64_t steps_left;
    card_set best;
    int64_t best_score;
};

static int64_t fraction(int64_t used, int64_t capacity)
{
    return capacity > 0 ? min64(used, capacity) * FULL / capacity : 0;
}

int64_t share_fullness(struct share used, struct share capacity, struct share weights)
{
    int64_t sum = weights.slots * fraction(used.slots, capacity.slots) +
                  weights.memory_mib * fraction(used.memory_mib, capacity.memory_mib) +
                  weights.cores * fraction(used.cores, capacity.cores);
    return sum / (weights.slots + weights.memory_mib + weights.cores);
}

static int64_t links_to(const struct node_spec *spec, size_t card, card_set others)
{
    int64_t sum = 0;
    for (size_t other = 0; other < spec->card_count; other++) {
        if (other != card && set_has(others, other))
            sum += spec->links[card * spec->card_count + other];
    }
    return sum;
}

/* Tries each way to add `wanted` cards from `from` on. Among equals the earliest set wins. */
static void search_links(struct link_search *search, card_set chosen, int64_t score, size_t from,
                         int64_t wanted)
{
    if (!wanted && (!search->best || score > search->best_score)) {
        search->best = chosen;
        search->best_score = score;
    }
    const struct card *cards = search->spec->cards;
    for (size_t i = from; wanted && i + (size_t)wanted <= search->order->count; i++) {
        if (--search->steps_left < 0)
            return;
        size_t card = search->order->cards[i];
        if (search->same_numa && chosen && cards[set_first(chosen)].numa != cards[card].numa)
            continue;
        search_links(search, chosen | set_of(card), score + links_to(search->spec, card, chosen),
                     i + 1, wanted - 1);
    }
}

static struct card_order with_first(const struct card_order *order, card_set first)
{
    struct card_order result = {0};
    for (size_t i = 0; i < order->count; i++) {
        if (set_has(first, order->cards[i]))
            result.cards[result.count++] = order->cards[i];
    }
    for (size_t i = 0; i < order->count; i++) {
        if (!set_has(first, order->cards[i]))
            result.cards[result.count++] = order->cards[i];
    }
    return result;
}

static struct ranked_card rank(const struct shape *shape, const struct card_request *request,
                               const struct node *node, card_set candidates, size_t index,
                               struct share taken)
{
    const struct card_preference *preference = &shape->card_preference;
    const struct card *card = &node->spec->cards[index];
    struct share used = share_add(node_card_used(node, index), taken);
    int64_t fullness = share_fullness(used, card->capacity, preference->weights);
    int64_t memory_left = card->capacity.memory_mib - used.memory_mib;
    int64_t direction = preference->policy == POLICY_SPREAD ? 1 : -1;
    int64_t numa = preference->by_numa ? -card->numa : 0;

    /* An init container costs least on a card that its pod has anyway. A container with one
     * card leaves the well linked ones to those that need several. */
    int64_t first = 0;
    if (request->role == ROLE_INIT)
        first = -taken.memory_mib;
    else if (preference->by_links && request->count == 1 && node->spec->links)
        first = links_to(node->spec, index, candidates);

    return (struct ranked_card){
        .keys = {first, !set_has(node->favoured, index), preference->numa_first ? numa : 0,
                 direction * fullness, numa, -direction * memory_left},
        .card = (uint8_t)index,
    };
}

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked_card *a = left;
    const struct ranked_card *b = right;
    for (size_t i = 0; i < SORT_KEYS; i++) {
        if (a->keys[i] != b->keys[i])
            return compare64(a->keys[i], b->keys[i]);
    }
    return a->card - b->card;
}

struct card_order card_order(const struct shape *shape, const struct card_request *request,
                             const struct node *node, card_set candidates,
                             const struct share *taken, int64_t *steps_left)
{
    struct ranked_card ranks[NODE_CARDS_MAX];
    struct card_order order = {0};
    for (size_t i = 0; i < node->spec->card_count; i++) {
        if (set_has(candidates, i))
            ranks[order.count++] = rank(shape, request, node, candidates, i, taken[i]);
    }
    sort(ranks, order.count, sizeof ranks[0], compare_ranks);
    for (size_t i = 0; i < order.count; i++)
        order.cards[i] = ranks[i].card;

    const struct card_preference *preference = &shape->card_preference;
    bool by_links = preference->by_links || preference->policy == POLICY_DEFAULT;
    if (!by_links || !node->spec->links || request->count == 1 || request->role == ROLE_INIT)
        return order;

    /* Half of the steps at most, so that a preference never uses up those needed to fit. */
    int64_t allowance = *steps_left / 2;
    struct link_search search = {node->spec, &order, shape->card_filter.same_numa,
                                 .steps_left = allowance};
    search_links(&search, 0, 0, 0, request->count);
    *steps_left -= allowance - max64(0, search.steps_left);
    return with_first(&order, search.best);
}
