#include "sched/lineup.h"

#include "base/number.h"

/* Like machines report a little more or less than each other. */
#define CPU_STEP_MILLI MILLI
#define MEMORY_STEP_MIB (4 * (int64_t)GIB_IN_MIB)

/* A card that is only counted goes whole, so any capacity will do. */
#define COUNTED_CAPACITY ((struct share){1, WHOLE_PERCENT, WHOLE_PERCENT})

static const char *card_type(const struct node *node)
{
    return node->spec->stocks[0].count ? node->spec->cards[0].type : NULL;
}

/* By the node's first stock. It has no cards if there is none that is shared by software. */
static struct node_kind kind_like(const struct node *node)
{
    const struct node_spec *spec = node->spec;
    if (!spec->stock_count || spec->stocks[0].has_partitions)
        return (struct node_kind){0};
    const struct stock *stock = &spec->stocks[0];
    struct node_kind kind = {
        node,
        {stock->family, .capacity = stock->count ? spec->cards[0].capacity : COUNTED_CAPACITY},
        .cards_each = (int64_t)stock->count,
        .cpu_milli = resources_get(spec->allocatable, RESOURCE_CPU),
        .memory_mib = resources_get(spec->allocatable, RESOURCE_MEMORY) / MIB,
    };
    if (stock->inventory == INVENTORY_NONE)
        kind.cards_each =
            min64(resources_get(spec->allocatable, stock->family->resource), CARD_AMOUNT_MAX);
    return kind;
}

static bool kinds_match(const struct node_kind *a, const struct node_kind *b)
{
    return a->card.family == b->card.family && a->cards_each == b->cards_each &&
           a->cpu_milli / CPU_STEP_MILLI == b->cpu_milli / CPU_STEP_MILLI &&
           a->memory_mib / MEMORY_STEP_MIB == b->memory_mib / MEMORY_STEP_MIB &&
           share_equal(a->card.capacity, b->card.capacity) &&
           text_equal(card_type(a->sample), card_type(b->sample));
}

static uint32_t join_kind(struct lineup *lineup, const struct node *node)
{
    const struct node_kind own = kind_like(node);
    if (!own.cards_each)
        return NO_KIND;
    uint32_t index = 0;
    while (index < lineup->kinds.count && !kinds_match(&lineup->kinds.items[index], &own))
        index++;
    if (index == NODE_KINDS_MAX)
        return NO_KIND;
    if (index == lineup->kinds.count)
        VEC_PUSH(&lineup->kinds, own);
    lineup->kinds.items[index].cards += own.cards_each;
    lineup->cards += own.cards_each;
    lineup->most_cards_each = max64(lineup->most_cards_each, own.cards_each);
    lineup->most_cpu_milli = max64(lineup->most_cpu_milli, own.cpu_milli);
    return index;
}

static struct lineup line_up(const struct ledger *ledger)
{
    struct lineup lineup = {ledger->refits, .berth_count = ledger->nodes.count};
    lineup.berths = mem_alloc(lineup.berth_count, sizeof *lineup.berths);
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        if (ledger->nodes.items[slot]->spec)
            VEC_PUSH(&lineup.nodes, ledger->nodes.items[slot]);
    }
    VEC_SORT(&lineup.nodes, node_compare_names);
    for (uint32_t place = 0; place < lineup.nodes.count; place++) {
        const struct node *node = lineup.nodes.items[place];
        lineup.berths[node->slot] = (struct berth){place, join_kind(&lineup, node)};
    }
    return lineup;
}

bool lineup_update(struct lineup *lineup, const struct ledger *ledger)
{
    if (lineup->as_of == ledger->refits)
        return false;
    lineup_free(lineup);
    *lineup = line_up(ledger);
    return true;
}

void lineup_free(struct lineup *lineup)
{
    VEC_FREE(&lineup->nodes);
    VEC_FREE(&lineup->kinds);
    free(lineup->berths);
    *lineup = (struct lineup){0};
}

bool lineup_has(const struct lineup *lineup, const struct node *node)
{
    return lineup->nodes.count && node->slot < lineup->berth_count &&
           lineup->nodes.items[lineup->berths[node->slot].place] == node;
}

static int64_t percent_of(int64_t part, int64_t whole)
{
    return whole ? min64(part, whole) * WHOLE_PERCENT / whole : 0;
}

int64_t kind_percent_taken(const struct node_kind *kind, const struct card_request *request)
{
    struct share share = card_request_share(request, &kind->card);
    return max64(1, max64(percent_of(share.memory_mib, kind->card.capacity.memory_mib),
                          percent_of(share.cores, kind->card.capacity.cores)));
}

int64_t kind_percent_asked(const struct node_kind *kind, const struct shape *shape)
{
    int64_t percent = 0;
    for (size_t i = 0; i < shape->cards.count; i++) {
        const struct card_request *request = &shape->cards.items[i];
        if (request_lasts(shape, request))
            percent += min64(request->count, POD_GRANTS_MAX) * kind_percent_taken(kind, request);
    }
    return percent;
}
