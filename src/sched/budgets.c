#include "sched/budgets.h"

#include "base/number.h"

/* As in kube-scheduler, an empty selector covers no pod. */
static bool covers(const struct budget *budget, const struct pod *pod)
{
    return text_equal(budget->object.ns, pod->object.ns) && budget->labels &&
           budget->labels->count && pod->labels.count &&
           selector_matches(*budget->labels, pod->labels) &&
           !strings_contain(budget->disrupted, pod->object.name);
}

static int64_t *counter_of(struct budgets *budgets, const struct budget *budget)
{
    int64_t *left = map_get(&budgets->left_by_key, budget->object.key);
    if (!left) {
        left = arena_alloc(budgets->arena, 1, sizeof *left);
        *left = max64(0, budget->disruptions_allowed);
        map_put(&budgets->left_by_key, budget->object.key, left);
    }
    return left;
}

struct coverage budgets_covering(struct budgets *budgets, const struct pod *pod)
{
    VEC(int64_t *) counters = {0};
    LIST_FOR_EACH (link, ledger_group(budgets->ledger, KIND_BUDGET, pod->object.ns)) {
        if (covers(grouped_object(link), pod))
            VEC_PUSH(&counters, counter_of(budgets, grouped_object(link)));
    }
    struct coverage coverage = {counters.count ? ARENA_COPY(budgets->arena, &counters) : NULL,
                                counters.count};
    VEC_FREE(&counters);
    return coverage;
}

void budgets_free(struct budgets *budgets)
{
    map_free(&budgets->left_by_key);
}

bool coverage_is_spent(struct coverage coverage)
{
    for (size_t i = 0; i < coverage.count; i++) {
        if (*coverage.left[i] <= 0)
            return true;
    }
    return false;
}

void coverage_add(struct coverage coverage, int64_t disruptions)
{
    for (size_t i = 0; i < coverage.count; i++)
        *coverage.left[i] += disruptions;
}
