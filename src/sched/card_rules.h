/* Which of a node's cards could serve one container, the pod's other containers aside. */
#pragma once

#include "sched/miss.h"

typedef uint64_t card_set; /* Bit i stands for the node's card i. */

static inline bool set_has(uint64_t set, size_t member)
{
    return set >> member & 1;
}

static inline uint64_t set_of(size_t member)
{
    return UINT64_C(1) << member;
}

static inline size_t set_first(uint64_t set)
{
    return (size_t)__builtin_ctzll(set);
}

static inline int64_t set_size(uint64_t set)
{
    return __builtin_popcountll(set);
}

/* Whether the request may share the card with no other container. */
bool card_wanted_alone(const struct shape *shape, const struct card_request *request,
                       const struct card *card);

bool card_filter_accepts_type(const struct card_filter *filter, const char *type);

/* Whether the pod accepts the card's type, and the request would fit it if it were idle. */
bool card_suits(const struct shape *shape, const struct card_request *request,
                const struct card *card);

/* Fails if there are fewer such cards than the request needs. */
bool card_candidates(const struct shape *shape, const struct card_request *request,
                     const struct node *node, card_set *candidates, struct miss *miss);

/* The partitioned cards that the pod accepts, free or not. Fails if there is none. */
bool card_candidates_partitioned(const struct shape *shape, const struct node *node,
                                 card_set *candidates, struct miss *miss);

/* Whether each of the cards has its mate among them. */
bool cards_are_pairs(const struct node_spec *spec, card_set cards);
