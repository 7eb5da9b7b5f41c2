#include "view/survey_json.h"

#include "view/report_queues.h"

static json_t *load_json(struct load load)
{
    return json_pack("{s:I, s:I, s:I}", "capacity", (json_int_t)load.capacity, "used",
                     (json_int_t)load.used, "stranded", (json_int_t)load.stranded);
}

static json_t *totals_json(const struct card_totals *totals)
{
    return json_pack("{s:I, s:I, s:I, s:o, s:o}", "cards", (json_int_t)totals->count, "inUse",
                     (json_int_t)totals->in_use, "unhealthy", (json_int_t)totals->unhealthy,
                     "memoryMiB", load_json(totals->memory), "cores", load_json(totals->compute));
}

static json_t *tenant_json(const struct tenant *tenant)
{
    return json_pack("{s:o, s:o, s:o, s:I, s:I}", "namespace", json_printable(tenant->ns), "name",
                     json_printable(tenant->name), "queue", json_printable(tenant->queue),
                     "memoryMiB", (json_int_t)tenant->memory_mib, "cores",
                     (json_int_t)tenant->percent);
}

static json_t *card_json(const struct card_survey *survey)
{
    const struct card *card = survey->card;
    json_t *tenants = json_array();
    for (size_t i = 0; i < survey->tenant_count; i++) {
        const struct tenant *tenant = &survey->tenants[i];
        json_array_append_new(
            tenants, json_with(tenant_json(tenant), "held", tenant->is_held ? json_true() : NULL));
    }
    json_t *result = json_object();
    json_object_set_new(result, "index", json_integer(survey->index));
    json_object_set_new(result, "id", json_printable(card ? card->id : NULL));
    json_object_set_new(result, "type", json_printable(card ? card->type : NULL));
    json_object_set_new(result, "healthy", json_boolean(survey->is_healthy));
    json_object_set_new(result, "memoryMiB", load_json(survey->memory));
    json_object_set_new(result, "cores", load_json(survey->compute));
    json_object_set_new(result, "slots",
                        json_pack("{s:I, s:I}", "capacity", (json_int_t)survey->slots.capacity,
                                  "used", (json_int_t)survey->slots.used));
    json_object_set_new(result, "strandedBy", json_printable(survey->stranded_by));
    json_object_set_new(result, "tenants", tenants);
    return json_with(result, "otherTenants", json_integer((json_int_t)survey->unnamed_count));
}

json_t *node_survey_json(const struct node_survey *survey)
{
    json_t *cards = json_array();
    for (size_t i = 0; i < survey->totals.count; i++)
        json_array_append_new(cards, card_json(&survey->cards[i]));
    return json_pack("{s:o, s:o, s:o, s:o}", "name", json_printable(survey->node->name), "trouble",
                     json_printable(survey->trouble), "total", totals_json(&survey->totals),
                     "cards", cards);
}

static json_t *waiting_json(const struct survey *survey)
{
    json_t *all = json_array();
    for (size_t i = 0; i < survey->report->pod_count; i++) {
        const struct pod_report *pod = &survey->report->pods[i];
        if (!survey_shows_waiting(survey, pod))
            continue;
        const struct queue *queue = queue_of(pod->pod);
        json_array_append_new(all,
                              json_pack("{s:o, s:o, s:o, s:o}", "namespace",
                                        json_printable(pod->ns), "name", json_printable(pod->name),
                                        "queue", json_printable(queue ? queue->name : NULL),
                                        "reason", json_printable(pod->reason)));
    }
    return all;
}

json_t *survey_json(const struct survey *survey)
{
    struct arena arena = {0};
    json_t *nodes = json_array();
    for (size_t i = 0; i < survey->node_count; i++)
        json_array_append_new(nodes, node_survey_json(&survey->nodes[i]));
    json_t *queues = json_array();
    for (struct queue **queue = queue_tree_list(&survey->report->ledger->gangs.queues, &arena);
         *queue; queue++)
        json_array_append_new(queues, report_queue_json(*queue));
    arena_free(&arena);
    return json_pack("{s:o, s:o, s:o, s:o}", "total", totals_json(&survey->totals), "nodes", nodes,
                     "queues", queues, "waiting", waiting_json(survey));
}
