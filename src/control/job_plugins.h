/* A Job's plugins: what each adds to its pods, and the objects that it needs beside them. */
#pragma once

#include "control/round.h"

struct job;
struct task;

enum job_plugin {
    JOB_PLUGIN_ENV,
    JOB_PLUGIN_SVC,
    JOB_PLUGIN_SSH,
    JOB_PLUGIN_PYTORCH,
    JOB_PLUGIN_MPI,
    JOB_PLUGIN_TENSORFLOW,
    JOB_PLUGIN_RAY,
    JOB_PLUGIN_HCCL_RANK,
    JOB_PLUGIN_COUNT,
};

/* Each field is one argument; job_plugins.c names them. */
struct job_plugins {
    bool is_on[JOB_PLUGIN_COUNT]; /* Named, or needed by one that is. */
    struct {
        bool publishes_unready, lacks_network_policy, injects_hosts;
    } svc;
    struct {
        const char *path, *private_key, *public_key;
        int64_t port;
    } ssh;
    struct {
        const char *master, *worker, *wait_image;
        int64_t port, wait_s;
        bool waits;
    } pytorch;
    struct {
        const char *master, *worker;
        int64_t port;
    } mpi, hccl_rank;
    struct {
        const char *ps, *worker, *chief, *evaluator;
        int64_t port;
    } tensorflow;
    struct {
        const char *head, *head_container, *worker, *worker_container;
        int64_t port, dashboard_port, client_port;
    } ray;
};

/* A pod that is being made. */
struct draft {
    const struct job *job;
    const struct task *task;
    int64_t index;
    json_t *metadata, *spec;
    struct arena *arena;
};

struct job_plugin_info {
    const char *name;
    void (*fit_out)(struct draft *draft);
    /* Optional. The first may be called again. It returns false if it must wait for a key. */
    bool (*set_up)(struct round *round, const struct job *job);
    void (*tear_down)(struct round *round, const struct job *job);
};

extern const struct job_plugin_info job_plugin_infos[JOB_PLUGIN_COUNT];

/* As Volcano does, it ignores an argument that it cannot read; but it says so in `*warning`. */
struct job_plugins job_plugins_decode(struct decoder *decoder, const struct value *map,
                                      const char **warning);
void job_plugins_check(struct decoder *decoder, const struct job *job);
