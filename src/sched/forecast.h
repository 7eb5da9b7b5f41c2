/*
 * The pods to come are expected to be like those that exist, running or waiting. A forecast is made
 * from the ledger alone, so nothing is stored.
 *
 * A new forecast voids every cached score. It is made only when the hardware has changed, a node
 * has joined or left a pool, or the mix of pods has drifted far from the one that it was made from.
 * So a successor's may be fresher than the one that its predecessor was using.
 */
#pragma once

#include "sched/pools.h"
#include "sched/prospect.h"

struct sample {
    struct shape *shape; /* Held. */
    size_t pods;
};

/* All zero is that of an empty ledger. Free it before the ledger. */
struct forecast {
    uint64_t edition;
    struct lineup lineup;
    struct pools pools;
    struct prospect *prospects; /* One for each of the lineup's kinds. */
    VEC(struct sample) samples; /* Of the shapes that some node suits, those that want most. */
    size_t card_pods;           /* Of any shape. */
    uint64_t review_at;         /* On the ledger's count of turnover. */
    uint64_t as_of;             /* The ledger's clock. */
};

/* Cheap when nothing is due. It reads no node's books, so pods may be lifted meanwhile. */
void forecast_update(struct forecast *forecast, const struct ledger *ledger);
void forecast_free(struct forecast *forecast);

/* NULL if the node is of no kind, or not in the ledger. */
const struct prospect *forecast_for(const struct forecast *forecast, const struct node *node);
