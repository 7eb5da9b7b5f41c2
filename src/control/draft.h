/* Edits to a pod that is being made, and the names by which a Job's pods reach each other. */
#pragma once

#include "control/job_spec.h"

enum which_containers {
    APP_CONTAINERS,
    ALL_CONTAINERS, /* Init containers too. */
};

/* Each consumes its JSON. */
void draft_add_to_containers(struct draft *draft, enum which_containers which, const char *list,
                             json_t *item);
void draft_add_volume(struct draft *draft, enum which_containers which, json_t *volume,
                      json_t *mount);

void draft_add_env(struct draft *draft, enum which_containers which, const char *name,
                   const char *value);
void draft_add_env_number(struct draft *draft, enum which_containers which, const char *name,
                          int64_t value);

/* Unless the container declares that number already. */
void container_open_port(json_t *container, const char *name, int64_t port);
void draft_open_port(struct draft *draft, enum which_containers which, const char *name,
                     int64_t port);

json_t *draft_container_named(const struct draft *draft, const char *name); /* Or NULL. */

static inline bool draft_is_of(const struct draft *draft, const char *task_name)
{
    return text_equal(draft->task->name, task_name);
}

const char *job_host_name(const struct job *job, const struct task *task, int64_t index,
                          struct arena *arena);
const char *job_address(const struct job *job, const struct task *task, int64_t index,
                        struct arena *arena); /* host.subdomain */

/* A task whose template fixes the host name has only one. */
int64_t task_host_count(const struct task *task);
const char *job_addresses(const struct job *job, const struct task *task, const char *separator,
                          struct arena *arena);

/* The labels that select all of the Job's pods. */
json_t *job_selector(const struct job *job);
