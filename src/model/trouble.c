#include "model/trouble.h"

#include <inttypes.h>
#include <string.h>

#define ITEMS_MAX_BYTES 600 /* An Event's message may be about 1 KiB. */

static void add(struct buf *out, const char *format, ...) PRINTF_LIKE(2);

static void add(struct buf *out, const char *format, ...)
{
    if (out->length > ITEMS_MAX_BYTES)
        return;
    buf_separate(out, "; ");
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(out, format, arguments);
    va_end(arguments);
}

static void describe_faults(const struct node *node, struct buf *out)
{
    const struct node_spec *spec = node->spec;
    const struct pod *unrecorded = node_unrecorded_pod(node);
    const char *inventory_fault = node_inventory_fault(spec);
    if (spec->object.fault)
        add(out, "takes no pods: %s", spec->object.fault);
    if (inventory_fault)
        add(out, "takes no GPU pods, its card inventory is unreadable: %s", inventory_fault);
    if (unrecorded)
        add(out, "takes no GPU pods until the card record of pod %s/%s is mended or it ends: %s",
            unrecorded->object.ns, unrecorded->object.name,
            text_or(unrecorded->record_fault, "it has none"));
    if (spec->warning)
        add(out, "ignored: %s", spec->warning);
    if (node->ban_fault)
        add(out, "ignored: %s", node->ban_fault);
}

static void describe_excess(const struct node *node, struct buf *out)
{
    const struct pod *first = NULL;
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *pod = pod_on_node(link);
        if (pod->shape->excess && (!first || pod_compare_names(pod, first) < 0))
            first = pod;
    }
    if (first)
        add(out, "ignored in pod %s/%s: %s", first->object.ns, first->object.name,
            first->shape->excess);
}

static int compare_resources(const void *a, const void *b)
{
    return strcmp(((const struct account *)a)->resource, ((const struct account *)b)->resource);
}

static void describe_short_resources(const struct node *node, struct buf *out)
{
    VEC(struct account) shorts = {0};
    for (size_t i = 0; i < node->accounts.count; i++) {
        if (node->accounts.items[i].booked > node->accounts.items[i].allocatable)
            VEC_PUSH(&shorts, node->accounts.items[i]);
    }
    VEC_SORT(&shorts, compare_resources);
    for (size_t i = 0; i < shorts.count; i++) {
        const struct account *account = &shorts.items[i];
        struct buf amounts = {0};
        resource_format(&amounts, account->resource, account->booked);
        buf_append_text(&amounts, " of ");
        resource_format(&amounts, account->resource, account->allocatable);
        add(out, "short of %s: its pods hold %s", account->resource, buf_text(&amounts));
        buf_free(&amounts);
    }
    VEC_FREE(&shorts);
}

static void describe_short_card(const struct card *card, const char *unit, int64_t booked,
                                int64_t capacity, struct buf *out)
{
    if (booked > capacity)
        add(out, "card %s is short: its pods hold %" PRId64 " of %" PRId64 " %s", card->id, booked,
            capacity, unit);
}

void trouble_describe_shortfalls(const struct node *node, struct buf *out)
{
    describe_short_resources(node, out);
    for (size_t i = 0; i < node->spec->card_count; i++) {
        const struct card *card = &node->spec->cards[i];
        struct share booked = node->booked[i];
        if (!card->partitioned) { /* Each partition's sizes are rounded up. */
            describe_short_card(card, card->family->memory_unit, booked.memory_mib,
                                card->capacity.memory_mib, out);
            describe_short_card(card, "cores", booked.cores, card->capacity.cores, out);
        }
        describe_short_card(card, "slots", booked.slots, card->capacity.slots, out);
    }
}

void trouble_describe(const struct node *node, struct buf *out)
{
    if (!node->spec)
        return;
    describe_faults(node, out);
    describe_excess(node, out);
    trouble_describe_shortfalls(node, out);
}
