/*
 * All the hard rules for one pod, ready to judge any node. Pods can be lifted off a node to ask
 * what would fit without them, and that is undone before the trial ends.
 */
#pragma once

#include "sched/peer_rules.h"
#include "sched/volume_rules.h"

struct placement {
    struct node *node;
    struct card_choice choice;
    struct volume_plan volumes;
};

/* Must not move once it has begun. */
struct trial {
    struct attempt attempt;
    struct arena arena;
    struct effort effort;
    struct share quota;
    bool devices_only;
    bool heeds_ceilings; /* Of its queue, as things stand. On at the start. */
    const bool *within;  /* By slot, the nodes that it may use; NULL for all. */
    struct claim_needs claims;
    struct peer_rules peers;
    struct placement placement; /* From the last node that fitted, if no other was judged since. */
};

/* Fails if no node could do, and then fills in the empty `why` unless it is NULL. End it anyway. */
bool trial_begin(struct trial *trial, const struct ledger *ledger, struct tables *tables,
                 const struct pod *pod, struct explanation *why);

/* The same for a pod whose other rules kube-scheduler has applied. */
bool trial_begin_devices(struct trial *trial, const struct ledger *ledger, struct tables *tables,
                         const struct pod *pod, struct explanation *why);
void trial_end(struct trial *trial);

/* The node must exist. */
bool trial_fits(struct trial *trial, struct node *node, struct miss *miss);

/* Likewise, if all other pods had ended. The namespace's quota counts as it stands. */
bool trial_fits_emptied(struct trial *trial, struct node *node);

/* The cards of its placement. They last until the trial ends. */
struct grants trial_grants(struct trial *trial);

/* What its placement takes of its queue. */
struct usage trial_usage(struct trial *trial);

static inline bool trial_may_use(const struct trial *trial, size_t slot)
{
    return !trial->within || trial->within[slot];
}

/* False if its queue has no room for it on any node. */
bool trial_may_pass_ceilings(const struct trial *trial, struct explanation *why);

/* Likewise, if all other pods had ended. */
bool trial_may_ever_pass_ceilings(const struct trial *trial);

void trial_lift(struct trial *trial, struct pod *pod, bool lifted);
void trial_put_all_back(struct trial *trial, const struct node *node);
