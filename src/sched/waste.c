#include "sched/waste.h"

#include <math.h>

#include "base/number.h"

/* The price of one card in each state. They were tuned together. docs/packing.md gives the effect
 * of each. */
#define DOOMED_PRICE 6.5
#define CPU_STRANDED_PRICE 3.5
#define MEMORY_STRANDED_PRICE 2.0
#define SCATTERED_PRICE 0.1  /* For the square root of what is usable. */
#define CONTESTED_WORTH 16.0 /* For each unit of pressure above the average. */
#define CONTESTED_WORTH_MAX 4.0
#define UNTOUCHED_WORTH 0.03
#define RARE_UNTOUCHED_WORTH 0.25 /* On top of that, for each unit of rarity. */

#define UNTOUCHED_PART 0.9 /* Of CPU and memory, as DaemonSets take some. */
#define NEGLIGIBLE_CARDS 1e-4

static double worth_of_contest(const struct prospect *prospect)
{
    double worth = CONTESTED_WORTH * (prospect->pressure - 1);
    if (worth > CONTESTED_WORTH_MAX)
        return CONTESTED_WORTH_MAX;
    return worth > 0 ? worth : 0;
}

/* Such a node is kept for pods that need all of it, even before one has been seen. */
static bool is_untouched(const struct node_kind *kind, int64_t idle_cards, int64_t cpu_milli,
                         int64_t memory_mib)
{
    return idle_cards > 1 && idle_cards == kind->cards_each &&
           (double)cpu_milli >= UNTOUCHED_PART * (double)kind->cpu_milli &&
           (double)memory_mib >= UNTOUCHED_PART * (double)kind->memory_mib;
}

static double price_of(const struct prospect *prospect, struct leftovers cards, int64_t cpu_milli,
                       int64_t memory_mib)
{
    double price = DOOMED_PRICE * cards.doomed;
    if (cards.usable > NEGLIGIBLE_CARDS) {
        double per_card = 1 / cards.usable;
        double each =
            CPU_STRANDED_PRICE * shortage_at(&prospect->cpu, (double)cpu_milli * per_card) +
            MEMORY_STRANDED_PRICE * shortage_at(&prospect->memory, (double)memory_mib * per_card) -
            worth_of_contest(prospect);
        price += each * cards.usable + SCATTERED_PRICE * sqrt(cards.usable);
    }
    if (is_untouched(&prospect->kind, cards.idle_cards, cpu_milli, memory_mib))
        price -=
            (UNTOUCHED_WORTH + RARE_UNTOUCHED_WORTH * prospect->rarity) * (double)cards.idle_cards;
    return price;
}

static void count_idle(struct leftovers *cards, const struct prospect *prospect, int64_t change)
{
    cards->idle_cards += change;
    cards->usable += (double)change * (1 - prospect->final_waste[WHOLE_PERCENT]);
}

static void count_holes(struct leftovers *cards, const struct prospect *prospect, int64_t percent,
                        int64_t change)
{
    double doomed = prospect->final_waste[percent];
    cards->doomed += (double)change * doomed;
    cards->usable += (double)change * ((double)percent / WHOLE_PERCENT - doomed);
}

/* By the scarcer of memory and cores. */
static int64_t percent_free(const struct prospect *prospect, int64_t memory_mib, int64_t cores)
{
    struct share capacity = prospect->kind.card.capacity;
    int64_t percent = WHOLE_PERCENT;
    if (memory_mib < capacity.memory_mib)
        percent = memory_mib > 0 ? memory_mib * WHOLE_PERCENT / capacity.memory_mib : 0;
    if (cores < capacity.cores)
        percent = cores > 0 ? min64(percent, cores * WHOLE_PERCENT / capacity.cores) : 0;
    return percent;
}

static void keep_hole(struct remains *remains, struct hole hole)
{
    if (remains->hole_count < HOLES_MAX) {
        remains->holes[remains->hole_count++] = hole;
        return;
    }
    struct hole *smallest = remains->holes;
    for (size_t i = 1; i < HOLES_MAX; i++)
        smallest = remains->holes[i].percent < smallest->percent ? &remains->holes[i] : smallest;
    if (hole.percent > smallest->percent)
        *smallest = hole;
}

static void add_card(struct remains *remains, const struct node *node, size_t index)
{
    if (!node_card_is_healthy(node, index) || node->spec->cards[index].cordoned)
        return;
    if (node_card_used(node, index).slots <= 0) {
        remains->idle |= set_of(index);
        return;
    }
    struct share left = node_card_free(node, index);
    int64_t percent = percent_free(remains->prospect, left.memory_mib, left.cores);
    if (left.slots <= 0 || !percent)
        return;
    count_holes(&remains->cards, remains->prospect, percent, 1);
    remains->free_percent += (int32_t)percent;
    keep_hole(remains,
              (struct hole){(int32_t)max64(0, left.memory_mib), (int32_t)max64(0, left.cores),
                            (uint8_t)percent, (uint8_t)index});
}

void remains_of_node(struct remains *remains, const struct node *node, struct extent room,
                     const struct prospect *prospect)
{
    const struct stock *stock = &node->spec->stocks[0];
    *remains =
        (struct remains){prospect, .cpu_milli = room.cpu_milli, .memory_mib = room.memory_mib};
    for (size_t i = 0; i < stock->count; i++)
        add_card(remains, node, stock->first + i);
    int64_t idle =
        stock->count ? set_size(remains->idle) : node_free(node, stock->family->resource);
    count_idle(&remains->cards, prospect, min64(max64(0, idle), prospect->kind.cards_each));
    remains->price = price_of(prospect, remains->cards, room.cpu_milli, room.memory_mib);
}

bool waste_decides(const struct shape *shape)
{
    const struct card_preference *wish = &shape->card_preference;
    bool has_wish = wish->policy != POLICY_DEFAULT || wish->by_numa || wish->by_links ||
                    shape->card_filter.unshared ||
                    !share_equal(wish->weights, (struct share){1, 1, 1});
    return shape->node_policy == POLICY_DEFAULT && !(shape->family && has_wish);
}

/* A pod's cards, as they are imagined to be taken one by one. No hole is weighed twice. */
struct picking {
    const struct remains *remains;
    struct leftovers cards;
    card_set chosen;
};

static int64_t percent_left(const struct prospect *prospect, int64_t memory_mib, int64_t cores,
                            struct share slice)
{
    return percent_free(prospect, memory_mib - slice.memory_mib, cores - slice.cores);
}

static void take_idle(struct picking *picking, int64_t count, int64_t left)
{
    const struct prospect *prospect = picking->remains->prospect;
    count = min64(count, picking->cards.idle_cards);
    count_idle(&picking->cards, prospect, -count);
    count_holes(&picking->cards, prospect, left, count);
    picking->chosen |= picking->remains->idle;
}

/* Takes the hole whose waste rises least, then the smallest, unless an idle card is better. */
static bool take_hole(struct picking *picking, struct share slice, int64_t left_of_idle)
{
    const struct remains *remains = picking->remains;
    const double *waste = remains->prospect->final_waste;
    const struct hole *best = NULL;
    int64_t best_left = 0;
    double best_rise = picking->cards.idle_cards ? waste[left_of_idle] : INFINITY;
    for (const struct hole *hole = remains->holes; hole < remains->holes + remains->hole_count;
         hole++) {
        if (hole->memory_mib < slice.memory_mib || hole->cores < slice.cores ||
            set_has(picking->chosen, hole->card))
            continue;
        int64_t left = percent_left(remains->prospect, hole->memory_mib, hole->cores, slice);
        double rise = waste[left] - waste[hole->percent];
        if (rise < best_rise || (rise == best_rise && (!best || left < best_left))) {
            best = hole;
            best_left = left;
            best_rise = rise;
        }
    }
    if (!best)
        return false;
    count_holes(&picking->cards, remains->prospect, best->percent, -1);
    count_holes(&picking->cards, remains->prospect, best_left, 1);
    picking->chosen |= set_of(best->card);
    return true;
}

static void take_cards(struct picking *picking, const struct card_request *request)
{
    const struct prospect *prospect = picking->remains->prospect;
    if (card_request_is_whole(request)) {
        take_idle(picking, request->count, 0);
        return;
    }
    struct share capacity = prospect->kind.card.capacity;
    struct share slice = card_request_share(request, &prospect->kind.card);
    int64_t left_of_idle = percent_left(prospect, capacity.memory_mib, capacity.cores, slice);
    int64_t wanted = request->count;
    while (wanted && take_hole(picking, slice, left_of_idle))
        wanted--;
    if (wanted)
        take_idle(picking, wanted, left_of_idle);
}

double waste_added(const struct remains *remains, const struct shape *shape, struct extent need,
                   card_set *cards)
{
    struct picking picking = {remains, .cards = remains->cards};
    for (size_t i = 0; i < shape->cards.count; i++) {
        if (request_lasts(shape, &shape->cards.items[i]))
            take_cards(&picking, &shape->cards.items[i]);
    }
    *cards = picking.chosen;
    return price_of(remains->prospect, picking.cards, max64(0, remains->cpu_milli - need.cpu_milli),
                    max64(0, remains->memory_mib - need.memory_mib)) -
           remains->price;
}
