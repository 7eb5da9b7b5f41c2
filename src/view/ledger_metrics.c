#include "view/ledger_metrics.h"

enum card_figure {
    MEMORY_CAPACITY,
    MEMORY_BOOKED,
    CORES_CAPACITY,
    CORES_BOOKED,
    SLOTS_CAPACITY,
    SLOTS_BOOKED,
    HEALTHY,
    CARD_FIGURE_COUNT,
};

enum node_figure {
    ALLOCATABLE,
    BOOKED,
    SHORTFALL,
    NODE_FIGURE_COUNT,
};

struct gauge {
    const char *name, *help;
};

static const struct gauge card_gauges[CARD_FIGURE_COUNT] = {
    {"allot_card_memory_capacity_bytes", "Memory that the card offers."},
    {"allot_card_memory_booked_bytes", "Memory promised to bound and reserved pods."},
    {"allot_card_cores_capacity", "Compute that the card offers, in percent."},
    {"allot_card_cores_booked", "Compute promised to bound and reserved pods, in percent."},
    {"allot_card_slots_capacity", "Containers that may share the card."},
    {"allot_card_slots_booked", "Containers that do."},
    {"allot_card_healthy", "1 if the node reports the card healthy."},
};

static const struct gauge node_gauges[NODE_FIGURE_COUNT] = {
    {"allot_node_allocatable", "What the node offers: cores of CPU, bytes, or a count."},
    {"allot_node_booked", "What bound and reserved pods hold."},
    {"allot_node_shortfall", "By how much that exceeds the offer, where it does."},
};

static void write_cards(const struct node *node, enum card_figure figure, struct metrics *metrics)
{
    for (size_t i = 0; node->spec && i < node->spec->card_count; i++) {
        const struct card *card = &node->spec->cards[i];
        const int64_t figures[CARD_FIGURE_COUNT] = {
            [MEMORY_CAPACITY] = card_bytes(card, card->capacity.memory_mib),
            [MEMORY_BOOKED] = card_bytes(card, node->booked[i].memory_mib),
            [CORES_CAPACITY] = card->capacity.cores,
            [CORES_BOOKED] = node->booked[i].cores,
            [SLOTS_CAPACITY] = card->capacity.slots,
            [SLOTS_BOOKED] = node->booked[i].slots,
            [HEALTHY] = node_card_is_healthy(node, i),
        };
        metrics_sample(metrics, LABELS("node", node->name, "card", card->id), figures[figure]);
    }
}

static void write_accounts(const struct node *node, enum node_figure figure,
                           struct metrics *metrics)
{
    for (size_t i = 0; node->spec && i < node->accounts.count; i++) {
        const struct account *account = &node->accounts.items[i];
        const int64_t figures[NODE_FIGURE_COUNT] = {
            [ALLOCATABLE] = account->allocatable,
            [BOOKED] = account->booked,
            [SHORTFALL] = account->booked - account->allocatable,
        };
        const char *const *labels = LABELS("node", node->name, "resource", account->resource);
        if (figure == SHORTFALL && figures[figure] <= 0)
            continue;
        if (resource_unit(account->resource) == IN_MILLI)
            metrics_sample_milli(metrics, labels, figures[figure]);
        else
            metrics_sample(metrics, labels, figures[figure]);
    }
}

static void write_faults(const struct node *node, struct metrics *metrics)
{
    if (node->spec && node_inventory_fault(node->spec))
        metrics_sample(metrics, LABELS("node", node->name, "fault", "inventory"), 1);
    if (node_unrecorded_pod(node))
        metrics_sample(metrics, LABELS("node", node->name, "fault", "record"), 1);
}

static void write_quotas(const struct ledger *ledger, bool limits, struct metrics *metrics)
{
    MAP_FOR_EACH (entry, &ledger->quotas) {
        const struct quota_books *books = entry->value;
        struct share limit = quota_limit(books);
        struct share shown = limits ? limit : books->promised;
        const char *vendor = books->family->name;
        if (limit.memory_mib != UNLIMITED)
            metrics_sample(
                metrics, LABELS("namespace", books->ns, "vendor", vendor, "resource", "memory_mib"),
                shown.memory_mib);
        if (limit.cores != UNLIMITED)
            metrics_sample(metrics,
                           LABELS("namespace", books->ns, "vendor", vendor, "resource", "cores"),
                           shown.cores);
    }
}

void ledger_metrics(const struct ledger *ledger, struct metrics *metrics)
{
    struct node *const *nodes = ledger->nodes.items;
    for (enum card_figure figure = 0; figure < CARD_FIGURE_COUNT; figure++) {
        metrics_gauge(metrics, card_gauges[figure].name, card_gauges[figure].help);
        for (size_t slot = 0; slot < ledger->nodes.count; slot++)
            write_cards(nodes[slot], figure, metrics);
    }
    for (enum node_figure figure = 0; figure < NODE_FIGURE_COUNT; figure++) {
        metrics_gauge(metrics, node_gauges[figure].name, node_gauges[figure].help);
        for (size_t slot = 0; slot < ledger->nodes.count; slot++)
            write_accounts(nodes[slot], figure, metrics);
    }
    metrics_gauge(metrics, "allot_node_fault", "1 where unreadable data closes a node's cards.");
    for (size_t slot = 0; slot < ledger->nodes.count; slot++)
        write_faults(nodes[slot], metrics);
    metrics_gauge(metrics, "allot_quota_limit", "The namespace's strictest quota.");
    write_quotas(ledger, true, metrics);
    metrics_gauge(metrics, "allot_quota_booked", "What its bound and reserved pods hold of that.");
    write_quotas(ledger, false, metrics);
}
