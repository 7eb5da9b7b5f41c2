/* What the scheduler wants done. It does nothing itself. */
#pragma once

#include "model/node.h"

enum intent_kind {
    INTENT_NONE,
    INTENT_BIND,        /* `pod` is reserved; write its node and holding. */
    INTENT_REPORT_WAIT, /* Say why `pod` waits. */
    INTENT_REPORT_NODE, /* Say what is wrong with `node`; an empty message means mended. */
};

/* Its pointers last until the scheduler is next called. */
struct intent {
    enum intent_kind kind;
    const struct pod *pod;
    const struct node *node;
    const char *reason, *message;
    bool repeated; /* The same message was sent before, but did not stick. */
};
