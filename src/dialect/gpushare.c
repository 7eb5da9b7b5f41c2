#include "dialect/gpushare.h"

#include <string.h>

#include "base/number.h"
#include "base/quantity.h"
#include "dialect/hami_inventory.h"
#include "dialect/kinds.h"
#include "model/policy.h"

#define VENDOR_NAME "gpushare"
#define INDEX_ANNOTATION "ALIYUN_COM_GPU_MEM_IDX"
#define AMOUNT_ANNOTATION "ALIYUN_COM_GPU_MEM_POD"
#define BAN_PREFIX "unhealthy-gpu-"

const struct family *gpushare_family(const struct dialect *dialect)
{
    return &dialect_vendor_named(dialect, VENDOR_NAME)->family;
}

static const char *id_of(struct arena *arena, int64_t index)
{
    return arena_printf(arena, "%jd", (intmax_t)index);
}

/* Nothing names the unit, but no card has a TiB, and none less than a GiB. */
static int64_t unit_of(int64_t size)
{
    return size < GIB_IN_MIB ? GIB_IN_MIB : 1;
}

void gpushare_read_listed_cards(struct decoder *decoder, const struct value *annotations,
                                struct card_list *list, struct stock *stock)
{
    hami_read_inventory(decoder, annotations, list, stock);
    for (size_t i = stock->first; i < list->count; i++)
        list->items[i].card.unit_mib = unit_of(list->items[i].card.capacity.memory_mib);
}

void gpushare_read_cards(struct decoder *decoder, const struct value *capacity,
                         struct card_list *list, struct stock *stock)
{
    const struct vendor *vendor = vendor_of(stock->family);
    const char *count_resource = vendor->memory ? stock->family->resource : GPUSHARE_COUNT_RESOURCE;
    const struct value *memory =
        value_get(capacity, text_or(vendor->memory, stock->family->resource));
    int64_t total = read_quantity(decoder, memory, IN_UNITS).amount;
    /* Where whole cards can be asked for, a plugin may offer those alone. */
    if (!total && !vendor->memory)
        return;
    const struct value *cards = value_get(capacity, count_resource);
    int64_t count = read_quantity(decoder, cards, IN_UNITS).amount;
    if (!total && !count)
        return;
    int64_t room = (int64_t)(NODE_CARDS_MAX - list->count);
    if (count < 1 || count > room) {
        stock->inventory = INVENTORY_UNREADABLE;
        stock->fault =
            total ? decoder_complaint(decoder, memory, "needs %s beside it, from 1 to %jd, not %jd",
                                      count_resource, (intmax_t)room, (intmax_t)count)
                  : decoder_complaint(decoder, cards, "is not from 1 to %jd", (intmax_t)room);
        return;
    }
    stock->inventory = INVENTORY_LISTED;
    int64_t size = min64(total / count, CARD_AMOUNT_MAX);
    for (int64_t index = 0; index < count; index++)
        list->items[list->count++].card = (struct card){
            stock->family,
            id_of(&decoder->arena, index),
            stock->family->name,
            stock->family->name,
            .index = index,
            .capacity = {.slots = max64(1, size), .memory_mib = size, .cores = vendor->card_cores},
            .unit_mib = unit_of(size),
            .healthy = true,
        };
}

struct card_requests gpushare_read_requests(struct decoder *decoder, const struct vendor *vendor,
                                            struct containers containers)
{
    struct card_request request = {.role = ROLE_LASTING, .count = 1};
    for (size_t i = 0; i < containers.count; i++) {
        const struct container *container = &containers.items[i];
        const struct value *value = container_resource(container, vendor->family.resource);
        int64_t amount = read_quantity(decoder, value, IN_UNITS).amount;
        if (!amount || container->listed_as_init)
            continue;
        if (!request.container) {
            request.container = container->name;
            request.position = i;
        }
        request.memory_mib = min64(add64(request.memory_mib, amount), CARD_AMOUNT_MAX);
    }
    return (struct card_requests){arena_copy(&decoder->arena, &request, 1, sizeof request),
                                  request.container != NULL};
}

/* Its owner can edit the annotation but not the request, so the larger of the two counts. */
void gpushare_read_record(struct decoder *decoder, const struct value *annotations, struct pod *pod)
{
    const struct value *annotation = value_get(annotations, INDEX_ANNOTATION);
    const char *text = peek_text(decoder, annotation);
    int64_t index;
    int64_t amount = 0;
    if (!text)
        return;
    if (!text_to_int(text, &index) || index < 0) {
        pod->record_fault = decoder_complaint(decoder, annotation, "is not the index of a card");
        return;
    }
    text_to_int(peek_text(decoder, value_get(annotations, AMOUNT_ANNOTATION)), &amount);
    struct card_requests requests = pod->shape->cards;
    struct grant grant = {
        .card_id = id_of(&decoder->arena, index),
        .memory_mib = max64(requests.items[0].memory_mib, min64(amount, CARD_AMOUNT_MAX)),
    };
    struct grants grants = {arena_copy(&decoder->arena, &grant, 1, sizeof grant), 1};
    pod->holding = holding_make(&decoder->arena, requests, grants);
}

void gpushare_write_record(const struct pod *pod, int64_t unix_ns, json_t *annotations)
{
    const struct grant *grant = &pod->holding.grants.items[0];
    const struct card *card = node_card_of(pod, grant);
    json_object_set_new(annotations, INDEX_ANNOTATION, json_decimal(card->index));
    json_object_set_new(annotations, AMOUNT_ANNOTATION, json_decimal(grant->memory_mib));
    json_object_set_new(annotations, "ALIYUN_COM_GPU_MEM_DEV",
                        json_decimal(card->capacity.memory_mib));
    json_object_set_new(annotations, GPUSHARE_SERVED_ANNOTATION, json_string("false"));
    json_object_set_new(annotations, "ALIYUN_COM_GPU_MEM_ASSUME_TIME", json_decimal(unix_ns));
}

/* The items that can be read still count when another cannot. */
static void read_banned_ids(struct decoder *decoder, const struct value *list, struct card_ban *ban)
{
    struct strings items = text_split_list(&decoder->arena, peek_text(decoder, list));
    ban->ids.items = items.items;
    for (size_t i = 0; i < items.count; i++) {
        int64_t index;
        if (text_to_int(items.items[i], &index) && index >= 0) {
            ban->ids.items[ban->ids.count++] = id_of(&decoder->arena, index);
            continue;
        }
        const char *complaint = decoder_complaint(decoder, list, "has %s, which is no card's index",
                                                  text_excerpt(items.items[i]).text);
        decoder_fault(decoder, arena_printf(&decoder->arena, "ConfigMap " BAN_NAMESPACE "/%s: %s",
                                            ban->object.name, complaint));
    }
}

struct object *gpushare_ban_decode(struct decoder *decoder, const struct value *root)
{
    struct card_ban *ban =
        decoder_begin(decoder, KIND_CARD_BAN, sizeof *ban, read_object(decoder, root, "metadata"));
    struct object *object = &ban->object;
    if (text_equal(object->ns, BAN_NAMESPACE) && text_starts_with(object->name, BAN_PREFIX)) {
        object->group = object->name + strlen(BAN_PREFIX);
        ban->family = gpushare_family(decoder->dialect);
        read_banned_ids(decoder, value_get(read_object(decoder, root, "data"), "gpus"), ban);
    }
    return decoder_finish(decoder, object);
}
