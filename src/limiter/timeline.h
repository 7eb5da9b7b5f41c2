/* When one context's launches ran, by the card's own clock: each lies between two events.
 *
 * A launch is counted once it has ended. A kernel that waits for a later launch, as NCCL's do, must
 * not run up a debt that holds that launch back. The caller holds the device's lock. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "limiter/cuda_types.h"

enum {
    TIMELINE_SPANS = 256
};

/* A stream. CU_STREAM_PER_THREAD is a different one in each thread. */
struct lane {
    CUstream stream;
    pthread_t thread;
};

struct span {
    CUevent start, end; /* Kept for the next launch. */
    struct lane lane;
    int64_t launched_ns;
    unsigned weight; /* How many launches it stands for. */
    struct span *next;
};

struct timeline {
    struct span spans[TIMELINE_SPANS];
    int spans_made;
    struct span *idle;
    struct span *running[TIMELINE_SPANS]; /* In the order of their launches. */
    int running_count;
    int64_t longest_ns; /* Of late; 0 before the first has ended. */
    CUevent anchor;     /* A past event, */
    int64_t anchor_ns;  /* and when that was by the host's clock. */
};

struct lane lane_of(CUstream stream);

/* Whether so little is queued on the stream that the share cannot be overdrawn by much. */
bool timeline_has_room(const struct timeline *timeline, struct lane lane);

/* A span with its events, or NULL. Hand it back through one of the next two. */
struct span *timeline_take_span(struct timeline *timeline);
void timeline_add_running(struct timeline *timeline, struct span *span);
void timeline_add_idle(struct timeline *timeline, struct span *span);

/* Counts the launches that have ended. The context must be current. */
void timeline_settle(struct timeline *timeline, int card);
