/* A Job during one round: its spec, its pods, and its status on the way from old to new. */
#pragma once

#include "control/job_memory.h"
#include "control/job_phase.h"

#define INVALID_REASON "InvalidSpec"
#define SIZES_KEY "allot.dev/hosts-for" /* The tasks' sizes that the plugins were set up for. */

struct pod_counts {
    int64_t in_phase[POD_PHASE_COUNT];
    int64_t terminating;
};

struct job_run {
    struct round *round;
    struct job job;
    const char *fault; /* Of its spec, or NULL. */
    const struct value *old_status;
    enum job_phase old_phase;

    const struct cached **pods;         /* By slot; NULL where there is none. */
    const struct cached **gone_pods;    /* Likewise. See cache_remove(). */
    VEC(const struct cached *) surplus; /* Of slots that the spec no longer has. */
    const struct cached *group;         /* Or NULL. */

    enum job_phase phase;
    const char *reason, *message; /* Or NULL. */
    int64_t retries, version;
    struct job_memory memory;
    bool is_written; /* This round writes the new status. */
    bool is_adopted; /* Its status came with no memory. */
};

/* The decoder's root is the round's subject, and must outlive the run. */
void job_run_begin(struct job_run *run, struct round *round, struct decoder *decoder);
void job_run_end(struct job_run *run);

static inline size_t slot_of(const struct task *task, int64_t index)
{
    return task->first_slot + (size_t)index;
}

/* Its next step is to fail. */
static inline bool job_run_is_out_of_retries(const struct job_run *run)
{
    return run->phase == JOB_RESTARTING && run->retries >= run->job.max_retry;
}

/* The pod of a live slot, unless it is being deleted; else NULL. */
const struct cached *job_run_live_pod(const struct job_run *run, size_t slot);

/* By its slots. With no task, of the whole Job. */
struct pod_counts job_run_count(const struct job_run *run, const struct task *task);

/* A value of status.controlledResources as it was read, or NULL. */
const char *job_run_controlled(const struct job_run *run, const char *key);

json_t *job_run_status(const struct job_run *run);
