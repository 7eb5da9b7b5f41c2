/* Runs the scheduler as a process: on a real connection, with its listeners, until a
 * stop signal. */
#pragma once

#include "daemon/conf_file.h"
#include "daemon/process.h"
#include "daemon/webhook.h"

struct serve_options {
    struct process_options process;
    struct scheduler_options
        scheduler; /* The Lease's identity and the watches' timeout are filled in. */
    struct webhook_rules webhook_rules;
    int64_t lock_wait_ms;        /* Of a guest's bind. */
    struct conf_file *conf_file; /* Loaded. */
    bool legacy_metrics;
    const char *own_ns, *own_pod; /* To label with its role; or NULL. */
};

/* Fails only at the start. Once it runs, no state of the cluster ends it. */
bool serve_scheduler(const struct serve_options *options, struct err *err);
