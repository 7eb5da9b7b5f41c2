/* Runs the scheduler as a process: on a real connection, with its probes, until a stop signal. */
#pragma once

#include "daemon/scheduler.h"
#include "kube/config.h"

struct serve_options {
    struct kube_config_sources sources;
    const char *listen;                 /* Or NULL. */
    struct scheduler_options scheduler; /* The Lease's identity is filled in. */
};

/* Fails only at the start. Once it runs, no state of the cluster ends it. */
bool serve_scheduler(const struct serve_options *options, struct err *err);
