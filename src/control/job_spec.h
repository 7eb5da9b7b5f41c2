/* A Job's spec, with every default filled in. */
#pragma once

#include "control/cached.h"
#include "control/job_plugins.h"

#define JOB_TASKS_MAX 1000
#define JOB_PODS_MAX 50000
#define JOB_NAME_BYTES_MAX 63 /* Names of Jobs and their pods become labels and host names. */
#define NOT_SET (-1)

enum job_event {
    EVENT_ANY,
    EVENT_POD_FAILED,
    EVENT_POD_EVICTED,
    EVENT_POD_PENDING,
    EVENT_TASK_COMPLETED,
    EVENT_TASK_FAILED,
    EVENT_UNKNOWN,
    EVENT_JOB_UPDATED, /* Never raised. */
    EVENT_COUNT,
};

enum job_action {
    ACTION_ABORT,
    ACTION_RESTART_JOB,
    ACTION_RESTART_TASK,
    ACTION_RESTART_PARTITION,
    ACTION_RESTART_POD,
    ACTION_TERMINATE,
    ACTION_COMPLETE,
    ACTION_RESUME,
    ACTION_COUNT,
};

extern const char *const job_event_names[EVENT_COUNT];
extern const char *const job_action_names[ACTION_COUNT];

struct job_policy {
    unsigned events;   /* Bit i is event i. */
    int64_t exit_code; /* Or 0. */
    enum job_action action;
    int64_t timeout_ms; /* Or NOT_SET. */
};

struct job_policies {
    struct job_policy *items;
    size_t count;
};

struct task {
    const struct value *value, *template;
    const char *name;
    int64_t replicas, least, max_retry;
    size_t first_slot; /* A Job's pods are numbered through its tasks. */
    struct job_policies policies;
    struct strings depends_on;
    bool depends_on_any;
    int64_t partition_size, least_partitions; /* 0 with no partitions. */
};

struct job_volume {
    const char *mount_path, *claim_name;
    const struct value *claim_spec; /* NULL if the claim is not the Job's to make. */
};

/* It points into the document and the decoder's arena. */
struct job {
    const struct cached *identity;
    const struct value *metadata, *spec;
    const char *queue, *scheduler_name, *priority_class;
    struct task *tasks;
    size_t task_count, slot_count;
    int64_t least, least_of_tasks, max_retry;
    int64_t least_success, ttl_s; /* Or NOT_SET. */
    struct job_policies policies;
    struct job_volume *volumes;
    size_t volume_count;
    struct job_plugins plugins;
    const char *warning; /* Something that is ignored, or NULL. */
};

/* What is wrong with it becomes the decoder's fault. The result is safe to use even so. */
struct job job_decode(struct decoder *decoder, const struct cached *identity,
                      const struct value *metadata, const struct value *spec,
                      const char *usual_scheduler);

const struct task *job_task_named(const struct job *job, const char *name); /* Or NULL. */

const char *job_pod_name(const struct job *job, const struct task *task, int64_t index,
                         struct arena *arena);
