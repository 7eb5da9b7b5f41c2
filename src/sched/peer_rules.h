/* The hard rules about other pods: affinity, anti-affinity both ways, and spread. */
#pragma once

#include "sched/census.h"

struct peer_rule {
    enum cause cause; /* Which kind of rule it is. */
    const char *topology_key;
    struct census census;

    /* Of a spread. */
    int64_t skew_allowed; /* Less the pod itself, if it counts. */
    int64_t least;        /* In any domain. */
};

struct peer_rules {
    struct peer_rule *items;
    size_t count;
    struct term_list others_terms; /* Those of booked pods that are about this one. */
    bool attracts_itself;
};

struct peer_rules peer_rules_make(const struct attempt *attempt);

/* Whether its affinity needs a pod that exists nowhere. */
bool peer_rules_lack_a_peer(const struct peer_rules *rules);

bool peer_rules_allow(const struct peer_rules *rules, const struct node *node, struct miss *miss);

/* Follows a pod that a trial has just lifted, or put back. All lifted pods are of one node. */
void peer_rules_follow(struct peer_rules *rules, const struct ledger *ledger,
                       const struct pod *pod);
