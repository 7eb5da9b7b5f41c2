#include "control/job_phase.h"

#include "base/text.h"

const char *const job_phase_names[JOB_PHASE_COUNT] = {
    [JOB_NEW] = "",
    [JOB_PENDING] = "Pending",
    [JOB_RUNNING] = "Running",
    [JOB_RESTARTING] = "Restarting",
    [JOB_ABORTING] = "Aborting",
    [JOB_ABORTED] = "Aborted",
    [JOB_TERMINATING] = "Terminating",
    [JOB_COMPLETING] = "Completing",
    [JOB_TERMINATED] = "Terminated",
    [JOB_COMPLETED] = "Completed",
    [JOB_FAILED] = "Failed",
};

enum job_phase job_phase_named(const char *name)
{
    size_t phase = strings_index(STRINGS_OF(job_phase_names), name);
    return phase < JOB_PHASE_COUNT ? (enum job_phase)phase : JOB_NEW;
}
