/* The soft rules that compare nodes with each other. score.h has those that judge one alone. */
#pragma once

#include "sched/census.h"

struct candidate {
    struct node *node;
    int64_t score;
};

struct candidates {
    struct candidate *items;
    size_t count;
};

/* False if preferences_apply() would change no score. */
bool preferences_matter(const struct shape *shape, struct term_list others_terms);

/* Adds to the scores for preferred node affinity, preferred pod affinity and soft spread. */
void preferences_apply(const struct attempt *attempt, struct term_list others_terms,
                       struct candidates candidates);
