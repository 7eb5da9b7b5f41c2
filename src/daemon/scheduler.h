/*
 * The scheduler role: feeds watches to the deciding core and its intents to the writer, while
 * it leads. It touches the world only through a platform.
 */
#pragma once

#include "daemon/fence.h"
#include "daemon/gates.h"
#include "daemon/latencies.h"
#include "daemon/usual_queues.h"
#include "kube/lease.h"

/* Its strings must outlive the scheduler. */
struct scheduler_options {
    struct sched_options sched;
    const struct dialect *dialect;
    int64_t watch_timeout_s, lock_timeout_ms;
    bool expects_guests; /* See sched/guests.h. */
    bool leader_elect;
    struct lease_options lease;
};

struct feed {
    struct scheduler *scheduler;
    enum kind kind;
    struct watch watch;
    bool unused;
};

enum stop_stage {
    STOP_NOT_ASKED,
    STOP_SETTLING,
    STOP_RELEASING,
    STOP_DONE,
};

/* Must not move once it is initialised. */
struct scheduler {
    struct platform *platform;
    struct scheduler_options options;
    struct sched sched;
    struct feed feeds[KIND_COUNT];
    bool role_is_known;    /* For the watches. */
    struct map glossaries; /* For the ledger's pods. */
    struct writer writer;
    struct actions actions;
    struct gates gates;
    struct lease lease;
    struct fence fence;
    struct usual_queues usual_queues;
    struct latencies latencies;
    uint64_t term;        /* The lease's term in which it acts, or 0. */
    bool ready;           /* Every first list has been applied. */
    bool lists_for_proof; /* A list of pods has begun in this term. */
    bool has_inherited;   /* What its predecessor left in the groups' statuses. */
    bool has_caught_up;   /* On what its predecessor left undone. */
    enum stop_stage stop_stage;
    int64_t stop_deadline_ms; /* Of the present stage. */
};

void scheduler_init(struct scheduler *scheduler, struct platform *platform,
                    const struct scheduler_options *options);
void scheduler_free(struct scheduler *scheduler);

/* Does a bounded amount of what is due. Returns when to call it again at the latest. */
int64_t scheduler_tick(struct scheduler *scheduler);

/* Settles the binds in flight and hands over the Lease. Tick on until stop_stage is STOP_DONE. */
void scheduler_stop(struct scheduler *scheduler);

bool scheduler_leads(const struct scheduler *scheduler);

/* Whether it leads with books that are whole and proven, so that it may answer for them. */
bool scheduler_is_current(const struct scheduler *scheduler);

/* Call before the first question about a guest is answered. */
void scheduler_admit_guests(struct scheduler *scheduler);

/* For a leader that cannot prove its view with a pod. Returns whether it has begun a list. */
bool scheduler_hurry_proof(struct scheduler *scheduler);
