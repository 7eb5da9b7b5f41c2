/* Carries out the core's intents as writes, and tells it how they ended. */
#pragma once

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
    uint64_t binds[BIND_RESULT_COUNT];
    uint64_t preemptions;
};

void actions_carry_out(struct actions *actions, const struct intent *intent);

/* Aims the write at this version of the object, and queues it. `subresource` may be NULL. */
void actions_write(struct actions *actions, const struct object *object, const char *subresource,
                   struct write write);

void actions_add_pod_event(struct actions *actions, const struct pod *pod, bool warning,
                           const char *reason, const char *message);

int64_t actions_unix_ms(const struct actions *actions);

/*
 * Gives the pod a new version by saying in its status that the scheduler is at fault. No bind for
 * an earlier version can land after that. `message` must differ from what the status says now.
 * It is retried until the watch shows some new version.
 */
void actions_void_binds(struct actions *actions, const struct pod *pod, const char *message);
