/* What a Job needs to know of one of its pods. */
#pragma once

#include "dialect/decoder.h"

enum pod_phase {
    POD_PHASE_PENDING,
    POD_PHASE_RUNNING,
    POD_PHASE_SUCCEEDED,
    POD_PHASE_FAILED,
    POD_PHASE_UNKNOWN,
    POD_PHASE_COUNT,
};

extern const char *const pod_phase_names[POD_PHASE_COUNT];

struct pod_facts {
    enum pod_phase phase;
    int64_t job_version, job_retries; /* As they were when it was made. */
    int64_t exit_code;                /* Of the first container that failed, or 0. */
    int64_t restarts;                 /* Of all its containers. */
    bool ready;
    bool rejected; /* The kubelet has failed it without running it. */

    /* It ended before anyone deleted it. One that is deleted ends in some phase too. */
    bool ended_by_itself;
};

struct pod_facts *pod_facts_decode(struct decoder *decoder, const struct value *root);
