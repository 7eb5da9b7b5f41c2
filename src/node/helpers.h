/* Starting, hearing and killing helper processes. Nothing here waits for one. */
#pragma once

#include <sys/types.h>

#include "base/document.h"
#include "base/json.h"
#include "net/loop.h"
#include "node/driver.h"
#include "node/helper_protocol.h"

/* All zero is one that does not run. */
struct helper {
    pid_t pid;
    int socket;
    struct event *readable;
    bool has_ended; /* It has said all that it will. It must still be stopped. */
};

struct helpers {
    struct loop *loop;
    struct driver_options options;
    VEC(pid_t) dying; /* Killed and not yet gone. One that is stuck in the kernel stays here. */
    struct document report;
};

/* Consumes `details`. Refuses while too many are dying, so that they cannot pile up. */
bool helper_start(struct helpers *helpers, struct helper *helper, enum helper_job job,
                  json_t *details, struct err *err);

/* The next report, which lasts until the next call; or NULL. */
const struct value *helper_receive(struct helpers *helpers, struct helper *helper);

void helper_stop(struct helpers *helpers, struct helper *helper);
void helpers_reap(struct helpers *helpers);
void helpers_free(struct helpers *helpers);
