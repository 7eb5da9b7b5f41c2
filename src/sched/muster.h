/* Chooses which of a gang's waiting pods to seat, so that one of its minimums is met. */
#pragma once

#include "model/roster.h"
#include "sched/plan.h"

enum goal {
    GOAL_GANG,
    GOAL_PART, /* One more part of a gang that is whole. */
    GOAL_POD,  /* One more pod. */
};

struct recruit {
    struct waiter *waiter;
    struct post post;
};

/* Must not move once it has begun. */
struct muster {
    struct gang *gang;
    enum goal goal;
    struct roster roster; /* Of those that are placed or seated. */
    struct recruit *recruits;
    size_t count;
    bool has_started; /* Some pod of it ran before. */
    struct plan *plan;

    /* If `explains` is set, why the try that came furthest failed. */
    bool explains;
    size_t furthest;
    struct explanation why;
};

/* Takes the pods of a gang's line: all if they go together, else the first. */
void muster_begin(struct muster *muster, const struct line *line);
void muster_end(struct muster *muster);

/* Whether there are enough pods to meet the goal. If not, fills in `why`. */
bool muster_has_enough(struct muster *muster, struct explanation *why);

/* Takes an empty plan, and leaves it so if it fails. Undo it only through muster_undo(). */
bool muster_seat(struct muster *muster, struct plan *plan);
void muster_undo(struct muster *muster);

/* How many more pods the goal needs at the least. */
int64_t muster_missing(const struct muster *muster);

/* A shape of which the nodes could not hold as many pods as the goal needs, even if they were all
 * empty; or NULL. */
const struct shape *muster_find_misfit(const struct muster *muster, const struct ledger *ledger);
