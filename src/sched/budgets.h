/* How many more disruptions each PodDisruptionBudget allows, during one plan. */
#pragma once

#include "model/ledger.h"

/* Set the first two fields and zero the rest. */
struct budgets {
    const struct ledger *ledger;
    struct arena *arena;
    struct map left_by_key;
};

/* The counters of the budgets that cover one pod. */
struct coverage {
    int64_t **left;
    size_t count;
};

struct coverage budgets_covering(struct budgets *budgets, const struct pod *pod);
void budgets_free(struct budgets *budgets);

/* Whether evicting the pod now would break a budget. */
bool coverage_is_spent(struct coverage coverage);
void coverage_add(struct coverage coverage, int64_t disruptions);
