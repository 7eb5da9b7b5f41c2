#include "sched/victims.h"

#include "base/number.h"

#define CANDIDATES_MAX 512 /* Bounds the recursion. A kubelet runs 110 pods by default. */

struct candidate_victim {
    struct pod *pod;
    struct coverage coverage;
    bool protected;
    int64_t crowd; /* How many containers share its busiest card. */
    int64_t card_mib, cpu_milli;
};

struct search {
    struct trial *trial;
    struct node *node;
    VEC(struct candidate_victim) candidates;
    int64_t victims_max;
    int64_t *steps_left;
    struct room *best;
};

int cost_compare(struct cost a, struct cost b)
{
    const int orders[] = {
        compare64(a.broken_budgets, b.broken_budgets),
        compare64(a.highest_priority, b.highest_priority),
        compare64(a.victims, b.victims),
        compare64(a.priority_sum, b.priority_sum),
        a.waits - b.waits,
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(orders) && !orders[i])
        i++;
    return orders[i];
}

static struct cost cost_with(struct cost cost, const struct candidate_victim *victim)
{
    int64_t priority = victim->pod->priority;
    return (struct cost){cost.broken_budgets + coverage_is_spent(victim->coverage),
                         max64(cost.highest_priority, priority), cost.victims + 1,
                         add64(cost.priority_sum, priority), .waits = true};
}

static struct candidate_victim describe(struct budgets *budgets, struct pod *pod)
{
    struct candidate_victim victim = {pod, .coverage = budgets_covering(budgets, pod)};
    victim.protected = coverage_is_spent(victim.coverage);
    victim.cpu_milli = resources_get(pod->shape->requests, RESOURCE_CPU);
    victim.card_mib = pod->holding.charge_count ? 0 : pod->shape->card_count;
    for (size_t i = 0; i < pod->holding.charge_count; i++) {
        size_t card =
            node_find_card(pod->node->spec, pod->shape->family, pod->holding.charges[i].card_id);
        if (card < pod->node->spec->card_count)
            victim.crowd = max64(victim.crowd, node_card_used(pod->node, card).slots);
        victim.card_mib += pod->holding.charges[i].share.memory_mib;
    }
    return victim;
}

/* Who is spared first: the protected, the important, those whose card would be costly to clear,
 * the small, and the old. */
static int spared_first(const void *left, const void *right)
{
    const struct candidate_victim *a = left;
    const struct candidate_victim *b = right;
    const int orders[] = {
        b->protected - a->protected,           compare64(b->pod->priority, a->pod->priority),
        compare64(b->crowd, a->crowd),         compare64(a->card_mib, b->card_mib),
        compare64(a->cpu_milli, b->cpu_milli), compare64(a->pod->created_ms, b->pod->created_ms),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return pod_compare_names(a->pod, b->pod);
}

static bool fits(struct search *search)
{
    struct miss miss;
    --*search->steps_left;
    return trial_fits(search->trial, search->node, &miss);
}

static void record(struct search *search, struct cost cost)
{
    struct pod **victims =
        arena_alloc(&search->trial->arena, (size_t)cost.victims, sizeof *victims);
    *search->best = (struct room){search->node, cost, victims};
    for (size_t i = 0; i < search->candidates.count; i++) {
        if (search->candidates.items[i].pod->lifted)
            *victims++ = search->candidates.items[i].pod;
    }
}

/* The candidates from `next` on are lifted, and the pod fits. Leaves things as it found them. */
static void decide_from(struct search *search, size_t next, struct cost cost)
{
    if (cost.victims > search->victims_max || cost_compare(cost, search->best->cost) >= 0)
        return;
    if (next == search->candidates.count) {
        record(search, cost);
        return;
    }
    const struct candidate_victim *victim = &search->candidates.items[next];
    trial_lift(search->trial, victim->pod, false);
    bool can_be_spared = fits(search);
    if (can_be_spared)
        decide_from(search, next + 1, cost);
    trial_lift(search->trial, victim->pod, true);
    if (can_be_spared && *search->steps_left <= 0)
        return;

    struct cost more = cost_with(cost, victim);
    coverage_add(victim->coverage, -1);
    decide_from(search, next + 1, more);
    coverage_add(victim->coverage, 1);
}

/* Returns the least that evicting any one of them could cost. */
static struct cost gather(struct search *search, struct budgets *budgets)
{
    struct cost least = ENDLESS_COST;
    LIST_FOR_EACH (link, &search->node->pods) {
        struct pod *pod = pod_on_node(link);
        if (pod->lifted || pod->priority >= search->trial->attempt.pod->priority ||
            evictions_is_reprieved(budgets->evictions, pod))
            continue;
        struct candidate_victim victim = describe(budgets, pod);
        struct cost alone = cost_with(NO_COST, &victim);
        least = cost_compare(alone, least) < 0 ? alone : least;
        VEC_PUSH(&search->candidates, victim);
    }
    return least;
}

/* Small sets are tried first, as the steps may run out before all sets have been. */
static bool search_node(struct search *search)
{
    VEC_SORT(&search->candidates, spared_first);
    size_t count = search->candidates.count;
    size_t first = count > CANDIDATES_MAX ? count - CANDIDATES_MAX : 0;
    for (size_t i = first; i < count; i++)
        trial_lift(search->trial, search->candidates.items[i].pod, true);
    if (!fits(search))
        return false;
    int64_t most = (int64_t)(count - first);
    for (int64_t size = 1; size < most; size *= 2) {
        search->victims_max = size;
        if (*search->steps_left > 0)
            decide_from(search, first, NO_COST);
    }
    search->victims_max = most;
    decide_from(search, first, NO_COST);
    return true;
}

bool victims_improve(struct trial *trial, struct budgets *budgets, struct node *node,
                     int64_t *steps_left, struct room *best)
{
    struct search search = {trial, node, .steps_left = steps_left, .best = best};
    bool has_a_way = cost_compare(gather(&search, budgets), best->cost) < 0 && search_node(&search);
    VEC_FREE(&search.candidates);
    return has_a_way;
}
