/*
 * What a Job must remember, and no object says: which of its pods there were, and which of their
 * ends it has acted on.
 *
 * It is kept as text in the Job's status, so that it changes in one write with the phase and the
 * counts. An event is the difference between this and the pods as they are now. So none is missed
 * while the controller is down, and none is acted on twice.
 */
#pragma once

#include "control/job_spec.h"

/* Of status.controlledResources, the one map that Volcano's CRD lets us add to. */
#define MEMORY_KEY "allot.dev/memory"

/* The place of one pod. Each value is its letter in the stored form. */
enum slot {
    SLOT_EMPTY = 'E',     /* A pod is to be made. */
    SLOT_LIVE = 'L',      /* If it goes, it was evicted. */
    SLOT_SUCCEEDED = 'S', /* Whether or not the pod is still there; likewise the next. */
    SLOT_FAILED = 'F',
    SLOT_DOOMED = 'D', /* Its pod is to be deleted, and that is no event. */
};

/* Something that happened, and what a policy says to do about it. */
struct incident {
    enum job_event event;
    const struct task *task; /* NULL if it is the whole Job's. */
    int64_t index;
    enum job_action action;
    int64_t due_unix_ms;
};

struct job_memory {
    enum slot *slots;
    VEC(struct incident) timers;
    bool group_is_doomed;
    bool group_was_unknown;
    const char *command_uid;     /* Of the last Command that was obeyed, while that exists. */
    int64_t rejections;          /* By kubelets, in a row. */
    int64_t pause_until_unix_ms; /* No pod is made before. */
};

/* Returns false, and leaves every slot empty, if there is no text or it cannot be read. */
bool job_memory_parse(struct job_memory *memory, const struct job *job, const char *text,
                      struct arena *arena);
json_t *job_memory_format(const struct job_memory *memory, const struct job *job); /* A string. */
void job_memory_free(struct job_memory *memory);
