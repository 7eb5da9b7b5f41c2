/* The faults that strike whole processes and the whole API server, and how thick all faults are. */
#pragma once

#include "simulation/replica.h"

/* Set the first group and zero the rest. */
struct weather {
    struct network *network;
    struct replica *replicas;
    size_t replica_count;

    struct appointment blow;
    int64_t gap_most_ms;
};

/* Each storm has its own rates, as a race that needs a fast network may need few faults too. */
void weather_break(struct weather *weather);
void weather_clear(struct weather *weather);
