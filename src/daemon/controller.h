/*
 * Runs the reconcilers of a charter while it leads: the controller role, and the operator. It
 * touches the world only through a platform, and the maker of keys.
 */
#pragma once

#include "daemon/charters.h"
#include "kube/lease.h"
#include "net/key_maker.h"

/* Its strings must outlive the controller. */
struct controller_options {
    struct control_settings settings;
    int64_t watch_timeout_s;
    bool leader_elect;
    struct lease_options lease;
    const struct charter *charter;
    const char *local_ns; /* For the charter's local kinds. */
};

/* Must not move once it is initialised. */
struct controller {
    struct platform *platform;
    struct controller_options options;
    struct mirror mirror;
    struct writer writer;
    struct engine engine;
    struct key_maker key_maker;
    struct lease lease;

    uint64_t term;            /* The lease's term in which it acts, or 0. */
    bool ready;               /* Every first list has been applied. */
    int64_t stop_deadline_ms; /* 0 until it is asked to stop. */
    bool has_stopped;
};

void controller_init(struct controller *controller, struct platform *platform,
                     const struct controller_options *options);
void controller_free(struct controller *controller);

/* Does a bounded amount of what is due. Returns when to call it again at the latest. */
int64_t controller_tick(struct controller *controller);

/* Ends the rounds that are under way and hands over the Lease. Tick on until it has stopped. */
void controller_stop(struct controller *controller);

bool controller_leads(const struct controller *controller);
