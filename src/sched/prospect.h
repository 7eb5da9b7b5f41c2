/*
 * What the pods to come are likely to make of the room on one kind of node, as tables that
 * waste.h reads. Amounts of GPU are in cards.
 */
#pragma once

#include "sched/lineup.h"

#define RATIO_STEPS 64

/* A shape that such nodes can run, and how much of their cards it would take if every shape spread
 * evenly over the nodes that suit it. Over all the nodes, the pressures on a card average 1. */
struct demand {
    const struct shape *shape;
    double pressure;
};

/* For an amount of CPU or memory for each free card, the part of those cards that it strands. */
struct shortage {
    double steps_per_unit;
    double stranded[RATIO_STEPS + 1];
};

struct prospect {
    struct node_kind kind;
    double pressure;                       /* Of all shapes together. */
    double final_waste[WHOLE_PERCENT + 1]; /* Of a card with that many percent free. */
    struct shortage cpu, memory;
    double rarity; /* The part of all cards whose nodes are smaller than these in some way. */
};

void prospect_make(struct prospect *prospect, const struct lineup *lineup,
                   const struct node_kind *kind, const struct demand *demands, size_t demand_count);

static inline double shortage_at(const struct shortage *shortage, double amount_per_card)
{
    double position = amount_per_card * shortage->steps_per_unit;
    if (position >= RATIO_STEPS)
        return 0;
    int step = (int)position;
    const double *stranded = &shortage->stranded[step];
    return stranded[0] + (stranded[1] - stranded[0]) * (position - step);
}
