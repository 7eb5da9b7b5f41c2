/* Whether a node can have a pod's volumes, and what must be written for that. */
#pragma once

#include "sched/claims.h"

/* Gives the claim this volume or, with none, has one provisioned on the pod's node. */
struct volume_step {
    struct claim *claim;
    struct volume *volume;
};

struct volume_plan {
    struct volume_step *steps; /* The caller's; with room for one a claim. */
    size_t step_count;
    bool ready; /* Every claim is bound. */
};

bool volume_rules_allow(const struct attempt *attempt, struct claim_needs needs,
                        const struct node *node, struct volume_plan *plan, struct miss *miss);
