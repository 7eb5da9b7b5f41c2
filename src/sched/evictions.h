/* The pods that have been chosen to make room, until the watch shows them leaving. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "model/node.h"

struct eviction {
    char *victim, *beneficiary; /* UIDs. A gang that is released has no beneficiary. */
    char *node_name;            /* Where that is to go. */
    int64_t priority;           /* The beneficiary's. */
    bool reclaims;              /* Its ground is the queues' shares. Known once it is sent. */
    bool sent;                  /* Until then the choice can still be taken back. */
};

/* A pod that the API server would not let us evict. */
struct reprieve {
    char *uid;
    int64_t until_ms;
};

/* All zero is empty. */
struct evictions {
    struct map by_victim;
    VEC(struct reprieve) reprieves;
};

struct eviction *evictions_find(const struct evictions *evictions, const char *victim);

/* Takes the victim over from a lesser beneficiary, if it has one. */
void evictions_add(struct evictions *evictions, const char *victim, const struct pod *beneficiary);
void evictions_add_release(struct evictions *evictions, const char *victim); /* As sent. */
void evictions_remove(struct evictions *evictions, const char *victim);      /* If there is one. */
void evictions_free(struct evictions *evictions);

void evictions_reprieve(struct evictions *evictions, const char *uid, int64_t until_ms);
bool evictions_is_reprieved(const struct evictions *evictions, const struct pod *pod);
bool evictions_end_reprieves(struct evictions *evictions, int64_t now_ms); /* Whether any ended. */
int64_t evictions_deadline(const struct evictions *evictions);

/*
 * Whether a pod of this priority may count on `pod` being gone with no further eviction. It may not
 * count on a lesser pod's choice that can be taken back: each would keep upsetting the other's
 * plan.
 */
bool evictions_is_leaving(const struct evictions *evictions, const struct pod *pod,
                          int64_t priority);
