/* The routes by which a stock kube-scheduler uses allot, as it would HAMi or gpushare. */
#pragma once

#include "daemon/guest_binds.h"

/* Must not move once it is initialised. */
struct extender {
    struct scheduler *scheduler;
    struct guest_binds binds;
    struct list parked; /* Calls that wait for the books to be current. */
    int64_t called_ms;  /* When a call last came, or 0. */
};

void extender_init(struct extender *extender, struct scheduler *scheduler, int64_t lock_wait_ms);
void extender_dismiss(struct extender *extender); /* Answers the calls that still wait. */
void extender_free(struct extender *extender);

/* Returns false, leaving the exchange alone, if its path is none of these routes. */
bool extender_take(struct extender *extender, struct http_exchange *exchange);

/* Call after each tick of the scheduler. */
int64_t extender_tick(struct extender *extender);
