/* The hard limits on a queue: its and its ancestors' capabilities, and the others' guarantees. */
#pragma once

#include "model/gang.h"
#include "sched/explanation.h"

/* Which of what a queue has taken is held against a newcomer. */
enum counting {
    COUNT_ALL,
    COUNT_STAYING,
    COUNT_NONE,
};

struct excess {
    const struct queue *queue; /* Whose capability it is; NULL if it is the others' guarantees. */
    struct amount wanted;
    wide limit, used;
};

/* Each fills in `excess` when it says no. */
bool ceilings_allow_amount(const struct gangs *gangs, const struct queue *queue,
                           struct amount amount, enum counting counting, struct excess *excess);
bool ceilings_allow(const struct gangs *gangs, const struct queue *queue, const struct usage *usage,
                    enum counting counting, struct excess *excess);

/* Whether the queue and its ancestors keep their guarantees without this much. */
bool ceilings_keep_guarantee(const struct queue *queue, const struct queue *gainer,
                             struct amount lost);

/* As explanation_refuse(). */
bool ceilings_refuse(struct explanation *why, const struct excess *excess);
