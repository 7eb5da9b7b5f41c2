/* Runs the scheduler's core over an input, as if every bind succeeded at once. */
#pragma once

#include "sched/sched.h"
#include "sim/input.h"
#include "view/report.h"

/* Must not move once it has run. */
struct simulation {
    struct sched sched;
    struct arena arena;
    struct map evicted;   /* A pod's key to the reason. */
    struct report report; /* Lasts until the simulation is freed. */
};

/* Takes the objects out of `input`. */
void simulation_run(struct simulation *simulation, struct input *input,
                    struct sched_options options);
void simulation_free(struct simulation *simulation);
