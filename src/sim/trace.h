/*
 * A cluster and its workload as two tables, in the format of Alibaba's cluster-trace-gpu-v2023.
 * docs/simulate.md lists the columns.
 */
#pragma once

#include "base/err.h"
#include "base/text.h"
#include "base/vec.h"

struct trace_node {
    const char *name, *model;
    int64_t cpu_milli, memory_mib, cards;
};

struct trace_pod {
    const char *name;
    int64_t cpu_milli, memory_mib, cards;
    int64_t card_milli;           /* Of each card. */
    struct strings models;        /* That it accepts; none for any. */
    int64_t created_s, deleted_s; /* In a timed trace. The latter may be NEVER. */
};

/* All zero is an empty one. */
struct trace {
    struct arena arena;
    bool is_timed;
    VEC(struct trace_node) nodes;
    VEC(struct trace_pod) pods; /* In the file's order, then any that were drawn from those. */
    VEC(size_t) arrivals;       /* The pods that are offered, in their order. */
};

/* Set `is_timed` first. The pods arrive in the file's order, or else by their times. */
bool trace_read_nodes(struct trace *trace, const char *path, struct err *err);
bool trace_read_pods(struct trace *trace, const char *path, struct err *err);
void trace_free(struct trace *trace);

/* Amounts of GPU, in thousandths of a card. */
int64_t trace_capacity(const struct trace *trace);
int64_t trace_demand(const struct trace *trace);

static inline int64_t trace_pod_demand(const struct trace_pod *pod)
{
    return pod->cards * pod->card_milli;
}

void trace_shuffle(struct trace *trace, uint64_t seed);

/* Drops the last arrivals, or adds random copies of the file's pods, so that their demand comes
 * just short of that part of the capacity. */
bool trace_set_demand(struct trace *trace, int64_t percent, uint64_t seed, struct err *err);
