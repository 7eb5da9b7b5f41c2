#include "view/report_json.h"

#include "base/json.h"
#include "model/trouble.h"
#include "view/report_queues.h"

static const char *const state_names[] = {
    [POD_RUNNING] = "running",     [POD_PLACED] = "placed",     [POD_WAITING] = "waiting",
    [POD_PREEMPTED] = "preempted", [POD_FINISHED] = "finished",
};

static json_t *card_indexes(const struct pod *pod)
{
    json_t *indexes = json_array();
    for (size_t card = 0; pod && card < shown_card_count(pod->node); card++) {
        struct share share;
        if (shown_card_is_held(pod, card, &share))
            json_array_append_new(indexes, json_integer(shown_card_index(pod->node, card)));
    }
    return indexes;
}

static json_t *grants(const struct pod *pod)
{
    json_t *all = json_array();
    for (size_t i = 0; pod && i < pod->holding.grants.count; i++) {
        const struct grant *grant = &pod->holding.grants.items[i];
        const char *container = pod->shape->cards.items[grant->request].container;
        const struct card *card = node_card_of(pod, grant);
        json_int_t mib = card ? card_mib(card, grant->memory_mib) : grant->memory_mib;
        json_t *partition = grant->partition ? json_printable(grant->partition->name) : NULL;
        json_array_append_new(
            all, json_pack("{s:o, s:o, s:I, s:I, s:o*}", "container", json_printable(container),
                           "card", json_printable(grant->card_id), "memoryMiB", mib, "cores",
                           (json_int_t)grant->cores, "partition", partition));
    }
    return all;
}

static json_t *describe_pod(const struct pod_report *report)
{
    const struct pod *pod =
        report->state == POD_WAITING ? NULL : report->pod; /* It may hold room. */
    json_t *result = json_object();
    json_object_set_new(result, "name", json_printable(report->name));
    json_object_set_new(result, "namespace", json_printable(report->ns));
    json_object_set_new(result, "state", json_string(state_names[report->state]));
    json_object_set_new(result, "node", json_printable(pod ? pod->node->name : NULL));
    json_object_set_new(result, "cards", card_indexes(pod));
    json_object_set_new(result, "grants", grants(pod));
    json_object_set_new(result, "reason", json_printable(text_or(report->reason, "")));
    return result;
}

static json_t *describe_card(const struct node *node, size_t index)
{
    const struct card *card = &node->spec->cards[index];
    struct share left = node_card_free(node, index);
    json_t *result = json_object();
    json_object_set_new(result, "index", json_integer(card->index));
    json_object_set_new(result, "id", json_printable(card->id));
    json_object_set_new(result, "type", json_printable(card->type));
    json_object_set_new(result, "healthy", json_boolean(node_card_is_healthy(node, index)));
    json_object_set_new(result, "memoryMiB",
                        json_integer(card_mib(card, card->capacity.memory_mib)));
    json_object_set_new(result, "freeMemoryMiB", json_integer(card_mib(card, left.memory_mib)));
    json_object_set_new(result, "freeCores", json_integer(left.cores));
    json_object_set_new(result, "freeSlots", json_integer(left.slots));
    return result;
}

static json_t *describe_node(const struct node *node)
{
    json_t *cards = json_array();
    for (size_t i = 0; i < node->spec->card_count; i++)
        json_array_append_new(cards, describe_card(node, i));
    json_t *left = json_object();
    for (size_t i = 0; i < node->accounts.count; i++) {
        const struct account *account = &node->accounts.items[i];
        json_object_set_new(left, account->resource,
                            json_integer(account->allocatable - account->booked));
    }
    struct buf trouble = {0};
    trouble_describe(node, &trouble);
    json_t *result = json_pack("{s:o, s:o, s:o, s:o}", "name", json_printable(node->name), "cards",
                               cards, "free", left, "trouble", json_printable(buf_text(&trouble)));
    buf_free(&trouble);
    return result;
}

/* An item a line: small enough to stream, and easy to grep. */
static void append_item(struct buf *out, bool first, json_t *item)
{
    buf_append_text(out, first ? "\n  " : ",\n  ");
    json_append_new(out, item);
}

void report_json(const struct report *report, struct buf *out)
{
    buf_append_text(out, "{\"pods\": [");
    for (size_t i = 0; i < report->pod_count; i++)
        append_item(out, i == 0, describe_pod(&report->pods[i]));
    buf_append_text(out, "\n], \"nodes\": [");
    struct arena arena = {0};
    struct node **nodes = nodes_by_name(report->ledger, &arena);
    for (size_t i = 0; nodes[i]; i++)
        append_item(out, i == 0, describe_node(nodes[i]));
    buf_append_text(out, "\n], \"queues\": [");
    struct queue **queues = queue_tree_list(&report->ledger->gangs.queues, &arena);
    for (size_t i = 0; queues[i]; i++)
        append_item(out, i == 0, report_queue_json(queues[i]));
    buf_append_text(out, "\n], \"gangs\": [");
    struct listed_gang *gangs = gang_list(&report->ledger->gangs, &arena);
    for (size_t i = 0; gangs[i].gang; i++)
        append_item(out, i == 0, report_gang_json(&gangs[i]));
    buf_append_text(out, "\n]}\n");
    arena_free(&arena);
}
