#include "view/report.h"

#include "base/number.h"

struct node **report_nodes(const struct report *report, struct arena *arena)
{
    const struct ledger *ledger = report->ledger;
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
    return node->spec->card_count ? node->spec->cards[card].index : (int64_t)card;
}

static bool holds_counted_card(const struct pod *pod, int64_t card)
{
    if (!pod->shape->card_count)
        return false;
    for (const struct link *link = pod->on_node.previous; link && card >= 0; link = link->previous)
        card -= pod_on_node(link)->shape->card_count;
    return card >= 0 && card < pod->shape->card_count;
}

bool shown_card_is_held(const struct pod *pod, size_t card, struct share *share)
{
    const struct node_spec *spec = pod->node->spec;
    *share = (struct share){0};
    if (!spec->card_count)
        return holds_counted_card(pod, (int64_t)card);
    for (size_t i = 0; i < pod->holding.charge_count; i++) {
        if (text_equal(pod->holding.charges[i].card_id, spec->cards[card].id)) {
            *share = pod->holding.charges[i].share;
            return true;
        }
    }
    return false;
}
