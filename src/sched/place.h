/* Finds the best node and cards for one pod. It changes nothing in the ledger. */
#pragma once

#include "model/ledger.h"
#include "sched/ranking.h"

enum outcome {
    OUTCOME_PLACED,
    OUTCOME_NO_NODE, /* No node fits its shape, so only a change to a node can help. */
    OUTCOME_REFUSED, /* Something else stands in its way. */
};

struct placement {
    struct node *node;
    struct card_choice choice;
};

struct candidate {
    struct node *node;
    int64_t score;
};

/* Caches and working memory. All zero is ready for use. */
struct placer {
    struct rankings rankings;
    VEC(struct candidate) candidates;
};

enum outcome place(struct placer *placer, const struct ledger *ledger, const struct pod *pod,
                   struct placement *placement);

void placer_free(struct placer *placer);
