#include "daemon/verbs.h"

#include "base/number.h"
#include "dialect/extender.h"
#include "dialect/kinds.h"
#include "sched/guests.h"
#include "sched/score.h"

/* A filter or prioritize call while it is being answered. */
struct inquiry {
    struct scheduler *scheduler;
    struct arena arena;
    struct node_question question;
    struct node **nodes; /* For each of the question's; NULL if it is unknown. */
    struct list imaginary;
    struct visit visit;
};

/* A node that an autoscaler thinks of adding. */
struct imaginary_node {
    struct node node;
    struct link link;
};

static struct pod *decode_pod(const struct scheduler *scheduler, const struct value *value)
{
    return as_pod(object_decode(scheduler->options.dialect, KIND_POD, value));
}

/* A template may have no count of a resource that a plugin adds once the node is up. */
static void assume_plugin(struct node_spec *spec, const struct family *family)
{
    const struct stock *stock = node_stock(spec, family);
    struct resources *old = &spec->allocatable;
    if (!stock || stock->inventory != INVENTORY_LISTED || resources_get(*old, family->resource))
        return;
    struct resource *items = arena_alloc(&spec->object.arena, old->count + 1, sizeof *items);
    size_t count = 0;
    items[count++] = (struct resource){family->resource, CARD_AMOUNT_MAX};
    for (size_t i = 0; i < old->count; i++)
        items[count++] = old->items[i];
    *old = (struct resources){items, count};
}

/* A kube-scheduler that keeps no cache of nodes sends real ones whole, and those have books. */
static struct node *find_node(struct inquiry *inquiry, const struct named_node *named)
{
    struct scheduler *scheduler = inquiry->scheduler;
    struct node *real = map_get(&scheduler->sched.ledger.nodes_by_name, named->name);
    const char *uid = value_get_text(value_get(named->object, "metadata"), "uid");
    if (!named->object || (real && real->spec && text_equal(uid, real->spec->object.uid)))
        return real;
    struct node_spec *spec =
        (struct node_spec *)object_decode(scheduler->options.dialect, KIND_NODE, named->object);
    assume_plugin(spec, inquiry->visit.pod->shape->family);
    struct imaginary_node *imaginary = arena_alloc(&inquiry->arena, 1, sizeof *imaginary);
    imaginary->node.name = arena_strdup(&inquiry->arena, named->name);
    node_set_spec(&imaginary->node, spec);
    list_append(&inquiry->imaginary, &imaginary->link);
    return &imaginary->node;
}

/* With `anew`, any earlier offer to the pod is dropped first. */
static bool begin(struct inquiry *inquiry, struct scheduler *scheduler, const struct value *request,
                  bool anew, struct err *err)
{
    struct node_question *question = &inquiry->question;
    *inquiry = (struct inquiry){.scheduler = scheduler};
    if (!extender_read_question(request, &inquiry->arena, question, err)) {
        arena_free(&inquiry->arena);
        return false;
    }
    struct pod *pod = decode_pod(scheduler, question->pod);
    if (anew && !question->has_objects)
        guest_forget(&scheduler->sched, pod->object.key);
    visit_begin(&inquiry->visit, &scheduler->sched, pod);
    inquiry->nodes = arena_alloc(&inquiry->arena, question->node_count, sizeof *inquiry->nodes);
    for (size_t i = 0; i < question->node_count; i++)
        inquiry->nodes[i] = find_node(inquiry, &question->nodes[i]);
    return true;
}

/* The visit has ended. */
static void end(struct inquiry *inquiry)
{
    LIST_FOR_EACH (link, &inquiry->imaginary) {
        struct node *node = &CONTAINER_OF(link, struct imaginary_node, link)->node;
        node_clear_books(node);
        object_free((struct object *)node->spec);
    }
    arena_free(&inquiry->arena);
}

/* A kube-scheduler that sends whole nodes waits for a nudge too. It invents no node. */
static void end_visit_unserved(struct inquiry *inquiry)
{
    if (inquiry->imaginary.count)
        visit_end(&inquiry->visit);
    else
        visit_end_refused(&inquiry->visit);
}

static void pass(const struct inquiry *inquiry, size_t index, json_t *result)
{
    const struct node_question *question = &inquiry->question;
    (question->has_objects ? extender_pass_object : extender_pass_name)(result,
                                                                        &question->nodes[index]);
}

/* Returns whether the node fits, and else gives its reason in the result. */
static bool judge(struct inquiry *inquiry, size_t index, bool as_gpushare, json_t *result)
{
    const struct named_node *named = &inquiry->question.nodes[index];
    struct visit *visit = &inquiry->visit;
    struct buf reason = {0};
    struct miss miss;
    if (!visit->admitted)
        buf_printf(&reason, "%s%s",
                   visit->why_not.reason == WAIT_FOR_QUOTA ? "ResourceQuotaNotFit: " : "",
                   buf_text(&visit->why_not.message));
    else if (visit_fits(visit, inquiry->nodes[index], &miss))
        return true;
    else if (as_gpushare)
        extender_gpushare_reason(&miss, named->name, &reason);
    else
        extender_hami_reason(&miss, &reason);
    extender_fail(result, named, buf_text(&reason));
    buf_free(&reason);
    return false;
}

static bool needs_no_cards(const struct visit *visit)
{
    return visit->admitted && !visit->pod->shape->family;
}

/* Returns the node that it passes, or NULL. */
static struct node *pass_best(struct inquiry *inquiry, json_t *result)
{
    size_t count = inquiry->question.node_count;
    size_t best =
        inquiry->visit.admitted ? visit_choose(&inquiry->visit, inquiry->nodes, count) : count;
    if (best < count) {
        pass(inquiry, best, result);
        return inquiry->nodes[best];
    }
    for (size_t i = 0; i < count; i++)
        judge(inquiry, i, false, result);
    return NULL;
}

json_t *verb_filter(struct scheduler *scheduler, const struct value *request, struct err *err)
{
    struct inquiry inquiry;
    if (!begin(&inquiry, scheduler, request, true, err))
        return NULL;
    json_t *result = extender_filter_result(NULL);
    bool echoes = needs_no_cards(&inquiry.visit);
    struct node *chosen = echoes ? NULL : pass_best(&inquiry, result);
    for (size_t i = 0; echoes && i < inquiry.question.node_count; i++)
        pass(&inquiry, i, result);
    if (!echoes && !chosen)
        end_visit_unserved(&inquiry);
    else if (echoes || inquiry.question.has_objects)
        visit_end(&inquiry.visit);
    else
        visit_end_with_offer(&inquiry.visit, chosen, platform_now_ms(scheduler->platform));
    end(&inquiry);
    return result;
}

json_t *verb_gpushare_filter(struct scheduler *scheduler, const struct value *request,
                             struct err *err)
{
    struct inquiry inquiry;
    if (!begin(&inquiry, scheduler, request, true, err))
        return NULL;
    json_t *result = extender_gpushare_result();
    bool any_fits = false;
    for (size_t i = 0; i < inquiry.question.node_count; i++) {
        if (!needs_no_cards(&inquiry.visit) && !judge(&inquiry, i, true, result))
            continue;
        extender_pass_name(result, &inquiry.question.nodes[i]);
        extender_pass_object(result, &inquiry.question.nodes[i]);
        any_fits = true;
    }
    if (any_fits)
        visit_end(&inquiry.visit);
    else
        end_visit_unserved(&inquiry);
    end(&inquiry);
    return result;
}

/* A node that fits never scores as low as one that does not. */
json_t *verb_prioritize(struct scheduler *scheduler, const struct value *request, struct err *err)
{
    struct inquiry inquiry;
    if (!begin(&inquiry, scheduler, request, false, err))
        return NULL;
    struct visit *visit = &inquiry.visit;
    json_t *scores = json_array();
    for (size_t i = 0; i < inquiry.question.node_count; i++) {
        struct miss miss;
        int64_t score = 0;
        if (visit->admitted && visit->pod->shape->family &&
            visit_fits(visit, inquiry.nodes[i], &miss)) {
            int64_t packing = score_fullness(visit->pod->shape, inquiry.nodes[i]);
            score = 1 + (packing * (EXTENDER_SCORE_MAX - 1) + PACKING_WEIGHT - 1) / PACKING_WEIGHT;
        }
        json_array_append_new(scores, extender_score(inquiry.question.nodes[i].name, score));
    }
    visit_end(visit);
    end(&inquiry);
    return scores;
}

static void add_victims(struct victims_on_node *on_node, const struct room *more,
                        struct arena *arena)
{
    struct strings given = on_node->uids;
    size_t count = given.count + more->victim_count;
    on_node->uids = (struct strings){arena_alloc(arena, count, sizeof *given.items), count};
    for (size_t i = 0; i < count; i++)
        on_node->uids.items[i] =
            i < given.count ? given.items[i] : more->victims[i - given.count]->object.key;
    on_node->broken_budgets = add64(on_node->broken_budgets, more->cost.broken_budgets);
}

json_t *verb_preempt(struct scheduler *scheduler, const struct value *request, struct err *err)
{
    struct arena arena = {0};
    struct preempt_question question;
    if (!extender_read_preempt(request, &arena, &question, err)) {
        arena_free(&arena);
        return NULL;
    }
    struct visit visit;
    visit_begin(&visit, &scheduler->sched, decode_pod(scheduler, question.pod));
    json_t *kept = json_object();
    for (size_t i = 0; visit.admitted && i < question.node_count; i++) {
        struct victims_on_node *on_node = &question.nodes[i];
        struct node *node = map_get(&scheduler->sched.ledger.nodes_by_name, on_node->name);
        struct room more = {.cost = NO_COST};
        if (!needs_no_cards(&visit) && !visit_make_room(&visit, node, on_node->uids, &more))
            continue;
        add_victims(on_node, &more, &arena);
        json_object_set_new(kept, on_node->name, extender_victims(on_node));
    }
    visit_end(&visit);
    arena_free(&arena);
    return json_pack("{s:o}", EXTENDER_VICTIMS_KEY, kept);
}
