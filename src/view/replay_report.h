/* The outcome of a trace under one policy. Amounts of GPU are in thousandths of a card. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/text.h"

#define DEMAND_PERCENT_MAX 1000
#define NOT_OFFERED SIZE_MAX

struct replayed_pod {
    const char *name;
    size_t arrival;     /* Its place in the order of offers, or NOT_OFFERED. */
    const char *node;   /* Where it ran, or NULL. */
    uint64_t cards;     /* Bit i stands for that node's card i. */
    const char *reason; /* Why it has no node, or NULL. */
    int64_t waited_s;   /* In a timed replay, until it was placed or deleted, or the trace ended. */
};

/* What was allocated after each arrival that took demand to about one whole percent. */
struct curve_point {
    double allocated_sum;
    size_t arrivals;
};

struct replay_report {
    struct arena arena;
    const char *policy;
    bool is_timed;
    size_t node_count;
    int64_t capacity, demand; /* The latter of all pods that were offered. */
    int64_t peak_allocated;

    struct replayed_pod *pods; /* In the trace's order. */
    size_t pod_count, offered, placed;
    size_t unsuited; /* These would fit no node of an empty cluster, and count as no failure. */

    const struct replayed_pod *first_failure; /* The first that found no room, or NULL. */
    int64_t first_failure_demand;             /* Its own included. */
    struct curve_point curve[DEMAND_PERCENT_MAX + 1];
};

/* Of one trace. The first is the one whose pods are listed. */
struct replay_reports {
    struct replay_report *items;
    size_t count;
};

/* Over the pods that were offered. */
struct waits {
    size_t count; /* Of those that waited at all. */
    double mean_s;
    int64_t median_s, p99_s, longest_s;
};

double replay_percent(const struct replay_report *report, double milli); /* Of the capacity. */

/* The mean percentage that was allocated at that demand. False if demand was never there. */
bool replay_allocated_at(const struct replay_report *report, int demand_percent, double *percent);

struct waits replay_waits(const struct replay_report *report);

void replay_text(struct replay_reports reports, struct buf *out);
void replay_json(struct replay_reports reports, struct buf *out);
void replay_plot(struct replay_reports reports, struct buf *out); /* As SVG. */
