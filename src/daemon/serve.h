/* Runs the scheduler as a process: on a real connection, with its listeners, until a stop signal.
 */
#pragma once

#include "daemon/conf_file.h"
#include "daemon/doors.h"
#include "daemon/webhook_certificate.h"
#include "kube/config.h"

struct serve_options {
    struct kube_config_sources sources;
    struct scheduler_options scheduler;   /* The Lease's identity is filled in. */
    struct door_options doors[DOORS_MAX]; /* At most one signs itself. */
    size_t door_count;
    struct webhook_rules webhook_rules;
    struct webhook_certificate_options certificate; /* The address is filled in. */
    int64_t lock_wait_ms;                           /* Of a guest's bind. */
    struct conf_file *conf_file;                    /* Loaded. */
    bool legacy_metrics;
    const char *own_ns, *own_pod; /* To label with its role; or NULL. */
};

/* Fails only at the start. Once it runs, no state of the cluster ends it. */
bool serve_scheduler(const struct serve_options *options, struct err *err);
