/* One seed of the fault simulation, from an empty cluster to its verdict. */
#pragma once

#include "simulation/world.h"

struct outcome {
    bool has_failed;
    struct err failure;
    uint64_t digest; /* Of every version of every object, and its time. */
    int64_t counts[OCCURRENCE_COUNT];
};

struct outcome run_seed(uint64_t seed, bool is_traced);
