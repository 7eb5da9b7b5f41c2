#include "sched/card_search.h"

#include "base/number.h"
#include "sched/card_order.h"

/* One node may take this much of the effort, and gets the least even when none is left. */
#define NODE_STEPS_MOST 500000
#define NODE_STEPS_LEAST 1000

typedef uint64_t request_set; /* Bit i stands for the pod's card request i. */

struct search {
    const struct shape *shape;
    const struct node *node;
    struct share quota;
    int64_t steps_left;
    bool has_init;  /* Some container ends before others start. */
    bool hit_quota; /* Some way failed only for that. */

    uint8_t turns[POD_CARD_REQUESTS_MAX]; /* The requests in the order in which they choose. */
    card_set candidates[POD_CARD_REQUESTS_MAX];

    struct card_choice *choice;
    request_set users[NODE_CARDS_MAX];
    struct share taken[NODE_CARDS_MAX]; /* The pod's charge on each card. */
    struct share total;
};

static bool choose_for_turn(struct search *search, size_t turn);

static const struct card_request *request_at(const struct search *search, size_t turn)
{
    return &search->shape->cards.items[search->turns[turn]];
}

static struct share room_on(const struct search *search, size_t card)
{
    return share_subtract(node_card_free(search->node, card), search->taken[card]);
}

/* Whether these containers can share the card, and what the pod is then charged for it. */
static bool card_holds(const struct search *search, size_t index, request_set users,
                       struct share *charge)
{
    const struct card *card = &search->node->spec->cards[index];
    struct peak peak = {0};
    bool held_alone = false;
    for (; users; users &= users - 1) {
        const struct card_request *request = &search->shape->cards.items[set_first(users)];
        bool alone = card_wanted_alone(search->shape, request, card);
        struct share share = card_request_share(request, card);
        struct share running = peak_add(&peak, request->role, share);
        if (running.slots > 1 && (alone || held_alone))
            return false;
        if (card->family->equal_shares && running.memory_mib != running.slots * share.memory_mib)
            return false;
        held_alone |= alone && request->role == ROLE_LASTING;
    }
    *charge = peak.most;
    struct share left = share_subtract(node_card_free(search->node, index), peak.most);
    return left.slots >= 0 && left.memory_mib >= 0 && left.cores >= 0;
}

/* Whether swapping the two cards would change nothing for the containers still to choose. */
static bool interchangeable(const struct search *search, size_t turn, size_t a, size_t b)
{
    const struct card *cards = search->node->spec->cards;
    if (search->shape->family->paired || !share_equal(cards[a].capacity, cards[b].capacity) ||
        !share_equal(node_card_used(search->node, a), node_card_used(search->node, b)) ||
        !share_equal(search->taken[a], search->taken[b]))
        return false;
    if (search->shape->card_filter.same_numa && cards[a].numa != cards[b].numa)
        return false;
    /* Equal charges can hide who runs when, and who wants to be alone. */
    if ((search->has_init || search->taken[a].cores == WHOLE_PERCENT) &&
        search->users[a] != search->users[b])
        return false;
    for (; turn < search->shape->cards.count; turn++) {
        card_set candidates = search->candidates[search->turns[turn]];
        if (set_has(candidates, a) != set_has(candidates, b))
            return false;
    }
    return true;
}

static bool repeats_a_failure(const struct search *search, size_t turn, card_set failed,
                              size_t card)
{
    for (; failed; failed &= failed - 1) {
        if (interchangeable(search, turn, set_first(failed), card))
            return true;
    }
    return false;
}

/* A quick test that can only say no too rarely: is there room for the lasting containers left? */
static bool rest_might_fit(const struct search *search, size_t turn)
{
    int64_t grants = 0;
    int64_t memory_mib = 0;
    int64_t smallest_mib = INT64_MAX;
    card_set usable = 0;
    for (; turn < search->shape->cards.count; turn++) {
        const struct card_request *request = request_at(search, turn);
        if (request->role != ROLE_LASTING)
            break;
        grants += request->count;
        memory_mib += request->count * request->memory_mib;
        smallest_mib = min64(smallest_mib, max64(request->memory_percent > 0, request->memory_mib));
        usable |= search->candidates[search->turns[turn]];
    }
    for (; usable; usable &= usable - 1) {
        struct share room = room_on(search, set_first(usable));
        int64_t places =
            smallest_mib ? min64(room.slots, room.memory_mib / smallest_mib) : room.slots;
        grants -= places;
        memory_mib -= places > 0 ? room.memory_mib : 0;
    }
    return grants <= 0 && memory_mib <= 0;
}

static void set_use(struct search *search, size_t request, size_t card, struct share charge)
{
    search->choice->cards[request] ^= set_of(card);
    search->users[card] ^= set_of(request);
    search->total = share_add(share_subtract(search->total, search->taken[card]), charge);
    search->taken[card] = charge;
}

static bool within_quota(struct search *search)
{
    /* Compute units cost the same percentage on any card, and admission has tested that. */
    bool within =
        search->total.memory_mib <= search->quota.memory_mib &&
        (search->shape->family->cores_in_units || search->total.cores <= search->quota.cores);
    search->hit_quota |= !within;
    return within;
}

static bool keeps_numa_binding(const struct search *search, size_t request, size_t card)
{
    const struct card *cards = search->node->spec->cards;
    card_set chosen = search->choice->cards[request];
    return !search->shape->card_filter.same_numa || !chosen ||
           cards[set_first(chosen)].numa == cards[card].numa;
}

static bool keeps_pairs(const struct search *search, size_t request)
{
    card_set chosen = search->choice->cards[request];
    return !search->shape->family->paired || set_size(chosen) == 1 ||
           cards_are_pairs(search->node->spec, chosen);
}

/* Gives this turn's container its remaining cards from `order`, starting at `from`. */
static bool choose_cards(struct search *search, size_t turn, const struct card_order *order,
                         size_t from)
{
    size_t request = search->turns[turn];
    int64_t wanted = request_at(search, turn)->count - set_size(search->choice->cards[request]);
    if (!wanted)
        return keeps_pairs(search, request) && choose_for_turn(search, turn + 1);

    card_set failed = 0;
    for (size_t i = from; i + (size_t)wanted <= order->count && --search->steps_left >= 0; i++) {
        size_t card = order->cards[i];
        struct share before = search->taken[card];
        struct share charge;
        if (!keeps_numa_binding(search, request, card) ||
            !card_holds(search, card, search->users[card] | set_of(request), &charge) ||
            repeats_a_failure(search, turn, failed, card))
            continue;
        set_use(search, request, card, charge);
        if (within_quota(search) && choose_cards(search, turn, order, i + 1))
            return true;
        set_use(search, request, card, before);
        failed |= set_of(card);
    }
    return false;
}

static bool choose_for_turn(struct search *search, size_t turn)
{
    if (turn == search->shape->cards.count)
        return true;
    if (!rest_might_fit(search, turn))
        return false;
    struct card_order order =
        card_order(search->shape, request_at(search, turn), search->node,
                   search->candidates[search->turns[turn]], search->taken, &search->steps_left);
    return choose_cards(search, turn, &order, 0);
}

/* Lasting containers first, so that init containers can reuse their cards; then the largest. */
static bool chooses_before(const struct card_request *a, const struct card_request *b,
                           const struct card *card)
{
    if (a->role != b->role)
        return a->role == ROLE_LASTING;
    return card_request_share(a, card).memory_mib > card_request_share(b, card).memory_mib;
}

static void add_turn(struct search *search, size_t request)
{
    const struct card_request *added = &search->shape->cards.items[request];
    const struct card *any_card =
        &search->node->spec->cards[set_first(search->candidates[request])];
    size_t turn = request;
    for (; turn > 0 && chooses_before(added, request_at(search, turn - 1), any_card); turn--)
        search->turns[turn] = search->turns[turn - 1];
    search->turns[turn] = (uint8_t)request;
    search->has_init |= added->role == ROLE_INIT;
}

int64_t effort_allowance(const struct effort *effort)
{
    return max64(NODE_STEPS_LEAST, min64(effort->steps_left, NODE_STEPS_MOST));
}

bool card_search(const struct shape *shape, const struct node *node, struct share quota,
                 struct effort *effort, struct card_choice *choice, struct miss *miss)
{
    int64_t allowance = effort_allowance(effort);
    struct search search = {shape, node, quota, allowance, .choice = choice};
    for (size_t i = 0; i < shape->cards.count; i++) {
        if (!card_candidates(shape, &shape->cards.items[i], node, &search.candidates[i], miss))
            return false;
        choice->cards[i] = 0;
        add_turn(&search, i);
    }
    bool found = choose_for_turn(&search, 0);
    effort->steps_left -= allowance - search.steps_left;
    if (found)
        return true;
    if (search.hit_quota)
        return missed(miss, (struct miss){.cause = CAUSE_QUOTA});
    enum cause cause = search.steps_left < 0 ? CAUSE_SEARCH_TOO_LONG : CAUSE_CARDS_TOGETHER;
    return missed(miss, (struct miss){.cause = cause});
}

struct grants card_choice_grants(const struct card_choice *choice, const struct shape *shape,
                                 const struct node *node, struct arena *arena)
{
    size_t count = choice->pick_count;
    for (size_t i = 0; i < shape->cards.count; i++)
        count += (size_t)set_size(choice->cards[i]);
    struct grants grants = {arena_alloc(arena, count, sizeof *grants.items), 0};
    for (size_t i = 0; i < shape->cards.count; i++) {
        for (card_set cards = choice->cards[i]; cards; cards &= cards - 1) {
            const struct card *card = &node->spec->cards[set_first(cards)];
            struct share share = card_request_share(&shape->cards.items[i], card);
            grants.items[grants.count++] =
                (struct grant){i, card->id, share.memory_mib, .cores = share.cores};
        }
    }
    for (const struct pick *pick = choice->picks; pick < choice->picks + choice->pick_count;
         pick++) {
        const struct card *card = &node->spec->cards[pick->card];
        const struct partition *partition = &card->partitions.items[pick->partition];
        grants.items[grants.count++] = (struct grant){
            pick->request, card->id, partition->memory_mib, partition->cores, partition};
    }
    return grants;
}
