#include "view/survey.h"

#include "base/number.h"
#include "model/trouble.h"

/* With less than these left, a node has no room for a pod that could keep a card busy. */
#define USEFUL_CPU_MILLI 1000
#define USEFUL_MEMORY_BYTES (GIB_IN_MIB * MIB)

static bool is_in_namespace(const struct survey_filter *filter, const struct pod *pod)
{
    return !filter->ns || text_equal(filter->ns, pod->object.ns);
}

static bool is_named(const struct survey_filter *filter, const struct pod *pod)
{
    return is_in_namespace(filter, pod) && selector_matches(filter->pods, pod->labels);
}

static bool is_out_of(const struct node *node, const char *resource, int64_t useful)
{
    return resources_get(node->spec->allocatable, resource) && node_free(node, resource) < useful;
}

static const char *why_node_is_shut(const struct node *node)
{
    const struct node_spec *spec = node->spec;
    for (size_t i = 0; i < spec->taints.count; i++) {
        const char *key = spec->taints.items[i].key;
        if (text_equal(key, TAINT_CORDONED))
            return "node cordoned";
        if (text_equal(key, TAINT_NOT_READY) || text_equal(key, TAINT_UNREACHABLE))
            return "node not ready";
    }
    if (spec->object.fault || spec->set_aside || node->unrecorded_pods)
        return "node closed";
    if (is_out_of(node, RESOURCE_CPU, USEFUL_CPU_MILLI))
        return "no CPU left";
    if (is_out_of(node, RESOURCE_MEMORY, USEFUL_MEMORY_BYTES))
        return "no RAM left";
    return is_out_of(node, RESOURCE_PODS, 1) ? "no pods left" : NULL;
}

static int64_t left_of(struct load load)
{
    return max64(0, load.capacity - load.used);
}

static bool is_used_up(struct load load)
{
    return load.capacity && !left_of(load);
}

static const char *why_card_is_shut(const struct node *node, const struct card_survey *survey)
{
    const struct card *card = survey->card;
    if (!survey->is_healthy)
        return "unhealthy";
    if (card && card->cordoned)
        return "cordoned";
    if (card && (node_stock(node->spec, card->family)->withdrawn ||
                 !resources_get(node->spec->allocatable,
                                node_stock(node->spec, card->family)->listed_as->resource)))
        return "not offered";
    if (is_used_up(survey->compute))
        return "no compute left";
    if (is_used_up(survey->memory))
        return "no memory left";
    return is_used_up(survey->slots) ? "no slot left" : why_node_is_shut(node);
}

struct holders {
    const struct pod **items;
    size_t count;
};

static struct holders holders_by_name(const struct node *node, struct arena *arena)
{
    struct holders holders = {arena_alloc(arena, node->pods.count, sizeof *holders.items), 0};
    LIST_FOR_EACH (link, &node->pods) {
        if (pod_on_node(link)->shape->cards.count)
            holders.items[holders.count++] = pod_on_node(link);
    }
    VEC_SORT(&holders, pod_pointers_by_name);
    return holders;
}

static void find_tenants(struct card_survey *survey, size_t card, struct holders holders,
                         const struct survey_filter *filter, struct arena *arena)
{
    VEC(struct tenant) tenants = {0};
    for (size_t i = 0; i < holders.count; i++) {
        const struct pod *pod = holders.items[i];
        const struct queue *queue = queue_of(pod);
        struct share share;
        if (!shown_card_is_held(pod, card, &share))
            continue;
        int64_t percent = survey->card ? card_percent(survey->card, share.cores) : WHOLE_PERCENT;
        if (is_named(filter, pod))
            VEC_PUSH(&tenants,
                     (struct tenant){pod->object.ns, pod->object.name, queue ? queue->name : NULL,
                                     share.memory_mib, percent, pod->tentative});
        else
            survey->unnamed_count++;
    }
    survey->tenants = ARENA_COPY(arena, &tenants);
    survey->tenant_count = tenants.count;
    VEC_FREE(&tenants);
}

static int64_t with_held(int64_t booked, int64_t held, int64_t capacity)
{
    return max64(booked, min64(add64(booked, held), capacity));
}

/* Room may be held that its tenants have yet to leave. That fills a card, and over-books none. */
static struct share shown_use(const struct node *node, size_t index)
{
    struct share booked = node->booked[index];
    struct share held = node->held[index];
    struct share capacity = node->spec->cards[index].capacity;
    return (struct share){
        .memory_mib = with_held(booked.memory_mib, held.memory_mib, capacity.memory_mib),
        .cores = with_held(booked.cores, held.cores, capacity.cores),
        .slots = with_held(booked.slots, held.slots, capacity.slots),
    };
}

static void weigh_listed(struct card_survey *survey, const struct node *node, size_t index)
{
    const struct card *card = survey->card;
    struct share used = shown_use(node, index);
    survey->is_healthy = node_card_is_healthy(node, index);
    survey->memory = (struct load){card_mib(card, card->capacity.memory_mib),
                                   .used = card_mib(card, used.memory_mib)};
    survey->compute = (struct load){card_percent(card, card->capacity.cores),
                                    .used = card_percent(card, used.cores)};
    survey->slots = (struct load){card->capacity.slots, .used = used.slots};
}

static void weigh_counted(struct card_survey *survey)
{
    bool is_taken = survey->tenant_count || survey->unnamed_count;
    survey->is_healthy = true;
    survey->compute = (struct load){WHOLE_PERCENT, .used = is_taken ? WHOLE_PERCENT : 0};
    survey->slots = (struct load){1, .used = is_taken};
}

static void strand(struct card_survey *survey, const struct node *node)
{
    const char *cause = why_card_is_shut(node, survey);
    if (!cause)
        return;
    survey->memory.stranded = left_of(survey->memory);
    survey->compute.stranded = left_of(survey->compute);
    survey->stranded_by = survey->memory.stranded || survey->compute.stranded ? cause : NULL;
}

static void add_load(struct load *sum, struct load more)
{
    *sum = (struct load){add64(sum->capacity, more.capacity), add64(sum->used, more.used),
                         add64(sum->stranded, more.stranded)};
}

static void add_totals(struct card_totals *sum, struct card_totals more)
{
    sum->count += more.count;
    sum->in_use += more.in_use;
    sum->unhealthy += more.unhealthy;
    add_load(&sum->memory, more.memory);
    add_load(&sum->compute, more.compute);
}

struct node_survey survey_node(const struct node *node, const struct survey_filter *filter,
                               struct arena *arena)
{
    size_t count = shown_card_count(node);
    struct holders holders = holders_by_name(node, arena);
    struct buf trouble = {0};
    trouble_describe(node, &trouble);
    struct node_survey survey = {node, arena_strdup(arena, buf_text(&trouble)),
                                 .cards = arena_alloc(arena, count, sizeof *survey.cards)};
    buf_free(&trouble);
    for (size_t i = 0; i < count; i++) {
        struct card_survey *card = &survey.cards[i];
        card->index = shown_card_index(node, i);
        card->card = i < node->spec->card_count ? &node->spec->cards[i] : NULL;
        find_tenants(card, i, holders, filter, arena);
        if (card->card)
            weigh_listed(card, node, i);
        else
            weigh_counted(card);
        strand(card, node);
        add_totals(&survey.totals, (struct card_totals){1, card->slots.used > 0, !card->is_healthy,
                                                        card->memory, card->compute});
    }
    return survey;
}

static bool is_our_concern(const struct pod_report *report)
{
    const struct pod *pod = report->pod;
    return pod && !pod->terminating && (pod->ours || pod->shape->cards.count);
}

bool survey_shows_waiting(const struct survey *survey, const struct pod_report *pod)
{
    return pod->state == POD_WAITING && is_our_concern(pod) && is_named(&survey->filter, pod->pod);
}

static void group_waiting(struct survey *survey, struct arena *arena)
{
    const struct report *report = survey->report;
    struct map groups = {0};
    survey->waits = arena_alloc(arena, report_count(report, POD_WAITING), sizeof *survey->waits);
    for (const struct pod_report *pod = report->pods; pod < report->pods + report->pod_count;
         pod++) {
        survey->omits_pods |= is_our_concern(pod) && pod->pod->shape->cards.count &&
                              selector_matches(survey->filter.pods, pod->pod->labels) &&
                              !is_in_namespace(&survey->filter, pod->pod);
        if (!survey_shows_waiting(survey, pod))
            continue;
        const char *key = arena_printf(arena, "%s %s", pod->ns, pod->reason);
        struct wait_group *group = map_get(&groups, key);
        if (!group) {
            group = &survey->waits[survey->wait_count++];
            *group = (struct wait_group){pod->pod, .reason = pod->reason};
            map_put(&groups, key, group);
        }
        group->count++;
    }
    map_free(&groups);
}

struct survey survey_cluster(const struct report *report, struct survey_filter filter,
                             struct arena *arena)
{
    struct survey survey = {report, .filter = filter};
    survey.nodes = arena_alloc(arena, report->ledger->nodes.count, sizeof *survey.nodes);
    for (struct node **node = nodes_by_name(report->ledger, arena); *node; node++) {
        const struct node_spec *spec = (*node)->spec;
        if (!spec->stock_count || !selector_matches(filter.nodes, spec->labels))
            continue;
        survey.nodes[survey.node_count] = survey_node(*node, &filter, arena);
        add_totals(&survey.totals, survey.nodes[survey.node_count++].totals);
    }
    group_waiting(&survey, arena);
    return survey;
}
