#include "sched/preempt.h"

#include <inttypes.h>

#include "sched/node_fit.h"

/* Trials spent on finding fewer victims, after every node has had its one quick pass. */
#define REFINING_STEPS 20000

/* Returns whether it lifted any. */
static bool lift_within_reach(const struct node *node, int64_t priority, int64_t reach)
{
    bool any_lifted = false;
    LIST_FOR_EACH (link, &node->pods) {
        struct pod *other = pod_on_node(link);
        bool lifted = other->priority < reach || reach == INT64_MAX ||
                      (other->tentative && other->priority < priority);
        node_set_lifted(other, lifted);
        any_lifted |= lifted;
    }
    return any_lifted;
}

static void put_all_back(const struct node *node)
{
    LIST_FOR_EACH (link, &node->pods)
        node_set_lifted(pod_on_node(link), false);
}

bool preempt_could_help(const struct pod *pod, int64_t reach, const struct node *node,
                        struct effort *effort)
{
    if (!lift_within_reach(node, pod->priority, reach))
        return false;
    bool fits = node_could_fit(pod->shape, node, effort);
    put_all_back(node);
    return fits;
}

struct extent preempt_most_room(int64_t priority, int64_t reach, const struct node *node)
{
    lift_within_reach(node, priority, reach);
    struct extent room = extent_of_node(node);
    put_all_back(node);
    return room;
}

struct reaching {
    const struct attempt *attempt;
    int64_t reach;
};

static int32_t could_help(const void *context, const struct node *node)
{
    const struct reaching *reaching = context;
    return preempt_could_help(reaching->attempt->pod, reaching->reach, node,
                              reaching->attempt->effort);
}

const int32_t *preempt_table(const struct attempt *attempt, int64_t reach)
{
    const struct reaching reaching = {attempt, reach};
    const char *key = arena_printf(attempt->arena, "room %" PRIu64 " %" PRId64 " %" PRId64,
                                   attempt->pod->shape->serial, attempt->pod->priority, reach);
    return tables_get(attempt->tables, attempt->ledger,
                      (struct table_spec){key, could_help, .context = &reaching});
}

/* Lifts the pods that cost nothing: those that only hold room, then those that leave. Returns
 * whether it lifted any. */
static bool lift_free_pods(const struct preemption *preemption, const struct node *node,
                           bool leaving_too)
{
    bool any = false;
    LIST_FOR_EACH (link, &node->pods) {
        struct pod *other = pod_on_node(link);
        if (other->lifted ||
            !(other->tentative ? tolls_displace(preemption->tolls, other)
                               : leaving_too && tolls_await(preemption->tolls, other)))
            continue;
        trial_lift(preemption->trial, other, true);
        any = true;
    }
    return any;
}

static bool fits_for_free(const struct preemption *preemption, struct node *node, bool waits,
                          struct room *best)
{
    struct miss miss;
    if ((!lift_free_pods(preemption, node, waits) && waits) ||
        !trial_fits(preemption->trial, node, &miss))
        return false;
    struct cost cost = NO_COST;
    cost.waits = waits;
    if (cost_compare(cost, best->cost) < 0)
        *best = (struct room){node, .cost = cost};
    return true;
}

/* Returns whether more steps might find a cheaper way on this node. */
static bool improve_on(const struct preemption *preemption, struct node *node, int64_t *steps_left,
                       struct room *best)
{
    bool worth_more = !fits_for_free(preemption, node, false, best) &&
                      !fits_for_free(preemption, node, true, best) &&
                      victims_improve(preemption->trial, preemption->tolls, node, steps_left, best);
    trial_put_all_back(preemption->trial, node);
    return worth_more;
}

struct cost preempt_estimate(const struct preemption *preemption, struct node *node)
{
    struct room room = {.cost = ENDLESS_COST};
    int64_t no_steps = 0;
    improve_on(preemption, node, &no_steps, &room);
    return room.cost;
}

/* Leaves the trial's placement at the chosen way. */
static bool confirm(const struct preemption *preemption, const struct room *room)
{
    struct miss miss;
    lift_free_pods(preemption, room->node, room->cost.waits);
    for (size_t i = 0; i < room->victim_count; i++)
        trial_lift(preemption->trial, room->victims[i], true);
    preemption->trial->effort = FULL_EFFORT;
    bool fits = trial_fits(preemption->trial, room->node, &miss);
    trial_put_all_back(preemption->trial, room->node);
    return fits;
}

/* Among equal costs the earliest node wins. */
static bool search(const struct preemption *preemption, struct node **nodes, size_t count,
                   int64_t steps_left, struct room *room)
{
    *room = (struct room){.cost = ENDLESS_COST};
    size_t promising = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t no_steps = 0;
        if (improve_on(preemption, nodes[i], &no_steps, room))
            nodes[promising++] = nodes[i];
    }
    for (size_t i = 0; i < promising && steps_left > 0; i++)
        improve_on(preemption, nodes[i], &steps_left, room);
    return room->node && confirm(preemption, room);
}

bool preempt_on(const struct preemption *preemption, struct node *node, int64_t steps,
                struct room *room)
{
    return search(preemption, &node, 1, steps, room);
}

enum outcome preempt_anywhere(const struct preemption *preemption, struct room *room)
{
    const struct attempt *attempt = &preemption->trial->attempt;
    const struct claimant *claimant = &preemption->tolls->claimant;
    const struct ledger *ledger = attempt->ledger;
    if (!claimant->by_reclaim && attempt->pod->priority <= ledger->lowest_priority)
        return OUTCOME_NO_NODE;
    int64_t reach = claimant->by_priority ? attempt->pod->priority : INT64_MIN;
    const int32_t *helps = preempt_table(attempt, claimant->by_reclaim ? INT64_MAX : reach);
    struct node **nodes = arena_alloc(attempt->arena, ledger->nodes.count, sizeof *nodes);
    size_t count = 0;
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        if (helps[slot] > 0)
            nodes[count++] = ledger->nodes.items[slot];
    }
    if (!count)
        return OUTCOME_NO_NODE;
    sort(nodes, count, sizeof *nodes, node_compare_names);
    return search(preemption, nodes, count, REFINING_STEPS, room) ? OUTCOME_FITS : OUTCOME_REFUSED;
}
