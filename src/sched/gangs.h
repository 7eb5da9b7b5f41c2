/* Keeps each gang's waiting pods in the right lines, as its members and its spec change. */
#pragma once

#include "sched/sched.h"

/* How a gang's members stand, stand-ins aside. */
struct head_count {
    int64_t waiting, reserved, bound; /* None of them terminating. */
    int64_t evicted;                  /* Of the last two. */
    int64_t terminating, running, succeeded, failed;
    bool has_foreigner; /* A member of some other scheduler's. */
};

struct head_count gang_head_count(const struct sched *sched, const struct gang *gang);
bool gang_is_whole(const struct gang *gang, bool by_binds); /* Else reservations count too. */

/* For a new leader. Its predecessor may have counted successes that a standby did not see. */
void gangs_reread_successes(struct sched *sched);

/* Call before anything is decided. */
void gangs_sync(struct sched *sched, int64_t now_ms);
