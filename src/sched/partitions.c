#include "sched/partitions.h"

#include "base/number.h"
#include "sched/card_order.h"

/* How a card is cut up now. */
struct cuts {
    int64_t layout;  /* Means nothing while no slice is taken. */
    uint64_t slices; /* Bit i stands for slice i. */
    struct share used;
};

/* A partition that would serve a container, were it free. */
struct option {
    struct pick pick;
    const struct partition *partition;
    size_t rank; /* Among options of one size. */
};

struct options {
    struct option *items;
    size_t count;
};

struct search {
    const struct shape *shape;
    const struct node_spec *spec;
    struct share quota; /* What is left of it. */
    int64_t steps_left;
    bool hit_quota;
    struct cuts cuts[NODE_CARDS_MAX];
    struct options options[POD_CARD_REQUESTS_MAX];
    struct card_choice *choice;
};

static uint64_t slices_of(const struct partition *partition)
{
    return UINT64_MAX >> (CARD_SLICES_MAX - partition->size) << partition->start;
}

/* A grant that does not say which partition it has could have any. */
static void add_tenant(struct cuts *cuts, const struct partition *partition)
{
    if (!partition || (cuts->slices && cuts->layout != partition->layout)) {
        cuts->slices = UINT64_MAX;
        return;
    }
    cuts->layout = partition->layout;
    cuts->slices |= slices_of(partition);
}

/* Worked out from the pods each time. A card has few partitions, so they are few too. */
static void survey(struct search *search, const struct node *node)
{
    for (size_t card = 0; card < node->spec->card_count; card++)
        search->cuts[card].used = node_card_used(node, card);
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *pod = pod_on_node(link);
        for (size_t i = 0; !pod->lifted && i < pod->holding.grants.count; i++) {
            const struct grant *grant = &pod->holding.grants.items[i];
            size_t card = node_find_card(node->spec, pod->shape->family, grant->card_id);
            if (card < node->spec->card_count)
                add_tenant(&search->cuts[card], grant->partition);
        }
    }
}

/* A percentage is of the largest partition, which is a little smaller than its card. */
static int64_t memory_wanted(const struct card_request *request, const struct card *card)
{
    int64_t largest = 0;
    for (size_t i = 0; i < card->partitions.count; i++)
        largest = max64(largest, card->partitions.items[i].memory_mib);
    return request->memory_mib ? request->memory_mib
                               : largest * request->memory_percent / WHOLE_PERCENT;
}

static int smallest_first(const void *left, const void *right)
{
    const struct option *a = left;
    const struct option *b = right;
    int order = compare64(a->partition->memory_mib, b->partition->memory_mib);
    return order ? order : compare64((int64_t)a->rank, (int64_t)b->rank);
}

static struct options list_options(struct search *search, size_t request, const struct node *node,
                                   card_set cards, struct arena *arena)
{
    static const struct share nothing_taken[NODE_CARDS_MAX];
    const struct card_request *wanted = &search->shape->cards.items[request];
    struct card_order order =
        card_order(search->shape, wanted, node, cards, nothing_taken, &search->steps_left);
    VEC(struct option) all = {0};
    for (size_t i = 0; i < order.count; i++) {
        const struct card *card = &search->spec->cards[order.cards[i]];
        int64_t least_mib = memory_wanted(wanted, card);
        for (size_t j = 0; j < card->partitions.count; j++) {
            struct pick pick = {(uint8_t)request, order.cards[i], (uint8_t)j};
            if (card->partitions.items[j].memory_mib >= least_mib)
                VEC_PUSH(&all, (struct option){pick, &card->partitions.items[j], all.count});
        }
    }
    VEC_SORT(&all, smallest_first);
    struct options options = {ARENA_COPY(arena, &all), all.count};
    VEC_FREE(&all);
    return options;
}

/* Sizes are not tested: a partition's are rounded up, so those of a full card exceed its own. */
static bool is_free(const struct search *search, const struct option *option)
{
    const struct partition *partition = option->partition;
    const struct cuts *cuts = &search->cuts[option->pick.card];
    struct share left = share_subtract(search->spec->cards[option->pick.card].capacity, cuts->used);
    return (!cuts->slices || cuts->layout == partition->layout) &&
           !(cuts->slices & slices_of(partition)) && left.slots > 0;
}

static bool keeps_numa_binding(const struct search *search, const struct option *option)
{
    const struct card_choice *choice = search->choice;
    const struct pick *last = choice->pick_count ? &choice->picks[choice->pick_count - 1] : NULL;
    const struct card *cards = search->spec->cards;
    return !search->shape->card_filter.same_numa || !last ||
           last->request != option->pick.request ||
           cards[last->card].numa == cards[option->pick.card].numa;
}

static bool choose_for(struct search *search, size_t request);

/* Gives the container `wanted` more partitions from its options, starting at `from`. */
static bool choose(struct search *search, size_t request, int64_t wanted, size_t from)
{
    if (!wanted)
        return choose_for(search, request + 1);
    struct options options = search->options[request];
    for (size_t i = from; i < options.count && --search->steps_left >= 0; i++) {
        const struct option *option = &options.items[i];
        if (!is_free(search, option) || !keeps_numa_binding(search, option))
            continue;
        struct share share = {1, option->partition->memory_mib, option->partition->cores};
        if (share.memory_mib > search->quota.memory_mib || share.cores > search->quota.cores) {
            search->hit_quota = true;
            continue;
        }
        struct cuts *cuts = &search->cuts[option->pick.card];
        struct cuts before = *cuts;
        add_tenant(cuts, option->partition);
        cuts->used = share_add(cuts->used, share);
        search->quota = share_subtract(search->quota, share);
        search->choice->picks[search->choice->pick_count++] = option->pick;
        if (choose(search, request, wanted - 1, i + 1))
            return true;
        search->choice->pick_count--;
        search->quota = share_add(search->quota, share);
        *cuts = before;
    }
    return false;
}

static bool choose_for(struct search *search, size_t request)
{
    struct card_requests requests = search->shape->cards;
    return request == requests.count || choose(search, request, requests.items[request].count, 0);
}

/* Spares the search a pod that wants more partitions than there are free slots. */
static bool has_slots(const struct shape *shape, const struct node *node, card_set cards)
{
    int64_t wanted = 0;
    for (size_t i = 0; i < shape->cards.count; i++)
        wanted += shape->cards.items[i].count;
    int64_t left = 0;
    for (; cards; cards &= cards - 1)
        left += max64(0, node_card_free(node, set_first(cards)).slots);
    return wanted <= min64(left, POD_PARTITIONS_MAX);
}

bool partition_search(const struct shape *shape, const struct node *node, struct share quota,
                      struct effort *effort, struct card_choice *choice, struct miss *miss)
{
    card_set cards;
    if (!card_candidates_partitioned(shape, node, &cards, miss))
        return false;
    if (!has_slots(shape, node, cards))
        return missed(miss, (struct miss){.cause = CAUSE_NO_PARTITION});

    int64_t allowance = effort_allowance(effort);
    struct search search = {shape, node->spec, quota, allowance, .choice = choice};
    struct arena arena = {0};
    survey(&search, node);
    for (size_t i = 0; i < shape->cards.count; i++)
        search.options[i] = list_options(&search, i, node, cards, &arena);
    bool found = choose_for(&search, 0);
    effort->steps_left -= allowance - search.steps_left;
    arena_free(&arena);
    enum cause cause = search.hit_quota ? CAUSE_QUOTA : CAUSE_NO_PARTITION;
    return found || missed(miss, (struct miss){.cause = cause});
}
