/*
 * Decides when a waiting pod or a troubled node is told so.
 *
 * A pod's status is compared with what its line would say, and written only if they differ. On
 * a busy cluster the counts move all the time, so rewording is paced.
 */
#pragma once

#include "model/ledger.h"
#include "sched/backlog.h"
#include "sched/intent.h"
#include "sched/tables.h"

/* Set the first three fields and zero the rest. */
struct reports {
    struct ledger *ledger;
    struct backlog *backlog;
    struct tables *tables;

    struct list to_send; /* Waiters. */

    uint64_t nodes_as_of;       /* The ledger's clock when nodes were last looked over. */
    VEC(size_t) changed_slots;  /* Nodes still to look at. */
    VEC(uint64_t) told_by_slot; /* Hash of each node's last message; 0 for none. */
    struct buf trouble;
};

/* Call when a line is blocked, so that its explanation is checked soon. */
void reports_line_blocked(struct backlog *backlog, struct line *line);

/* Call on news. Lines that sleep through it may have something else to say. */
void reports_hear_news(struct reports *reports);
int64_t reports_sleepers_pause_ms(const struct reports *reports); /* Before they say it. */

/* Why a blocked line waits, as of now. Free its message. */
struct explanation reports_explain(const struct reports *reports, const struct line *line);

/* Yields an intent to tell the pod this, unless its status says so or is about to. */
void reports_tell(struct waiter *waiter, enum wait_reason reason, const char *message,
                  struct intent *intent);

/* Takes one bounded step, which may yield an intent. Returns false when there is none to take. */
bool reports_step(struct reports *reports, int64_t now_ms, struct intent *intent);

/* When a step will next be due with no other news, or NEVER. */
int64_t reports_deadline(const struct backlog *backlog);

void reports_free(struct reports *reports);
