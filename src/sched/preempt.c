#include "sched/preempt.h"

#include <inttypes.h>

#include "sched/node_fit.h"

/* Trials spent on finding fewer victims, after every node has had its one quick pass. */
#define REFINING_STEPS 20000

static bool gives_way(const struct pod *other, const struct pod *pod, bool may_evict)
{
    return other->priority < pod->priority && (other->tentative || may_evict);
}

bool preempt_could_help(const struct pod *pod, bool may_evict, const struct node *node,
                        struct effort *effort)
{
    bool any_lifted = false;
    LIST_FOR_EACH (link, &node->pods) {
        bool lifted = gives_way(pod_on_node(link), pod, may_evict);
        node_set_lifted(pod_on_node(link), lifted);
        any_lifted |= lifted;
    }
    if (!any_lifted)
        return false;
    bool fits = node_could_fit(pod->shape, node, effort);
    LIST_FOR_EACH (link, &node->pods)
        node_set_lifted(pod_on_node(link), false);
    return fits;
}

static int32_t could_help(const void *context, const struct node *node)
{
    const struct preemption *preemption = context;
    const struct attempt *attempt = &preemption->trial->attempt;
    return preempt_could_help(attempt->pod, preemption->may_evict, node, attempt->effort);
}

/* Lifts the lesser pods that cost nothing: those that only hold room, then those that leave. */
static void lift_free_pods(const struct preemption *preemption, const struct node *node,
                           bool leaving_too)
{
    struct trial *trial = preemption->trial;
    LIST_FOR_EACH (link, &node->pods) {
        struct pod *other = pod_on_node(link);
        bool leaves = leaving_too && evictions_is_leaving(preemption->evictions, other,
                                                          trial->attempt.pod->priority);
        if (gives_way(other, trial->attempt.pod, preemption->may_evict) &&
            (other->tentative || leaves))
            trial_lift(trial, other, true);
    }
}

static bool fits_for_free(const struct preemption *preemption, struct node *node, bool waits,
                          struct room *best)
{
    struct miss miss;
    lift_free_pods(preemption, node, waits);
    if (!trial_fits(preemption->trial, node, &miss))
        return false;
    struct cost cost = NO_COST;
    cost.waits = waits;
    if (cost_compare(cost, best->cost) < 0)
        *best = (struct room){node, .cost = cost};
    return true;
}

/* Returns whether more steps might find a cheaper way on this node. */
static bool improve_on(const struct preemption *preemption, struct budgets *budgets,
                       struct node *node, int64_t *steps_left, struct room *best)
{
    bool worth_more = !fits_for_free(preemption, node, false, best) && preemption->may_evict &&
                      !fits_for_free(preemption, node, true, best) &&
                      victims_improve(preemption->trial, budgets, node, steps_left, best);
    trial_put_all_back(preemption->trial, node);
    return worth_more;
}

/* Leaves the trial's placement at the chosen way. */
static bool confirm(const struct preemption *preemption, const struct room *room)
{
    struct miss miss;
    lift_free_pods(preemption, room->node, room->cost.waits);
    for (int64_t i = 0; i < room->cost.victims; i++)
        trial_lift(preemption->trial, room->victims[i], true);
    preemption->trial->effort = FULL_EFFORT;
    bool fits = trial_fits(preemption->trial, room->node, &miss);
    trial_put_all_back(preemption->trial, room->node);
    return fits;
}

/* Among equal costs the earliest node wins. */
static bool search(const struct preemption *preemption, struct node **nodes, size_t count,
                   struct room *room)
{
    struct budgets budgets = {&preemption->trial->attempt, .evictions = preemption->evictions};
    *room = (struct room){.cost = ENDLESS_COST};
    size_t promising = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t no_steps = 0;
        if (improve_on(preemption, &budgets, nodes[i], &no_steps, room))
            nodes[promising++] = nodes[i];
    }
    int64_t steps_left = REFINING_STEPS;
    for (size_t i = 0; i < promising && steps_left > 0; i++)
        improve_on(preemption, &budgets, nodes[i], &steps_left, room);
    budgets_free(&budgets);
    return room->node && confirm(preemption, room);
}

bool preempt_on(const struct preemption *preemption, struct node *node, struct room *room)
{
    return search(preemption, &node, 1, room);
}

enum outcome preempt_anywhere(const struct preemption *preemption, struct room *room)
{
    const struct attempt *attempt = &preemption->trial->attempt;
    const struct ledger *ledger = attempt->ledger;
    if (attempt->pod->priority <= ledger->lowest_priority)
        return OUTCOME_NO_NODE;
    const char *key =
        arena_printf(attempt->arena, "room %" PRIu64 " %" PRId64 " %d", attempt->pod->shape->serial,
                     attempt->pod->priority, preemption->may_evict);
    const int32_t *helps = tables_get(attempt->tables, ledger,
                                      (struct table_spec){key, could_help, .context = preemption});
    struct node **nodes = arena_alloc(attempt->arena, ledger->nodes.count, sizeof *nodes);
    size_t count = 0;
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        if (helps[slot] > 0)
            nodes[count++] = ledger->nodes.items[slot];
    }
    if (!count)
        return OUTCOME_NO_NODE;
    sort(nodes, count, sizeof *nodes, node_compare_names);
    return search(preemption, nodes, count, room) ? OUTCOME_FITS : OUTCOME_REFUSED;
}
