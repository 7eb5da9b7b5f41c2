/*
 * What a new leader must do before it binds.
 *
 * Its view may be stale: it was a standby, or it was paused. So it writes to one waiting pod and
 * waits to see that on its own watch, which then holds all that its predecessors did.
 *
 * And a Binding checks no lease, so one that a predecessor sent may yet land. Unless the Lease was
 * released with none outstanding, every waiting pod is given a new version, which voids them.
 */
#pragma once

#include "base/value.h"
#include "daemon/actions.h"

enum fence_stage {
    FENCE_PROVING,
    FENCE_VOIDING,
    FENCE_PASSED,
};

struct fenced_pod {
    const char *uid, *version;
    bool answered; /* The API server has taken its annotation, or refused it for good. */
};

/* All zero is one that has not begun. */
struct fence {
    struct actions *actions;
    enum fence_stage stage;
    bool must_void;
    bool covers_guests; /* Any unbound pod with cards may be one. */
    struct arena arena;
    const char *token; /* Unique to this term. */
    int64_t began_ms;

    char *probe_uid; /* The pod last written to for the proof. */
    bool proven, lacks_subject;
    int probes;
    int64_t next_probe_ms;
    int64_t mark_due_ms; /* By when a mark that was accepted should be back; or 0. */
    bool mark_is_lost;

    struct map by_uid;
    VEC(struct fenced_pod *) pending;
};

void fence_begin(struct fence *fence, struct actions *actions, const char *identity, bool must_void,
                 bool covers_guests);
void fence_free(struct fence *fence); /* The writer must have abandoned its writes first. */

/* Call with every pod that the watch delivers. */
void fence_observe(struct fence *fence, const struct value *value, const struct pod *pod);

/* A list of pods that began in this term proves as much, at a higher price. */
void fence_prove_by_list(struct fence *fence);

/* Call only while every list is loaded. */
int64_t fence_tick(struct fence *fence);

/* Whether no predecessor's bind can still land. */
bool fence_has_voided(const struct fence *fence);
