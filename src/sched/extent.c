#include "sched/extent.h"

#include "base/number.h"

#define NO_BOUND INT32_MAX

static int32_t narrow(int64_t amount)
{
    return (int32_t)min64(max64(0, amount), NO_BOUND);
}

static int32_t larger(int32_t a, int64_t b)
{
    return narrow(max64(a, b));
}

struct extent extent_of_shape(const struct shape *shape)
{
    struct extent need = {
        .cpu_milli = narrow(resources_get(shape->requests, RESOURCE_CPU)),
        .memory_mib = narrow(resources_get(shape->requests, RESOURCE_MEMORY) / MIB),
    };
    for (size_t i = 0; i < shape->cards.count; i++) {
        const struct card_request *request = &shape->cards.items[i];
        if (request->memory_percent)
            need.card_percent = larger(need.card_percent, request->memory_percent);
        else
            need.card_mib = larger(need.card_mib, request->memory_mib);
        /* Where cards are only counted, the pod's request for their resource is all that counts. */
        if (card_request_is_whole(request) && shape->asked_as == shape->family)
            need.idle_cards = larger(
                need.idle_cards,
                min64(request->count, resources_get(shape->requests, shape->family->resource)));
    }
    return need;
}

static void add_card(struct extent *room, const struct node *node, size_t index)
{
    int64_t capacity_mib = node->spec->cards[index].capacity.memory_mib;
    struct share used = node_card_used(node, index);
    int64_t free_mib = capacity_mib - used.memory_mib;
    room->idle_cards = narrow((int64_t)room->idle_cards + (used.slots <= 0));
    room->card_mib = larger(room->card_mib, free_mib);
    /* A percentage is rounded down to whole MiB, so it may fit into a little less. */
    room->card_percent =
        larger(room->card_percent,
               capacity_mib ? (free_mib + 1) * WHOLE_PERCENT / capacity_mib : NO_BOUND);
}

struct extent extent_of_node(const struct node *node)
{
    const struct node_spec *spec = node->spec;
    struct extent room = {
        .cpu_milli = narrow(node_free(node, RESOURCE_CPU)),
        .memory_mib = narrow(node_free(node, RESOURCE_MEMORY) / MIB),
    };
    for (size_t i = 0; i < spec->card_count; i++)
        add_card(&room, node, i);

    bool lists_all = spec->card_count > 0;
    for (const struct stock *stock = spec->stocks; stock < spec->stocks + spec->stock_count;
         stock++) {
        lists_all &= stock->inventory != INVENTORY_NONE && !stock->has_partitions;
        if (stock->inventory == INVENTORY_NONE)
            room.idle_cards = larger(room.idle_cards, node_free(node, stock->family->resource));
        else if (stock->has_partitions)
            room.idle_cards = NO_BOUND;
    }
    if (!lists_all)
        room.card_mib = room.card_percent = NO_BOUND;
    return room;
}

struct extent extent_common(struct extent a, struct extent b)
{
    return (struct extent){
        narrow(min64(a.cpu_milli, b.cpu_milli)),       narrow(min64(a.memory_mib, b.memory_mib)),
        narrow(min64(a.idle_cards, b.idle_cards)),     narrow(min64(a.card_mib, b.card_mib)),
        narrow(min64(a.card_percent, b.card_percent)),
    };
}
