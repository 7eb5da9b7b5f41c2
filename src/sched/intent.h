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
};

/* Its pointers last until the scheduler is next called. */
struct intent {
    enum intent_kind kind;
    const struct pod *pod;
    const struct node *node;
    enum wait_reason reason;
    const char *message;
    bool repeated;          /* The same message was sent before, but did not stick. */
    struct strings victims; /* UIDs. */
    const struct volume_step *volume_steps;
    size_t volume_step_count;
};
