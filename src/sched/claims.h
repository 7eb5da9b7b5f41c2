/* What each of a pod's claims needs from a node, worked out once for all nodes. */
#pragma once

#include "sched/attempt.h"
#include "sched/explanation.h"

struct claim_need {
    struct claim *claim;
    const struct volume *volume; /* If it is bound; then the rest is unset. */

    const struct storage_class *class;
    const char *chosen_node; /* Where it is being provisioned, or NULL. */
    struct volume **matches; /* The volumes that it could take, smallest first. */
    size_t match_count;
    bool matched; /* Its one match is set aside for it already. */
};

struct claim_needs {
    struct claim_need *items; /* Smallest first, so that each gets the tightest fit. */
    size_t count;
};

/* Fails if a claim could be used on no node. Then fills in the empty `why`, unless it is NULL. */
bool claims_examine(const struct attempt *attempt, struct claim_needs *needs,
                    struct explanation *why);

/* A ReadWriteOncePod claim that a pod, other than a lifted one, has. NULL if there is none. */
const struct claim *claims_find_taken(const struct attempt *attempt, struct claim_needs needs);
