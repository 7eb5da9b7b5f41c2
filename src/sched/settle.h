/* The ends that a try at a line can have. Each may free the line. */
#pragma once

#include "sched/plan.h"

/* Takes the waiters out of the books for a new plan. They remember what they held. */
void settle_loosen(struct sched *sched, struct line *line);

/* Commits a plan that has seated some of the line's pods. */
void settle_plan(struct sched *sched, struct line *line, struct plan *plan, int64_t now_ms,
                 struct intent *intent);

/* Drops what the line's pods held. Returns the line that they stand in then. */
struct line *settle_let_go(struct sched *sched, struct line *line, int64_t now_ms);

/* `verdict` is taken over; with NULL, the line's first pod is explained as it stands. */
void settle_block(struct sched *sched, struct line *line, struct explanation *verdict);

/* For a blocked line that could run in time: in a FIFO queue, no other passes it. */
void settle_keep_place(struct sched *sched, const struct line *line);
