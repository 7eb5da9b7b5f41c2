/* Carries out the core's intents as writes, and tells it how they ended. */
#pragma once

#include "daemon/confirmations.h"
#include "daemon/pod_labels.h"
#include "dialect/dialect.h"
#include "kube/writer.h"
#include "sched/sched.h"

enum bind_result {
    BIND_OK,
    BIND_CONFLICT, /* The pod had changed or gone, or this very bind had landed before. */
    BIND_ERROR,
    BIND_RESULT_COUNT,
};

struct actions {
    struct platform *platform;
    struct sched *sched;
    struct writer *writer;
    struct gates *gates;
    const struct dialect *dialect;
    int64_t bound_unix_ns; /* The stamp of the last Binding. */
    struct label_queue labels;
    struct confirmations confirmations;

    /* Optional. Hears of each bind that has succeeded, or failed other than by a conflict. */
    void (*on_bind_end)(void *listener, const char *uid, const char *failure);
    void *listener;

    uint64_t binds[BIND_RESULT_COUNT];
    uint64_t preemptions, releases;
};

void actions_carry_out(struct actions *actions,
                       const struct intent *intent); /* And those behind it. */

/* Aims the write at this version of the object, and queues it. `subresource` may be NULL. */
void actions_write(struct actions *actions, const struct object *object, const char *subresource,
                   struct write write);

/* Takes over a merge patch for any version of the pod. It replaces only one of the same purpose. */
void actions_patch_pod(struct actions *actions, const struct pod *pod, const char *purpose,
                       enum urgency urgency, char *patch);

/* The pod, if it is unbound and still at the version that the write was made for. */
const struct pod *actions_unchanged_pod(const struct actions *actions, const struct write *write);

void actions_add_pod_event(struct actions *actions, const struct pod *pod, bool warning,
                           const char *reason, const char *message);

int64_t actions_unix_ms(const struct actions *actions);

/*
 * Gives the pod a new version by saying in its status that the scheduler is at fault. No bind for
 * an earlier version can land after that. `message` must differ from what the status says now.
 * It is retried until the watch shows some new version. A guest's status is kube-scheduler's, so
 * a guest gets an annotation instead.
 */
void actions_void_binds(struct actions *actions, const struct pod *pod, const char *message);
