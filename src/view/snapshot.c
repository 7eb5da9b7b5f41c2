#include "view/snapshot.h"

#include "base/json.h"
#include "model/trouble.h"
#include "sched/shares.h"
#include "view/report_queues.h"

static json_t *json_units(wide milli)
{
    return json_real((double)milli / (double)MILLI);
}

static json_t *json_unless_empty(const char *text)
{
    return text_empty(text) ? NULL : json_printable(text);
}

/* One that its node only counts has no more than an index. */
static json_t *describe_card(const struct node *node, size_t position)
{
    json_t *result = json_pack("{s:I}", "index", (json_int_t)shown_card_index(node, position));
    if (position >= node->spec->card_count)
        return result;
    const struct card *card = &node->spec->cards[position];
    json_with(result, "id", json_printable(card->id));
    json_with(result, "model", json_printable(card->type));
    json_with(result, "memory", json_integer(card_mib(card, card->capacity.memory_mib)));
    json_with(result, "compute", json_integer(card_percent(card, card->capacity.cores)));
    json_with(result, "unhealthy", node_card_is_healthy(node, position) ? NULL : json_true());
    return json_with(result, "cordoned", card->cordoned ? json_true() : NULL);
}

static json_t *describe_account(const struct node *node, const char *name)
{
    struct resource total = {name, resources_get(node->spec->allocatable, name)};
    struct resource used = {name, total.amount - node_free(node, name)};
    return json_pack("{s:o, s:o}", "used", json_units(resource_milli(&used)), "total",
                     json_units(resource_milli(&total)));
}

static json_t *describe_taints(struct taints taints)
{
    json_t *all = json_array();
    for (size_t i = 0; i < taints.count; i++) {
        const struct taint *taint = &taints.items[i];
        char *text = text_printf("%s%s%s:%s", taint->key, *taint->value ? "=" : "", taint->value,
                                 effect_names[taint->effect]);
        json_array_append_new(all, json_printable(text));
        free(text);
    }
    return all;
}

/* Why no ordinary pod goes there, or NULL. */
static const char *why_closed(const struct node_spec *spec)
{
    const char *why = spec->set_aside ? "set aside" : NULL;
    for (size_t i = 0; i < spec->taints.count; i++) {
        const char *key = spec->taints.items[i].key;
        if (text_equal(key, TAINT_NOT_READY) || text_equal(key, TAINT_UNREACHABLE))
            return "not ready";
        if (text_equal(key, TAINT_CORDONED))
            why = "cordoned";
    }
    return why;
}

static json_t *describe_node(const struct node *node)
{
    json_t *cards = json_array();
    for (size_t i = 0; i < shown_card_count(node); i++)
        json_array_append_new(cards, describe_card(node, i));
    struct buf trouble = {0};
    trouble_describe(node, &trouble);

    json_t *result = json_object();
    json_with(result, "name", json_printable(node->name));
    json_with(result, "cards", cards);
    json_with(result, "cpu", describe_account(node, RESOURCE_CPU));
    json_with(result, "memory", describe_account(node, RESOURCE_MEMORY));
    json_with(result, "taints", describe_taints(node->spec->taints));
    json_with(result, "closed", json_unless_empty(why_closed(node->spec)));
    json_with(result, "trouble", json_unless_empty(buf_text(&trouble)));
    buf_free(&trouble);
    return result;
}

static json_t *describe_holds(const struct pod *pod)
{
    json_t *holds = json_array();
    for (size_t position = 0; position < shown_card_count(pod->node); position++) {
        struct share share;
        if (!shown_card_is_held(pod, position, &share))
            continue;
        json_t *hold = json_pack("{s:I}", "card", (json_int_t)position);
        if (position < pod->node->spec->card_count) {
            const struct card *card = &pod->node->spec->cards[position];
            json_set_count(hold, "memory", share.memory_mib);
            json_set_count(hold, "compute", card_percent(card, share.cores));
        }
        json_array_append_new(holds, hold);
    }
    return holds;
}

static json_t *describe_asks(const struct shape *shape)
{
    json_t *asks = json_array();
    for (size_t i = 0; i < shape->cards.count; i++) {
        const struct card_request *request = &shape->cards.items[i];
        json_t *ask = json_pack("{s:o, s:I}", "container", json_printable(request->container),
                                "count", (json_int_t)request->count);
        json_set_count(ask, "memory", request->memory_mib);
        if (request->memory_mib && !text_equal(shape->family->memory_unit, "MiB"))
            json_with(ask, "unit", json_printable(shape->family->memory_unit));
        json_set_count(ask, "percent", request->memory_percent);
        json_set_count(ask, "compute", request->cores);
        json_array_append_new(asks, ask);
    }
    return asks;
}

static void add_pod_details(json_t *result, const struct pod *pod)
{
    json_with(result, "asks", describe_asks(pod->shape));
    json_set_count(result, "milliCpu", resources_get(pod->shape->requests, RESOURCE_CPU));
    json_set_count(result, "bytes", resources_get(pod->shape->requests, RESOURCE_MEMORY));
    json_set_count(result, "priority", pod->priority);
    json_set_count(result, "created", pod->created_ms == INT64_MAX ? 0 : pod->created_ms);
    json_with(result, "scheduler", json_unless_empty(pod->scheduler_name));
    json_with(result, "queue", pod->gang ? json_printable(queue_of(pod)->name) : NULL);
    json_with(result, "gang", in_real_gang(pod) ? json_printable(pod->gang->asked.spec_key) : NULL);
    json_with(result, "warning",
              json_unless_empty(text_or(pod->record_fault, pod->shape->warning)));
}

static const char *state_name(const struct pod_report *report)
{
    if (report->state == POD_PREEMPTED)
        return "preempted";
    if (report->pod->terminating)
        return "leaving";
    if (report->state == POD_WAITING)
        return "waiting";
    return report->state == POD_PLACED ? "placed" : "bound";
}

static json_t *describe_pod(const struct pod_report *report)
{
    json_t *result = json_object();
    json_with(result, "namespace", json_printable(report->ns));
    json_with(result, "name", json_printable(report->name));
    json_with(result, "state", json_string(state_name(report)));
    json_with(result, "reason", json_unless_empty(report->reason));
    if (report->pod)
        add_pod_details(result, report->pod);
    if (report->pod && report->state != POD_WAITING) {
        json_with(result, "node", json_printable(report->pod->node->name));
        json_with(result, "holds", describe_holds(report->pod));
    }
    return result;
}

static bool is_shown(const struct pod_report *report)
{
    if (!report->pod)
        return report->state == POD_PREEMPTED;
    return report->pod->shape->cards.count || report->pod->gang;
}

static json_t *describe_portion(const struct queue *queue, struct amount wanted)
{
    const char *name = wanted.resource;
    const struct amount *share = amounts_find(tally_amounts(&queue->deserved), name);
    const struct amount *cap = amounts_find(queue->spec->capability, name);
    json_t *result = json_object();
    json_with(result, "resource", json_printable(name));
    json_with(result, "used", json_units(tally_get(&queue->books[BOOK_USED], name)));
    json_with(result, "wanted", json_units(wanted.milli));
    json_with(result, "share", share ? json_units(share->milli) : NULL);
    return json_with(result, "cap", cap ? json_units(cap->milli) : NULL);
}

static json_t *describe_queue(const struct queue *queue)
{
    json_t *portions = json_array();
    struct amounts wanted = tally_amounts(&queue->books[BOOK_WANTED]);
    for (size_t i = 0; i < wanted.count; i++) {
        if (wanted.items[i].milli)
            json_array_append_new(portions, describe_portion(queue, wanted.items[i]));
    }
    json_t *result = json_object();
    json_with(result, "name", json_printable(queue->name));
    json_with(result, "parent", queue->parent ? json_printable(queue->parent->name) : NULL);
    json_with(result, "weight", json_integer(queue->spec->weight));
    json_with(result, "portions", portions);
    /* That a parent takes no work is as it should be. */
    bool is_leaf = queue->parent && !queue->children.count;
    return json_with(result, "trouble", is_leaf ? json_unless_empty(queue->fault) : NULL);
}

/* A group that is not admitted has no pods yet, so only its own status can say why it waits. */
static json_t *describe_gang(const struct listed_gang *listed)
{
    const struct gang_spec *spec = listed->gang->spec;
    bool has_say = spec && spec->shown.phase != PHASE_COMPLETED;
    return json_with(report_gang_json(listed), "reason",
                     has_say ? json_unless_empty(spec->shown.message) : NULL);
}

/* The resources in which queues count cards, as keys. */
static json_t *card_resources(struct node *const *nodes)
{
    json_t *resources = json_object();
    for (; *nodes; nodes++) {
        const struct node_spec *spec = (*nodes)->spec;
        for (size_t i = 0; i < spec->stock_count; i++)
            json_with(resources, spec->stocks[i].family->charged_as, json_true());
    }
    return resources;
}

/* Items are written one by one, as a tree of a whole cluster would take ten times the memory. */
static void append_item(struct buf *out, json_t *item)
{
    buf_append_text(out, out->bytes[out->length - 1] == '[' ? "\n" : ",\n");
    json_append_new(out, item);
}

void snapshot_write(const struct report *report, const struct snapshot_origin *origin,
                    struct buf *out)
{
    struct arena arena = {0};
    struct node **nodes = nodes_by_name(report->ledger, &arena);
    const struct gangs *gangs = &report->ledger->gangs;
    buf_append_text(out, "{\"origin\": ");
    json_append_new(out, json_printable(origin->name));
    buf_printf(out, ", \"isStale\": %s, \"cardResources\": ", origin->is_stale ? "true" : "false");
    json_append_new(out, card_resources(nodes));
    buf_append_text(out, ", \"warnings\": [");
    for (size_t i = 0; i < origin->warnings.count; i++)
        append_item(out, json_printable(origin->warnings.items[i]));
    buf_append_text(out, "], \"nodes\": [");
    for (struct node **node = nodes; *node; node++)
        append_item(out, describe_node(*node));
    buf_append_text(out, "], \"pods\": [");
    for (size_t i = 0; i < report->pod_count; i++) {
        if (is_shown(&report->pods[i]))
            append_item(out, describe_pod(&report->pods[i]));
    }
    buf_append_text(out, "], \"queues\": [");
    for (struct queue **queue = queue_tree_list(&gangs->queues, &arena); *queue; queue++)
        append_item(out, describe_queue(*queue));
    buf_append_text(out, "], \"gangs\": [");
    for (struct listed_gang *listed = gang_list(gangs, &arena); listed->gang; listed++)
        append_item(out, describe_gang(listed));
    buf_append_text(out, "]}\n");
    arena_free(&arena);
}
