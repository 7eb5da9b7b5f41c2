#include "support/recount.h"

#include "base/number.h"
#include "sched/node_fit.h"
#include "sched/place.h"
#include "sched/plan.h"
#include "sched/preempt.h"
#include "sched/score.h"
#include "support/shortcuts.h"

/* Visits every live pod, and then every stand-in. */
struct walk {
    const struct ledger *ledger;
    const struct pod *pod;
    const struct map_entry *entry;
    const struct link *link;
};

static bool walk_on(struct walk *walk)
{
    if (!walk->link && (walk->entry = map_next(&walk->ledger->objects[KIND_POD], walk->entry))) {
        walk->pod = walk->entry->value;
        return true;
    }
    while ((walk->link = walk->link ? walk->link->next : walk->ledger->held.first)) {
        walk->pod = CONTAINER_OF(walk->link, struct pod, among_unbound);
        if (walk->pod->stand_in)
            return true;
    }
    return false;
}

static bool is_on(const struct pod *pod, const struct node *node)
{
    return pod->node_name ? text_equal(pod->node_name, node->name) : pod->node == node;
}

/* What is in use while the container of the grant `moment` starts: it, and all that still run. */
static struct share use_at(const struct pod *pod, size_t moment)
{
    const struct grant *grants = pod->holding.grants.items;
    struct share use = {0};
    for (size_t i = 0; i <= moment; i++) {
        bool runs = i == moment || pod->shape->cards.items[grants[i].request].role == ROLE_LASTING;
        if (runs && text_equal(grants[i].card_id, grants[moment].card_id))
            use = share_add(use, (struct share){1, grants[i].memory_mib, grants[i].cores});
    }
    return use;
}

static struct share use_of_card(const struct pod *pod, const char *card_id)
{
    struct share most = {0};
    for (size_t moment = 0; moment < pod->holding.grants.count; moment++) {
        if (!text_equal(pod->holding.grants.items[moment].card_id, card_id))
            continue;
        struct share use = use_at(pod, moment);
        most = (struct share){max64(most.slots, use.slots), max64(most.memory_mib, use.memory_mib),
                              max64(most.cores, use.cores)};
    }
    return most;
}

static bool resource_agrees(const struct ledger *ledger, const struct node *node, const char *name,
                            struct err *err)
{
    int64_t booked = 0;
    for (struct walk walk = {.ledger = ledger}; walk_on(&walk);) {
        const struct pod *pod = walk.pod;
        if (is_on(pod, node))
            booked = add64(booked, resources_get(pod->shape->requests, name));
    }
    int64_t allocatable = node->spec ? resources_get(node->spec->allocatable, name) : 0;
    return node_free(node, name) == allocatable - booked ||
           err_set(err, "%s of node %s has drifted", name, node->name);
}

static bool card_agrees(const struct ledger *ledger, const struct node *node, size_t card,
                        struct err *err)
{
    const char *id = node->spec->cards[card].id;
    struct share booked = {0};
    struct share held = {0};
    for (struct walk walk = {.ledger = ledger}; walk_on(&walk);) {
        const struct pod *pod = walk.pod;
        struct share *sum = pod->tentative ? &held : &booked;
        if (is_on(pod, node))
            *sum = share_add(*sum, use_of_card(pod, id));
    }
    return (share_equal(booked, node->booked[card]) && share_equal(held, node->held[card])) ||
           err_set(err, "card %s has drifted", id);
}

static bool is_listed(const struct node_spec *spec, const struct family *family)
{
    const struct stock *stock = node_stock(spec, family);
    return stock && stock->inventory == INVENTORY_LISTED;
}

static bool node_agrees(const struct ledger *ledger, const struct node *node, struct err *err)
{
    size_t pods = 0;
    size_t unrecorded = 0;
    for (struct walk walk = {.ledger = ledger}; walk_on(&walk);) {
        const struct pod *pod = walk.pod;
        pods += is_on(pod, node);
        unrecorded += is_on(pod, node) && node->spec && is_listed(node->spec, pod->shape->family) &&
                      !pod->holding.grants.count;
    }
    bool ok = (pods == node->pods.count && unrecorded == node->unrecorded_pods &&
               node->spec == ledger_get(ledger, KIND_NODE, node->name)) ||
              err_set(err, "the pods or the spec of node %s have drifted", node->name);
    for (size_t i = 0; ok && i < node->accounts.count; i++)
        ok = resource_agrees(ledger, node, node->accounts.items[i].resource, err);
    for (size_t card = 0; ok && node->spec && card < node->spec->card_count; card++)
        ok = card_agrees(ledger, node, card, err);
    return ok;
}

static struct share use_of_all_cards(const struct pod *pod)
{
    const struct grants *grants = &pod->holding.grants;
    struct share total = {0};
    for (size_t i = 0; !grants->count && i < pod->shape->cards.count; i++) {
        const struct card_request *asked = &pod->shape->cards.items[i];
        total.memory_mib += asked->count * asked->memory_mib;
        total.cores = min64(total.cores + asked->count * asked->cores,
                            pod->shape->card_count * WHOLE_PERCENT);
    }
    for (size_t i = 0; i < grants->count; i++) {
        size_t first = 0;
        while (!text_equal(grants->items[first].card_id, grants->items[i].card_id))
            first++;
        if (first == i)
            total = share_add(total, use_of_card(pod, grants->items[i].card_id));
    }
    return total;
}

static bool namespace_agrees(const struct ledger *ledger, const struct quota_books *books,
                             struct err *err)
{
    const char *ns = books->ns;
    struct share booked = {0};
    for (struct walk walk = {.ledger = ledger}; walk_on(&walk);) {
        const struct pod *pod = walk.pod;
        if ((pod->node || pod->node_name) && text_equal(pod->object.ns, ns) &&
            pod->shape->family == books->family)
            booked = share_add(booked, use_of_all_cards(pod));
    }
    return share_equal(booked, books->booked) ||
           err_set(err, "the quota of namespace %s has drifted", ns);
}

/* Finds what the other checks would miss: books that should exist and do not. */
static bool pod_is_booked(const struct ledger *ledger, const struct pod *pod, struct err *err)
{
    if (pod->lifted || pod->doomed)
        return err_set(err, "a trial left pod %s lifted or doomed", pod->object.key);
    if (!pod->node)
        return !pod->node_name || err_set(err, "pod %s is bound but not booked", pod->object.key);
    bool ok = map_get(&ledger->nodes_by_name, pod->node->name) == pod->node ||
              err_set(err, "pod %s is booked on a spare node", pod->object.key);
    for (size_t i = 0; ok && i < pod->shape->requests.count; i++)
        ok = resource_agrees(ledger, pod->node, pod->shape->requests.items[i].name, err);
    return ok && (!pod->shape->family || quota_books_of(&ledger->quotas, pod) ||
                  err_set(err, "pod %s is in no quota's books", pod->object.key));
}

static void recount_queue(const struct ledger *ledger, const struct queue *queue,
                          struct tally *books)
{
    for (struct walk walk = {.ledger = ledger}; walk_on(&walk);) {
        const struct pod *pod = walk.pod;
        if (!queue_is_within(queue_of(pod), queue))
            continue;
        const struct usage most = usage_at_most(pod->shape);
        const struct usage usage =
            usage_of_holding(pod->shape, &pod->holding, pod->node ? pod->node->spec : NULL);
        if (pod->node)
            tally_add_usage(&books[pod->tentative ? BOOK_HELD : BOOK_USED], &usage, 1);
        if (pod->tentative && !pod->stand_in)
            tally_add_usage(&books[BOOK_AWAITED], &usage, 1);
        if (pod->node_name)
            tally_add_usage(&books[pod->terminating ? BOOK_LEAVING : BOOK_WANTED], &usage, 1);
        else if (pod_awaits_node(pod) && !pod->stand_in)
            tally_add_usage(&books[BOOK_WANTED], &most, 1);
    }
}

static bool is_nothing(const struct tally *tally)
{
    bool nothing = true;
    for (size_t i = 0; i < tally->sums.count; i++)
        nothing &= !tally->sums.items[i].milli;
    return nothing;
}

static bool queue_agrees(const struct ledger *ledger, const struct queue *queue, struct err *err)
{
    struct tally books[BOOK_COUNT] = {0};
    bool ok = is_nothing(&queue->doomed);
    recount_queue(ledger, queue, books);
    for (enum book book = 0; book < BOOK_COUNT; book++) {
        tally_add_all(&books[book], &queue->books[book], -1);
        ok &= is_nothing(&books[book]);
        tally_free(&books[book]);
    }
    return ok || err_set(err, "the books of queue %s have drifted", queue->name);
}

bool recount_agrees(const struct ledger *ledger, struct err *err)
{
    bool ok = true;
    MAP_FOR_EACH (entry, &ledger->nodes_by_name)
        ok = ok && node_agrees(ledger, entry->value, err);
    MAP_FOR_EACH (entry, &ledger->gangs.queues.by_name)
        ok = ok && queue_agrees(ledger, entry->value, err);
    MAP_FOR_EACH (entry, &ledger->quotas)
        ok = ok && namespace_agrees(ledger, entry->value, err);
    MAP_FOR_EACH (entry, &ledger->objects[KIND_POD])
        ok = ok && pod_is_booked(ledger, entry->value, err);
    return ok;
}

static bool scores_agree(const struct sched *sched, const struct attempt *attempt,
                         const struct line *line, struct err *err)
{
    const struct pod *pod = attempt->pod;
    const int32_t *scores = place_scores(attempt);
    const struct forecast *forecast = &sched->tables.sketchbook.forecast;
    const struct appetite appetite = appetite_of(pod->shape, forecast);
    for (size_t slot = 0; slot < attempt->ledger->nodes.count; slot++) {
        const struct node *node = attempt->ledger->nodes.items[slot];
        bool fits = node_could_fit(pod->shape, node, attempt->effort);
        struct sketch sketch;
        if (fits)
            sketch_node(&sketch, node, forecast);
        if (scores[slot] != (fits ? score_node(&appetite, &sketch) : NO_ENTRY))
            return err_set(err, "the cached score of node %s is stale", node->name);
        if (node->changed <= line->no_node_as_of &&
            (fits || preempt_could_help(pod, plan_reach(sched, pod), node, attempt->effort)))
            return err_set(err, "a blocked line overlooks node %s", node->name);
    }
    return true;
}

static int32_t count_around(const struct ledger *ledger, const struct pod_term *term,
                            const struct node *node)
{
    const char *domain = labels_get(node->spec->labels, term->topology_key);
    int32_t count = domain ? 0 : NO_ENTRY;
    for (struct walk walk = {.ledger = ledger}; walk_on(&walk);) {
        const struct pod *pod = walk.pod;
        count += domain && pod->node && pod->node->spec &&
                 text_equal(domain, labels_get(pod->node->spec->labels, term->topology_key)) &&
                 strings_contain(term->query.namespaces, pod->object.ns) &&
                 selector_matches(*term->query.labels, pod->labels);
    }
    return count;
}

static bool census_agrees(const struct attempt *attempt, const struct pod_term *term,
                          struct err *err)
{
    struct census census =
        census_take(attempt, filter_of_query(attempt, &term->query), term->topology_key, NULL);
    MAP_FOR_EACH (entry, &attempt->ledger->nodes_by_name) {
        const struct node *node = entry->value;
        if (node->spec && census_at(&census, node) != count_around(attempt->ledger, term, node))
            return err_set(err, "the cached count around node %s is stale", node->name);
    }
    return true;
}

static bool line_agrees(struct sched *sched, const struct line *line, struct err *err)
{
    struct arena arena = {0};
    struct effort effort = FULL_EFFORT;
    const struct pod *pod = line_first(line)->pod;
    const struct attempt attempt = {&sched->ledger, &sched->tables, pod, &arena, &effort};
    bool ok = scores_agree(sched, &attempt, line, err);
    for (size_t i = 0; ok && i < pod->shape->terms.count; i++)
        ok = census_agrees(&attempt, &pod->shape->terms.items[i], err);
    arena_free(&arena);
    return ok;
}

bool caches_agree(struct sched *sched, struct err *err)
{
    bool ok = true;
    MAP_FOR_EACH (entry, &sched->backlog.lines)
        ok = ok && line_agrees(sched, entry->value, err);
    return ok && shortcuts_agree(sched, err);
}
