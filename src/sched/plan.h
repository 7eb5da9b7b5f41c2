/*
 * A transaction that seats pods one by one, and can be undone to any point.
 *
 * Each seated pod is really reserved in the ledger, so the next is judged by every rule as if that
 * one were bound. Its victims are only marked. Nothing is written until the plan is committed.
 */
#pragma once

#include "sched/rooms.h"
#include "sched/sched.h"

struct seat {
    struct waiter *waiter;
    struct cost cost;
    size_t first_victim, end_victim; /* Among what the tolls have taken. */
    bool reclaims;
    struct volume_plan volumes;
};

/* Must not move once it has begun. */
struct plan {
    struct sched *sched;
    struct arena arena;
    struct tolls tolls;
    struct rooms rooms;
    VEC(struct seat) seats;
    enum outcome outcome; /* Of the last pod that was tried. */

    /* The caller's to set. */
    bool is_for_many;
    bool may_reclaim;
    bool restores;       /* Each pod goes to the node that its status names, or nowhere. */
    bool keeps_to_nodes; /* A pod that can wait where it did looks for no cheaper node. */
};

void plan_begin(struct plan *plan, struct sched *sched, enum force force);
void plan_end(struct plan *plan); /* Undoes whatever was not committed. */

/* `within` says by slot which nodes may be used; NULL for all. A failure changes nothing. */
bool plan_seat(struct plan *plan, struct waiter *waiter, const bool *within);
void plan_undo(struct plan *plan, size_t seats_kept);

/* What all seats from this one on cost together. */
struct cost plan_cost(const struct plan *plan, size_t from);

/* Where it holds room, or did; or NULL. */
struct node *plan_favourite_node(const struct plan *plan, const struct waiter *waiter);

/* The priority below which the pod may evict by priority; INT64_MIN if it may not. */
int64_t plan_reach(const struct sched *sched, const struct pod *pod);
