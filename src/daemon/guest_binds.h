/* kube-scheduler's bind calls, each of which is answered once its pod is bound or cannot be. */
#pragma once

#include "daemon/scheduler.h"
#include "dialect/extender.h"
#include "net/http_server.h"

/* Must not move once it is initialised. */
struct guest_binds {
    struct scheduler *scheduler;
    int64_t wait_ms; /* For a node's lock. */
    struct list calls;
    struct map by_uid;
    uint64_t as_of; /* The ledger's clock at the last tick. */
};

void guest_binds_init(struct guest_binds *binds, struct scheduler *scheduler, int64_t wait_ms);
void guest_binds_dismiss(struct guest_binds *binds); /* Ends every call. Comes before the next. */
void guest_binds_free(struct guest_binds *binds);

/* `failure_status` is what an answer with an error is sent as. */
void guest_binds_add(struct guest_binds *binds, struct http_exchange *exchange,
                     const struct value *request, int failure_status);

/* Returns a time that has passed if it left the scheduler something to do. */
int64_t guest_binds_tick(struct guest_binds *binds);
