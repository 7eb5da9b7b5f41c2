/* Decides what the status of each group and queue should say. It is written only if it does not. */
#pragma once

#include "model/gang.h"
#include "sched/intent.h"

struct sched;

/* All zero is empty. */
struct statuses {
    struct list gangs; /* To look at. */
    uint64_t swept_as_of;
    int64_t sweep_at_ms; /* The earliest time for the next look at all queues. */
    int64_t admit_at_ms; /* When some group will have waited long enough to be admitted; or 0. */
};

struct gang_status status_of_gang(const struct sched *sched, const struct gang *gang,
                                  int64_t now_ms, struct arena *arena);

/* As reports_step() and reports_deadline(). */
bool statuses_step(struct sched *sched, int64_t now_ms, struct intent *intent);
int64_t statuses_deadline(const struct sched *sched);

/* Forgets what was sent, so that all is compared afresh. */
void statuses_start_over(struct sched *sched);
