#include "sched/headroom.h"

#include "sched/ceilings.h"

struct choice {
    struct prey prey;
    struct cost cost;
    wide gain;
};

/* The cheapest; then the smallest that is enough, or else the largest; then the youngest. */
static bool is_better(const struct choice *a, const struct choice *b, wide needed)
{
    int order = cost_compare(a->cost, b->cost);
    if (order)
        return order < 0;
    if (a->gain != b->gain)
        return wide_min(a->gain, b->gain) >= needed ? a->gain < b->gain : a->gain > b->gain;
    const struct pod *pod = a->prey.pod;
    const struct pod *other = b->prey.pod;
    return pod->created_ms != other->created_ms ? pod->created_ms > other->created_ms
                                                : pod_compare_names(pod, other) > 0;
}

static void consider(struct tolls *tolls, struct pod *pod, const struct excess *excess,
                     struct choice *best)
{
    bool is_dearer = !best->cost.broken_budgets && pod->priority > best->cost.highest_priority;
    if (!pod->node || is_dearer || !tolls_may_touch(tolls, pod))
        return;
    struct choice choice = {.gain = usage_get(&pod->usage, excess->wanted.resource)};
    if (!choice.gain)
        return;
    choice.prey = tolls_prey(tolls, pod);
    if (!tolls_may_take(tolls, &choice.prey))
        return;
    choice.cost = tolls_price(tolls, &choice.prey, NO_COST);
    if (is_better(&choice, best, excess->used + excess->wanted.milli - excess->limit))
        *best = choice;
}

static bool take_one(struct tolls *tolls, const struct excess *excess, struct cost *cost)
{
    struct choice best = {.cost = ENDLESS_COST};
    MAP_FOR_EACH (entry, &tolls->ledger->gangs.by_key) {
        const struct gang *gang = entry->value;
        if (excess->queue && !queue_is_within(gang->queue, excess->queue))
            continue;
        LIST_FOR_EACH (link, &gang->members)
            consider(tolls, gang_member(link), excess, &best);
    }
    if (!best.prey.pod)
        return false;
    size_t before = tolls->taken.count;
    *cost = tolls_take(tolls, &best.prey, *cost);
    tolls_take_remnants(tolls, before);
    return true;
}

bool headroom_make(struct tolls *tolls, const struct usage *usage, struct cost *cost)
{
    const struct claimant *claimant = &tolls->claimant;
    struct excess excess;
    while (!ceilings_allow(&tolls->ledger->gangs, queue_of(claimant->pod), usage, COUNT_STAYING,
                           &excess)) {
        if ((!claimant->by_priority && !claimant->by_reclaim) || !take_one(tolls, &excess, cost))
            return false;
    }
    return true;
}
