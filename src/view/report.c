#include "view/report.h"

#include "base/number.h"

struct node **nodes_by_name(const struct ledger *ledger, struct arena *arena)
{
    struct node **nodes = arena_alloc(arena, ledger->nodes.count + 1, sizeof *nodes);
    size_t count = 0;
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        if (ledger->nodes.items[slot]->spec)
            nodes[count++] = ledger->nodes.items[slot];
    }
    sort(nodes, count, sizeof *nodes, node_compare_names);
    return nodes;
}

size_t report_count(const struct report *report, enum pod_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < report->pod_count; i++)
        count += report->pods[i].state == state;
    return count;
}

size_t shown_card_count(const struct node *node)
{
    if (!node->spec)
        return 0;
    return node->spec->card_count + (size_t)min64(node_counted_cards(node->spec), SHOWN_CARDS_MAX);
}

int64_t shown_card_index(const struct node *node, size_t card)
{
    return card < node->spec->card_count ? node->spec->cards[card].index
                                         : (int64_t)(card - node->spec->card_count);
}

static int64_t counted_cards_of(const struct pod *pod)
{
    const struct stock *stock = node_stock(pod->node->spec, pod->shape->family);
    return stock && stock->inventory == INVENTORY_NONE ? pod->shape->card_count : 0;
}

static bool holds_counted_card(const struct pod *pod, int64_t card)
{
    if (!counted_cards_of(pod))
        return false;
    for (const struct link *link = pod->on_node.previous; link && card >= 0; link = link->previous)
        card -= counted_cards_of(pod_on_node(link));
    return card >= 0 && card < counted_cards_of(pod);
}

bool shown_card_is_held(const struct pod *pod, size_t card, struct share *share)
{
    const struct node_spec *spec = pod->node->spec;
    *share = (struct share){0};
    if (card >= spec->card_count)
        return holds_counted_card(pod, (int64_t)(card - spec->card_count));
    if (spec->cards[card].family != pod->shape->family)
        return false;
    for (size_t i = 0; i < pod->holding.charge_count; i++) {
        if (text_equal(pod->holding.charges[i].card_id, spec->cards[card].id)) {
            *share = pod->holding.charges[i].share;
            share->memory_mib = card_mib(&spec->cards[card], share->memory_mib);
            return true;
        }
    }
    return false;
}
