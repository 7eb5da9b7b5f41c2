/*
 * The simulation's transport and clock. A request makes its way in separate steps (arrive, be
 * answered, stream a piece), each taken at a random moment and each able to fail.
 */
#pragma once

#include "kube/platform.h"
#include "support/store.h"

struct network {
    struct store *store;
    struct rng *rng;
    int64_t now_ms;
    int64_t fault_percent; /* Of steps. */
    VEC(struct http_call *) calls;
    uint64_t fenced_epoch; /* That of the latest leader to pass its fence. */
    bool late_bind;        /* A bind of an earlier epoch has landed since. */
};

/* One process's platform. */
struct host {
    struct platform platform;
    struct network *network;
    bool paused;     /* It hears nothing, though its requests still arrive. */
    bool heard;      /* A callback has run since this was last cleared. */
    int clock_reads; /* Likewise. */
    bool wrote;      /* Likewise; to anything but the Lease. */
    uint64_t epoch;  /* Numbers its present term among those of all processes. */
};

void host_init(struct host *host, struct network *network);

/* Advances one call, chosen at random. Returns false if none can advance. */
bool network_step(struct network *network);

/* Loses the writes that are still on their way although nobody waits for them. */
void network_drop_strays(struct network *network);
void network_free(struct network *network);
