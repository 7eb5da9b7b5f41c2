/*
 * Offers a trace's pods to the scheduler's core one at a time, so that it knows only those that
 * have arrived. A pod that finds no room waits, as on a cluster. Pods leave only in a timed trace.
 */
#pragma once

#include "dialect/dialect.h"
#include "model/shape.h"
#include "sim/trace.h"
#include "view/replay_report.h"

struct replay_policy {
    const char *name;
    enum policy for_nodes, for_cards; /* By default, what the dialect makes of the pod. */
};

#define REPLAY_POLICY_NAMES "default, best-fit, binpack and spread"

const struct replay_policy *replay_policy_named(const char *name); /* Or NULL. */

struct replay_options {
    const struct dialect *dialect;
    const struct replay_policy *policy;
    void (*on_progress)(void *context, const struct replay_report *so_far); /* After each pod. */
    void *context;
};

/* The report borrows from the trace. Free its arena. */
void replay_run(const struct trace *trace, struct replay_options options,
                struct replay_report *report);
