/* Counts pods by topology domain, in time that grows with the nodes and not with the pods. */
#pragma once

#include "sched/attempt.h"

/* Which pods count. */
struct pod_filter {
    const struct pod_query **queries; /* They must match all of these, */
    size_t query_count;
    const char *term_key; /* and have this term, unless it is NULL. */
    bool skips_terminating, skips_tentative;
};

/* A domain is known by the slot of one of its nodes. */
struct census {
    struct pod_filter filter;
    const int32_t *domain_of; /* By slot; NO_ENTRY for a node that lacks the topology key. */
    const int32_t *included;  /* By slot, above 0 for the nodes whose pods count; NULL for all. */
    int32_t *counts;          /* By domain. */
    int64_t total;
};

struct pod_filter filter_of_query(const struct attempt *attempt, const struct pod_query *query);

struct census census_take(const struct attempt *attempt, struct pod_filter filter,
                          const char *topology_key, const int32_t *included);

/* Counts the nodes and pods that Kubernetes does for this spread constraint of the pod. */
struct census census_for_spread(const struct attempt *attempt, const struct spread *spread,
                                bool skips_tentative);

/* The count in the node's domain, or NO_ENTRY. */
static inline int32_t census_at(const struct census *census, const struct node *node)
{
    int32_t domain = census->domain_of[node->slot];
    return domain == NO_ENTRY ? NO_ENTRY : census->counts[domain];
}

/* Follows a pod that a trial has just lifted off its node, or put back. */
void census_follow(struct census *census, const struct ledger *ledger, const struct pod *pod);

/* Each term of a booked pod that the attempt's pod matches, once however many pods have it. */
struct term_list {
    const struct pod_term **items;
    size_t count;
};

struct term_list terms_about_pod(const struct attempt *attempt);
