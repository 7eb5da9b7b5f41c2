#include "model/usage.h"

#include "base/number.h"
#include "model/node.h"

#define MILLI_PER_PERCENT (MILLI / WHOLE_PERCENT)

/* After a pod's requests come these. */
enum card_item {
    ITEM_CARDS,
    ITEM_MEMORY,
    ITEM_CORES,
    ITEM_MEMORY_AS_ASKED,
    ITEM_CORES_AS_ASKED,
    ITEM_COUNT,
};

/* Rounded down, so that three thirds fit a cap of one card; but never to nothing. */
static int64_t milli_of_card(struct share taken, struct share capacity)
{
    int64_t memory = capacity.memory_mib ? taken.memory_mib * MILLI / capacity.memory_mib : 0;
    int64_t cores = capacity.cores ? taken.cores * MILLI / capacity.cores : 0;
    int64_t slots = capacity.slots ? taken.slots * MILLI / capacity.slots : MILLI;
    return min64(MILLI, max64(1, taken.memory_mib ? max64(memory, cores) : max64(slots, cores)));
}

struct usage usage_of_holding(const struct shape *shape, const struct holding *holding,
                              const struct node_spec *node)
{
    if (!holding->charge_count)
        return usage_at_most(shape);
    struct usage usage = {.shape = shape};
    for (size_t i = 0; i < holding->charge_count; i++) {
        const struct charge *charge = &holding->charges[i];
        size_t card = node ? node_find_card(node, shape->family, charge->card_id) : 0;
        bool is_known = node && card < node->card_count;
        usage.milli_cards +=
            is_known ? milli_of_card(charge->share, node->cards[card].capacity) : MILLI;
        usage.memory_mib += charge->share.memory_mib;
        usage.cores += charge->share.cores;
    }
    return usage;
}

/* Its peak has thousandths of cards in the place of slots. */
struct usage usage_at_least(const struct shape *shape)
{
    struct usage usage = {.shape = shape};
    struct peak peak = {0};
    for (size_t i = 0; i < shape->cards.count; i++) {
        const struct card_request *request = &shape->cards.items[i];
        int64_t count = min64(request->count, POD_GRANTS_MAX);
        int64_t milli = max64(1, request->memory_percent * MILLI_PER_PERCENT);
        peak_add(&peak, request->role,
                 (struct share){request->count * milli, count * request->memory_mib,
                                count * request->cores});
    }
    usage.milli_cards = peak.most.slots;
    usage.memory_mib = peak.most.memory_mib;
    usage.cores = peak.most.cores;
    return usage;
}

struct usage usage_at_most(const struct shape *shape)
{
    struct usage usage = usage_at_least(shape);
    usage.milli_cards = shape->card_count * MILLI;
    return usage;
}

static struct amount card_item(const struct usage *usage, enum card_item item)
{
    const struct shape *shape = usage->shape;
    bool as_asked = item >= ITEM_MEMORY_AS_ASKED;
    const struct family *family = as_asked ? shape->asked_as : shape->family;
    if (!family || (as_asked && family == shape->family))
        return (struct amount){0};
    if (item == ITEM_CARDS)
        return (struct amount){family->charged_as, usage->milli_cards};
    if (item == ITEM_MEMORY || item == ITEM_MEMORY_AS_ASKED)
        return (struct amount){family->memory_resource,
                               (wide)usage->memory_mib * MILLI / family->memory_factor};
    return (struct amount){family->cores_resource, (wide)usage->cores * MILLI};
}

bool usage_next(const struct usage *usage, size_t *cursor, struct amount *amount)
{
    const struct shape *shape = usage->shape;
    while (*cursor < shape->requests.count) {
        const struct resource *request = &shape->requests.items[(*cursor)++];
        *amount = (struct amount){request->name, resource_milli(request)};
        if (!shape->family || !text_equal(request->name, shape->family->charged_as))
            return true;
    }
    while (*cursor < shape->requests.count + ITEM_COUNT) {
        *amount = card_item(usage, (enum card_item)((*cursor)++ - shape->requests.count));
        if (amount->resource && amount->milli)
            return true;
    }
    return false;
}

wide usage_get(const struct usage *usage, const char *resource)
{
    struct amount amount;
    for (size_t cursor = 0; usage_next(usage, &cursor, &amount);) {
        if (text_equal(amount.resource, resource))
            return amount.milli;
    }
    return 0;
}

void tally_add_usage(struct tally *tally, const struct usage *usage, int sign)
{
    struct amount amount;
    for (size_t cursor = 0; usage_next(usage, &cursor, &amount);)
        tally_add(tally, amount.resource, sign * amount.milli);
}

static wide offered_milli(const struct node_spec *node, const char *resource)
{
    return (wide)resources_get(node->allocatable, resource) * MILLI;
}

/* Where cards are listed, the node's own count is of slots, and the list says how large they are.
 */
static void add_stock(struct tally *tally, const struct node_spec *node, const struct stock *stock,
                      int sign)
{
    const struct family *family = stock->family;
    const char *const superseded[] = {
        text_equal(family->resource, family->charged_as) ? family->resource : NULL,
        family->memory_resource, family->cores_resource};
    for (size_t i = 0; i < COUNT_OF(superseded); i++) {
        if (superseded[i])
            tally_add(tally, superseded[i], -sign * offered_milli(node, superseded[i]));
    }
    bool is_counted = stock->inventory == INVENTORY_NONE;
    tally_add(
        tally, family->charged_as,
        sign * (is_counted ? offered_milli(node, family->resource) : (wide)stock->count * MILLI));
    for (size_t i = stock->first; i < stock->first + stock->count; i++) {
        struct share capacity = node->cards[i].capacity;
        if (family->memory_resource)
            tally_add(tally, family->memory_resource,
                      (wide)sign * capacity.memory_mib * MILLI / family->memory_factor);
        if (family->cores_resource)
            tally_add(tally, family->cores_resource, (wide)sign * capacity.cores * MILLI);
    }
}

void tally_add_node(struct tally *tally, const struct node_spec *node, int sign)
{
    for (size_t i = 0; i < node->allocatable.count; i++)
        tally_add(tally, node->allocatable.items[i].name,
                  sign * resource_milli(&node->allocatable.items[i]));
    for (size_t i = 0; i < node->stock_count; i++)
        add_stock(tally, node, &node->stocks[i], sign);
}

void tally_count_card_parts(struct tally *tally, const struct node_spec *node, int sign)
{
    for (size_t each = 0; each < node->stock_count; each++) {
        const struct stock *stock = &node->stocks[each];
        const char *const parts[] = {stock->family->memory_resource, stock->family->cores_resource,
                                     stock->listed_as->memory_resource,
                                     stock->listed_as->cores_resource};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            if (parts[i])
                tally_add(tally, parts[i], sign);
        }
    }
}
