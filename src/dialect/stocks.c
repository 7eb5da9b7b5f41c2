#include "dialect/stocks.h"

#include "dialect/gpushare.h"
#include "dialect/hami_inventory.h"
#include "dialect/hami_links.h"
#include "dialect/volcano_cards.h"

struct reading {
    struct decoder *decoder;
    const struct value *annotations, *capacity;
    struct node_spec *node;
    struct card_list list;
};

/* These cards have no ids but those that HAMi makes up. With too many, they are only counted. */
static void infer_cards(struct reading *reading, const struct vendor *vendor, struct stock *stock)
{
    const struct node_spec *node = reading->node;
    struct card_list *list = &reading->list;
    int64_t count = resources_get(node->allocatable, vendor->family.resource);
    if (!count || count > (int64_t)(NODE_CARDS_MAX - list->count))
        return;
    stock->inventory = INVENTORY_LISTED;
    for (int64_t index = 0; index < count; index++) {
        const char *id = arena_printf(&reading->decoder->arena, "%s%s%jd", node->object.name,
                                      vendor->inferred_ids, (intmax_t)index);
        list->items[list->count++].card = (struct card){
            &vendor->family,     id,
            vendor->family.name, SOFT_MODE,
            .index = index,      .capacity = {1, vendor->card_memory_mib, WHOLE_PERCENT},
            .unit_mib = 1,       .healthy = true,
        };
    }
}

static enum handover handover_of(struct reading *reading, const struct vendor *vendor)
{
    bool has_agent = value_get(reading->annotations, AGENT_ANNOTATION) != NULL;
    decoder_note(reading->decoder, has_agent ? "" : NULL);
    if (vendor->family.kubelet_picks || (has_agent && vendor->served_by_agent))
        return HANDOVER_FREE;
    return vendor->family.bound_in_order ? HANDOVER_IN_ORDER : HANDOVER_LOCKED;
}

static void list_cards(struct reading *reading, const struct vendor *vendor, struct stock *stock)
{
    struct decoder *decoder = reading->decoder;
    bool agent_lists = value_get(reading->annotations, AGENT_ANNOTATION) &&
                       value_get(reading->annotations, vendor->inventory);
    if (vendor_has_equal_cards(vendor) && agent_lists)
        gpushare_read_listed_cards(decoder, reading->annotations, &reading->list, stock);
    else if (vendor_has_equal_cards(vendor))
        gpushare_read_cards(decoder, reading->capacity, &reading->list, stock);
    else if (vendor->inferred_ids)
        infer_cards(reading, vendor, stock);
    else
        hami_read_inventory(decoder, reading->annotations, &reading->list, stock);
    if (vendor->protocol == PROTOCOL_VOLCANO_INDEX)
        gpu_index_mark_cards(decoder, reading->annotations, &reading->list, stock);
}

static bool lacks(const struct reading *reading, const char *resource)
{
    return resource && !resources_get(reading->node->allocatable, resource);
}

/* Whether the row's plugin runs on the node. One that was replaced leaves its inventory behind. */
static bool is_in_service(const struct reading *reading, const struct vendor *vendor)
{
    return value_get(reading->annotations, vendor->inventory) &&
           !lacks(reading, vendor->family.resource);
}

/* While its plugin restarts an inventory still stands, unless there is a sign of the owner's. */
static bool lists_instead(const struct reading *reading, const struct vendor *other,
                          const struct vendor *owner)
{
    if (is_in_service(reading, other))
        return !is_in_service(reading, owner);
    return value_get(reading->annotations, other->inventory) &&
           !value_get(reading->annotations, owner->inventory) &&
           lacks(reading, owner->family.resource);
}

/* The row in whose words the node lists the vendor's cards. */
static const struct vendor *find_lister(const struct reading *reading, const struct vendor *vendor)
{
    const struct dialect *dialect = reading->decoder->dialect;
    for (size_t i = 0; i < dialect->vendors.count; i++) {
        const struct vendor *other = dialect->vendors.items[i];
        if (other != vendor && other->cards == &vendor->family &&
            lists_instead(reading, other, vendor))
            return other;
    }
    return vendor;
}

/* Volcano's plugins offer a slice's sizes as resources too, and the kubelet checks each of them. */
static bool is_withdrawn(const struct reading *reading, const struct vendor *vendor,
                         const struct stock *stock)
{
    if (vendor->protocol == PROTOCOL_VOLCANO_INDEX)
        return reading->list.items[stock->first].card.capacity.memory_mib &&
               lacks(reading, vendor->memory);
    return vendor->protocol == PROTOCOL_VOLCANO_VGPU &&
           (lacks(reading, vendor->family.resource) || lacks(reading, vendor->memory) ||
            lacks(reading, vendor->cores));
}

static struct stock read_stock(struct reading *reading, const struct vendor *owner)
{
    const struct vendor *vendor = find_lister(reading, owner);
    struct stock stock = {&owner->family, .listed_as = &vendor->family,
                          .first = reading->list.count};
    list_cards(reading, vendor, &stock);
    if (stock.inventory != INVENTORY_NONE && vendor->protocol == PROTOCOL_HAMI &&
        !selector_matches(reading->decoder->dialect->node_labels, reading->node->labels))
        stock =
            (struct stock){stock.family, stock.listed_as, INVENTORY_EXCLUDED, .first = stock.first};
    if (stock.inventory == INVENTORY_LISTED)
        stock.handover = handover_of(reading, vendor);
    else
        reading->list.count = stock.first;
    stock.count = reading->list.count - stock.first;
    stock.withdrawn = stock.count && is_withdrawn(reading, vendor, &stock);
    for (size_t i = stock.first; i < reading->list.count; i++)
        stock.has_partitions |= reading->list.items[i].card.partitions.count > 0;
    return stock;
}

void read_stocks(struct decoder *decoder, const struct value *annotations,
                 const struct value *status, struct node_spec *node)
{
    const struct value *capacity = value_get(status, "capacity");
    struct reading reading = {decoder, annotations,
                              capacity ? capacity : value_get(status, "allocatable"), .node = node};
    VEC(struct stock) stocks = {0};
    for (size_t i = 0; i < decoder->dialect->vendors.count; i++) {
        const struct vendor *vendor = decoder->dialect->vendors.items[i];
        if (vendor->unsupported || vendor->cards_of)
            continue;
        struct stock stock = read_stock(&reading, vendor);
        if (stock.inventory != INVENTORY_NONE ||
            resources_get(node->allocatable, vendor->family.resource))
            VEC_PUSH(&stocks, stock);
    }
    node->stocks = ARENA_COPY(&decoder->arena, &stocks);
    node->stock_count = stocks.count;
    VEC_FREE(&stocks);

    node->cards = arena_alloc(&decoder->arena, reading.list.count, sizeof *node->cards);
    for (; node->card_count < reading.list.count; node->card_count++)
        node->cards[node->card_count] = reading.list.items[node->card_count].card;
    hami_read_links(decoder, annotations, &reading.list, node);
}
