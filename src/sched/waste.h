/*
 * The default policy. It prices what is left on a node by how much of its GPU is likely to stay
 * unused, and a pod goes where that price rises least. docs/packing.md explains each term.
 *
 * Take a node with 2 idle cards, one that has 53% free, and 20 cores, where pods mostly ask for
 * 47% or 81% of a card and for 12 cores a card. A 47% slice is cheap in the hole, which was
 * expected to end with 6% anyway. An 81% slice is dear anywhere. A pod with no card and 16 cores is
 * dear here, as it strands most of the 2.5 cards, and free on a node whose cards are all taken.
 */
#pragma once

#include "sched/card_rules.h"
#include "sched/extent.h"
#include "sched/prospect.h"

#define HOLES_MAX 8 /* Of more, the roomiest are weighed. */

/* What is free on a card that is in use. */
struct hole {
    int32_t memory_mib, cores;
    uint8_t percent, card;
};

/* A node's cards, summed up. */
struct leftovers {
    int64_t idle_cards;
    double usable; /* Free, less what is expected to stay so. */
    double doomed; /* What is expected to stay free in holes. */
};

struct remains {
    const struct prospect *prospect;
    struct leftovers cards;
    double price;
    int32_t cpu_milli, memory_mib;
    int32_t free_percent; /* Of a card, in all holes. */
    uint32_t hole_count;
    struct hole holes[HOLES_MAX];
    card_set idle;
};

/* `room` is the node's extent, and `prospect` that of its kind. */
void remains_of_node(struct remains *remains, const struct node *node, struct extent room,
                     const struct prospect *prospect);

/* Whether the pod leaves the choice of its node and cards to this policy. */
bool waste_decides(const struct shape *shape);

/*
 * How much the price would rise with the pod, whose extent is `need`; `*cards` is where it would
 * go. It applies no hard rule, so for a pod that does not fit both mean nothing.
 */
double waste_added(const struct remains *remains, const struct shape *shape, struct extent need,
                   card_set *cards);
