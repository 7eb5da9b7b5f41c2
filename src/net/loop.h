/* The process's one event loop, its clocks and its stop signals. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/list.h"

/* Work that is cheaper done once for a whole turn, such as a write. */
struct loop_task {
    void (*run)(struct loop_task *task);
    struct link link; /* Remove it to call the task off. */
};

struct loop {
    struct event_base *base;
    struct event *timer, *on_sigterm, *on_sigint;
    int stop_requests; /* How many stop signals have come. */
    size_t descriptors_max;
    struct list tasks;
};

void loop_init(struct loop *loop);
void loop_free(struct loop *loop);

/* Runs the callbacks that are due, sleeping until there is one or until `deadline_ms`. */
void loop_wait(struct loop *loop, int64_t deadline_ms);

/* The task runs once before the loop next sleeps, however often this is called. No tick follows
 * it, so it must tell nobody anything. */
void loop_defer(struct loop *loop, struct loop_task *task);
void loop_run_tasks(struct loop *loop);

/* Sleeps without running any callback, so that events gather. A signal ends the sleep. */
void loop_nap(int64_t delay_ms);

void loop_set_timer(struct event *timer, int64_t delay_ms);

/* Never goes back, and keeps running while the process or the machine is suspended. */
int64_t loop_now_ms(void);
int64_t loop_unix_ms(void);
