/* What the scheduler wants done. It does nothing itself. */
#pragma once

#include "model/node.h"
#include "sched/volume_rules.h"

enum intent_kind {
    INTENT_NONE,
    INTENT_BIND,        /* `pod` is reserved; write its node and holding. */
    INTENT_HOLD,        /* `pod` holds room. Say so if there is a message; evict; bind volumes. */
    INTENT_REPORT_WAIT, /* Say why `pod` waits. */
    INTENT_REPORT_NODE, /* Say what is wrong with `node`; an empty message means mended. */
    INTENT_NUDGE,       /* Have kube-scheduler try the guest `pod` again. */
    INTENT_RELEASE,     /* Evict the victims, which are what is left of `gang`. */
    INTENT_REPORT_GANG,
    INTENT_REPORT_QUEUE,
};

/* Its pointers last until the scheduler is next called. */
struct intent {
    enum intent_kind kind;
    const struct pod *pod;
    const struct node *node;
    enum wait_reason reason;
    const char *message;
    bool starts_gang;       /* Of the first bind of one that had no pod placed. */
    bool repeated;          /* The same message was sent before, but did not stick. */
    struct strings victims; /* UIDs. */
    const struct volume_step *volume_steps;
    size_t volume_step_count;
    const struct gang *gang;
    const struct gang_status *gang_status;
    const struct queue *queue;
    const struct queue_status *queue_status;
    struct intent *next; /* One step can yield several. */
};

/* Returns `last` while that is still empty, and else a new one behind it. */
static inline struct intent *intent_append(struct intent *last, struct arena *arena)
{
    if (last->kind != INTENT_NONE)
        last = last->next = arena_alloc(arena, 1, sizeof *last);
    return last;
}
