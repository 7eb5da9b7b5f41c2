/* How long scheduling takes, under the names of Volcano's histograms. */
#pragma once

#include "model/pod.h"
#include "sched/intent.h"
#include "view/metrics.h"

/* All zero is empty. */
struct latencies {
    struct histogram decisions, pods, gangs;
    uint64_t refusals; /* Decisions that placed nothing. */
    uint64_t preemption_plans, last_victims;
};

/* Call after each step of placing. */
void latencies_note_step(struct latencies *latencies, const struct intent *intent, int64_t step_ms,
                         int64_t unix_ms);
void latencies_write(const struct latencies *latencies, struct metrics *metrics);
