/*
 * The pods to come are expected to be like those that exist, running or waiting. So a forecast is a
 * function of the ledger: nothing is stored, and a successor makes the same one from the same pods.
 *
 * A new forecast voids every cached score. It is made only when the hardware has changed, or when
 * the mix of pods has drifted far from the one that it was made from.
 */
#pragma once

#include "sched/prospect.h"

struct sample {
    struct shape *shape; /* Held. */
    size_t pods;
};

/* All zero is that of an empty ledger. Free it before the ledger. */
struct forecast {
    uint64_t edition;
    struct lineup lineup;
    struct prospect *prospects; /* One for each of the lineup's kinds. */
    VEC(struct sample) samples; /* The shapes that ask for most cards in all. */
    size_t card_pods;           /* Of any shape. */
    uint64_t review_at;         /* On the ledger's count of turnover. */
};

/* Cheap when nothing is due. It reads no node's books, so pods may be lifted meanwhile. */
void forecast_update(struct forecast *forecast, const struct ledger *ledger);
void forecast_free(struct forecast *forecast);

/* NULL if the node is of no kind, or not in the ledger. */
const struct prospect *forecast_for(const struct forecast *forecast, const struct node *node);
