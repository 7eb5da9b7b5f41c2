/*
 * Gangs that have been cut short: some members run, and too few.
 *
 * The room of a member that is lost is kept for its replacement. The gang goes before all other
 * work, and if it is still short after a set time, its other members are evicted.
 */
#pragma once

#include "sched/sched.h"

/* Call before a booked member leaves the books other than by succeeding. */
void repairs_keep_room(struct sched *sched, const struct pod *pod, int64_t now_ms);
void repairs_drop_stand_ins(struct sched *sched, struct gang *gang);

/* Starts or stops the gang's clock. With `overdue_counts` false, it is not released just now. */
void repairs_set_short(struct sched *sched, struct gang *gang, bool overdue_counts, int64_t now_ms);
void repairs_set_mended(struct gang *gang);

void repairs_expire_stand_ins(struct sched *sched, int64_t now_ms);

/* Yields an intent to release one gang whose time is up, if there is one. */
bool repairs_release(struct sched *sched, int64_t now_ms, struct intent *intent);
int64_t repairs_deadline(const struct sched *sched);
