/* What every role's process has: a loop, a connection, listeners, and the way to a clean stop. */
#pragma once

#include "daemon/doors.h"
#include "daemon/webhook_certificate.h"
#include "kube/connection.h"

struct process_options {
    struct kube_config_sources sources;
    struct door_options doors[DOORS_MAX]; /* At most one signs itself. */
    size_t door_count;
    struct webhook_certificate_options certificate; /* The address is filled in. */
    int64_t watch_timeout_s;
};

/* What a role does in the loop. Each function gets the context of the routes. */
struct role {
    struct door_routes routes;
    int64_t (*tick)(void *context); /* Only while the connection is ready. */
    void (*stop)(void *context);    /* At each turn after a stop signal. */
    bool (*has_stopped)(void *context);

    /* Both NULL for a role that puts off no answers. */
    int64_t (*tend_doors)(void *context); /* At every turn. */
    void (*dismiss)(void *context);       /* Gives them at once. */
};

/* Must not move once it is initialised. */
struct process {
    const struct process_options *options;
    struct kube_config config;
    struct loop loop;
    struct connection connection;
    struct doors doors;
    struct writer chores; /* Writes that are each replica's own, whoever leads. */
    struct webhook_certificate certificate;
    bool signs_itself;
    char *host, *identity; /* The second tells apart two replicas on one host, and a process from
                              its predecessor. */
};

bool process_init(struct process *process, const struct process_options *options,
                  struct err *err);         /* Free it either way. */
void process_free(struct process *process); /* After the role's own state. */

/* Fails only at the start. Once it runs, no state of the cluster ends it, but only a signal. */
bool process_run(struct process *process, const struct role *role, const char *activity,
                 struct err *err);
