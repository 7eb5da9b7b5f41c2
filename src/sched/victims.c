#include "sched/victims.h"

#include "base/number.h"

#define CANDIDATES_MAX 512 /* Bounds the recursion. A kubelet runs 110 pods by default. */

struct candidate_victim {
    struct prey prey;
    bool protected, ends_job;
    int64_t crowd; /* How many containers share its busiest card. */
    int64_t card_mib, cpu_milli;
};

struct search {
    struct trial *trial;
    struct tolls *tolls;
    struct node *node;
    VEC(struct candidate_victim) candidates;
    size_t taken_before, victims_max;
    int64_t *steps_left;
    struct room *best;
};

static struct candidate_victim describe(const struct prey *prey, struct cost alone)
{
    const struct pod *pod = prey->pod;
    struct candidate_victim victim = {*prey, alone.broken_budgets > 0,
                                      .ends_job = alone.ended_jobs > 0};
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

/* Who is spared first: the protected, the important, those whose job would end with them, those
 * whose card would be costly to clear, the small, and the old. */
static int spared_first(const void *left, const void *right)
{
    const struct candidate_victim *a = left;
    const struct candidate_victim *b = right;
    const int orders[] = {
        b->protected - a->protected,
        compare64(b->prey.pod->priority, a->prey.pod->priority),
        b->ends_job - a->ends_job,
        compare64(b->crowd, a->crowd),
        compare64(a->card_mib, b->card_mib),
        compare64(a->cpu_milli, b->cpu_milli),
        compare64(a->prey.pod->created_ms, b->prey.pod->created_ms),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return pod_compare_names(a->prey.pod, b->prey.pod);
}

static bool fits(struct search *search)
{
    struct miss miss;
    --*search->steps_left;
    return trial_fits(search->trial, search->node, &miss);
}

static size_t victim_count(const struct search *search)
{
    return search->tolls->taken.count - search->taken_before;
}

static void record(struct search *search, struct cost cost)
{
    size_t count = victim_count(search);
    struct pod **victims = arena_alloc(&search->trial->arena, count, sizeof *victims);
    for (size_t i = 0; i < count; i++)
        victims[i] = search->tolls->taken.items[search->taken_before + i].prey.pod;
    *search->best = (struct room){search->node, cost, victims, count};
}

/* The candidates from `next` on are lifted, and the pod fits. Leaves things as it found them. */
static void decide_from(struct search *search, size_t next, struct cost cost)
{
    if (victim_count(search) > search->victims_max || cost_compare(cost, search->best->cost) >= 0)
        return;
    if (next == search->candidates.count) {
        record(search, cost);
        return;
    }
    const struct prey *prey = &search->candidates.items[next].prey;
    trial_lift(search->trial, prey->pod, false);
    bool can_be_spared = fits(search);
    if (can_be_spared)
        decide_from(search, next + 1, cost);
    trial_lift(search->trial, prey->pod, true);
    if ((can_be_spared && *search->steps_left <= 0) || !tolls_may_take(search->tolls, prey))
        return;

    size_t before = search->tolls->taken.count;
    decide_from(search, next + 1, tolls_take(search->tolls, prey, cost));
    tolls_give_back(search->tolls, before);
}

/* Returns the least that evicting any one of them could cost. */
static struct cost gather(struct search *search)
{
    struct tolls *tolls = search->tolls;
    struct cost least = ENDLESS_COST;
    LIST_FOR_EACH (link, &search->node->pods) {
        struct pod *pod = pod_on_node(link);
        if (pod->lifted || !tolls_may_touch(tolls, pod))
            continue;
        struct prey prey = tolls_prey(tolls, pod);
        if (!tolls_may_take(tolls, &prey))
            continue;
        struct cost alone = tolls_price(tolls, &prey, NO_COST);
        least = cost_compare(alone, least) < 0 ? alone : least;
        VEC_PUSH(&search->candidates, describe(&prey, alone));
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
        trial_lift(search->trial, search->candidates.items[i].prey.pod, true);
    if (!fits(search))
        return false;
    for (size_t size = 1; size < count - first; size *= 2) {
        search->victims_max = size;
        if (*search->steps_left > 0)
            decide_from(search, first, NO_COST);
    }
    search->victims_max = count - first;
    decide_from(search, first, NO_COST);
    return true;
}

bool victims_improve(struct trial *trial, struct tolls *tolls, struct node *node,
                     int64_t *steps_left, struct room *best)
{
    struct search search = {
        trial,       tolls, node, .taken_before = tolls->taken.count, .steps_left = steps_left,
        .best = best};
    bool has_a_way = cost_compare(gather(&search), best->cost) < 0 && search_node(&search);
    VEC_FREE(&search.candidates);
    return has_a_way;
}
