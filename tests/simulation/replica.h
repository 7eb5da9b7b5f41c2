/* One of allot's processes, whole but for its listeners, through all its deaths and restarts. */
#pragma once

#include "daemon/controller.h"
#include "daemon/scheduler.h"
#include "simulation/network.h"

/* Set the first group and zero the rest. Must not move once it has started. */
struct replica {
    struct network *network;
    const char *name;
    enum author role;
    struct replica *rival; /* With one, they elect a leader. */
    const struct sched_options *options;
    int recount_period;  /* In turns that bring news. */
    int mishap_permille; /* Of turns that write, after which it dies or stalls. */

    struct host host;
    char *identity; /* NULL while it is down. */
    union {
        struct scheduler scheduler;
        struct controller controller; /* Or operator. */
    };
    uint64_t term;
    int turns_unchecked, turns_without_rest;
};

void replica_start(struct replica *replica);
void replica_free(struct replica *replica);

/* It comes back by itself after each. They do nothing to one that is down. */
void replica_kill(struct replica *replica);
void replica_stop(struct replica *replica);
void replica_pause(struct replica *replica);

void replica_set_clock(struct replica *replica, int64_t skew_ms);
bool replica_leads(const struct replica *replica);
