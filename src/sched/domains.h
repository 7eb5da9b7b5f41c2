/* The sets of nodes that are near each other: HyperNodes, and the nodes that share a label's value.
 */
#pragma once

#include "model/ledger.h"

struct domain {
    const char *name;
    int64_t tier;
    const char *tier_name; /* Or NULL. */
    size_t *slots;         /* Of its nodes. */
    size_t slot_count;
};

struct domain_list {
    const struct domain **items;
    size_t count;
};

/* A cache. All zero is empty. */
struct domains {
    struct arena arena;
    uint64_t as_of;
    bool is_built;
    VEC(struct domain *) tiered;
    /* The first HyperNode by name that is empty for want of time; or NULL. */
    const char *too_costly;
};

/*
 * Those that are near enough, in the arena. `tier_labels` are node labels that stand for tiers 1, 2
 * and so on. A tier name that is no tier's is taken for a label as well.
 */
struct domain_list domains_within(struct domains *domains, const struct ledger *ledger,
                                  struct strings tier_labels, const struct closeness *closeness,
                                  struct arena *arena);
void domains_free(struct domains *domains);
