/* Creates the queues `root` and `default` while they are missing, as Volcano's scheduler does. */
#pragma once

#include "daemon/actions.h"

/* All zero is ready. */
struct usual_queues {
    int64_t next_try_ms;
    int refusals;
};

/* Call only while leading, with a list of queues that was really served. */
int64_t usual_queues_tick(struct usual_queues *usual, struct actions *actions);
