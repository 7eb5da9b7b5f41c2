/* The phases of a Job. */
#pragma once

#include <stdbool.h>

enum job_phase {
    JOB_NEW, /* It has no status yet. */
    JOB_PENDING,
    JOB_RUNNING,
    JOB_RESTARTING,
    JOB_ABORTING,
    JOB_ABORTED,
    JOB_TERMINATING,
    JOB_COMPLETING,
    JOB_TERMINATED, /* From here on, they are final. */
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_PHASE_COUNT,
};

extern const char *const job_phase_names[JOB_PHASE_COUNT];

enum job_phase job_phase_named(const char *name); /* JOB_NEW for any other text. */

/* Whether it is meant to have pods. */
static inline bool job_is_active(enum job_phase phase)
{
    return phase <= JOB_RESTARTING;
}

static inline bool job_is_final(enum job_phase phase)
{
    return phase >= JOB_TERMINATED;
}
