/*
 * Room that is kept on a node for a pod that cannot be bound yet, because its victims are still
 * there, its claims are not bound, or the node is stalled.
 *
 * A hold is no more than a memory of the last plan. Whenever the cluster changes the pod is tried
 * again, on that node first, and the hold is renewed, moved or dropped. Its node is written to
 * the pod as nominatedNodeName, from which a new leader makes the hold again.
 */
#pragma once

#include "sched/sched.h"
#include "sched/tolls.h"

struct hold {
    struct arena arena; /* Owns the hold itself. */
    const char *node_name;
    struct grants grants;
    uint64_t shape_serial;
    enum wait_reason reason;
    const char *message;
    struct cost cost;
    bool volumes_promised;  /* The writes that they need have been sent. */
    struct strings victims; /* UIDs of those that the last plan added. */
};

/* Turns the pod's reservation into a hold, and dooms the victims, named by UID. Replaces any hold.
 */
void hold_take(struct sched *sched, struct waiter *waiter, enum wait_reason reason,
               struct cost cost, struct strings victims);

/* What a hold for this reason waits for, as a clause. */
const char *hold_end(enum wait_reason reason);

/* The node on which it waits for victims, or NULL. The waiter may be NULL too. */
const char *hold_awaited_node(const struct waiter *waiter);

/* Takes the pod out of the books, and spares the victims not yet sent for. The memory stays. */
void hold_loosen(struct sched *sched, struct waiter *waiter);

/* Books a new version of the pod as the last was, or drops the hold if that cannot be. */
void hold_carry_over(struct sched *sched, struct waiter *waiter);

/* Does nothing for a waiter with no hold. It leaves the books to the caller. */
void hold_forget(struct sched *sched, struct waiter *waiter);
