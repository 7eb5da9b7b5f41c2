/*
 * The simulation's transport and clocks. A request makes its way in separate steps (arrive, be
 * answered, stream a piece), each after a random time and each able to fail.
 */
#pragma once

#include "base/list.h"
#include "kube/platform.h"
#include "simulation/api_server.h"
#include "simulation/world.h"

/* Set the first group and zero the rest. */
struct network {
    struct world *world;
    struct api_server *server;
    int64_t latency_ms;        /* The most that a step takes if nothing fails. */
    int fault_permille;        /* Of steps. */
    const char *slow_resource; /* Its lists and watches trail all others. Or NULL. */

    int64_t down_until_ms;
    struct list calls;
    uint64_t fenced_epoch; /* That of the latest scheduler to pass its fence. */
};

/* One process's platform. */
struct host {
    struct platform platform;
    struct network *network;
    const char *name;
    enum author author;
    struct appointment turn; /* Its owner's. It is brought forward by every callback. */
    int64_t uptime_ms;       /* At time 0, so that no two hosts' clocks can be compared. */
    int64_t skew_ms;         /* Of its date. */
    int64_t paused_until_ms; /* It hears nothing, though its requests still arrive. */
    int64_t cut_off_until_ms;
    uint64_t epoch; /* Numbers its present term among those of all processes. */

    /* Since its owner last cleared them. The Lease counts for neither of the first two. */
    bool has_news, has_written;
    int clock_reads;
};

void host_connect(struct host *host, struct network *network);

/* Lets the watches of a resource know that it has changed. */
void network_notify(struct network *network, const char *resource);

/* Breaks every call, and refuses new ones until then. */
void network_go_down(struct network *network, int64_t until_ms);

/* A scheduler has passed its fence, which is the worst time for its forerunners' binds to land. */
void network_test_fence(struct network *network, uint64_t epoch);

/* Loses the writes that are still on their way although nobody waits for them. */
void network_drop_strays(struct network *network, enum author author);
