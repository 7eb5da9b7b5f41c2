/*
 * Guests are the pods whose nodes kube-scheduler chooses. It applies every rule but those about
 * devices, and asks us about those. Guests share the ledger and the choice of cards with our own
 * pods, and never stand in the backlog.
 */
#pragma once

#include "sched/sched.h"
#include "sched/victims.h"

/* One question about one guest. Must not move once it has begun. */
struct visit {
    struct sched *sched;
    struct pod *pod;      /* Owned. A copy that is in no ledger. */
    struct pod *stand_in; /* Of its own offer, which is not held against it; or NULL. */
    struct trial trial;
    bool admitted;
    struct explanation why_not; /* Why no node could do, unless it is admitted. */
};

/* Takes over the pod. */
void visit_begin(struct visit *visit, struct sched *sched, struct pod *pod);
void visit_end(struct visit *visit);

/* The rest are for a visit that is admitted. A node may be NULL, or one that is in no ledger. */
bool visit_fits(struct visit *visit, struct node *node, struct miss *miss);

/* The index of the best node that fits, or `count`. */
size_t visit_choose(struct visit *visit, struct node *const *nodes, size_t count);

/* Whether the pod fits without these pods, named by UID, and the further victims in `more`. */
bool visit_make_room(struct visit *visit, struct node *node, struct strings victims,
                     struct room *more);

/* Ends the visit of a pod that has no offer. Keeps room on the node that visit_choose() gave. */
void visit_end_with_offer(struct visit *visit, struct node *chosen, int64_t now_ms);

/* Ends a visit, and remembers that no node would do. */
void visit_end_refused(struct visit *visit);

/* Drops what is remembered of a guest: its offer, or that it got none. */
void guest_forget(struct sched *sched, const char *uid);

/* Checks the fit again and reserves, for a pod that is not booked. Else fills in `why`. */
bool guest_reserve(struct sched *sched, struct pod *pod, const char *node_name,
                   struct explanation *why);
