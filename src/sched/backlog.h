/*
 * The pods that wait for a node. Each queue has an aisle, and the queue with the smallest share
 * goes first. Within an aisle it is highest priority first, then jobs that have not started, then
 * oldest.
 *
 * Pods that would all get the same answer stand in one line. When the first of a line fits
 * nowhere the whole line is blocked, and costs nothing more until the cluster changes.
 */
#pragma once

#include "base/heap.h"
#include "model/gang.h"
#include "sched/explanation.h"
#include "sched/extent.h"

/* What a pod's gang makes of its place. */
struct standing {
    int64_t created_ms;
    double share;   /* Of the cluster, that its gang has. */
    bool is_team;   /* It goes together with others, and all of them are one line. */
    bool is_spare;  /* Its gang has its minimum. */
    bool is_urgent; /* It goes before every queue. */
    bool keeps_near;
    const char *part; /* That it belongs to, while it is spare; or NULL. */
};

/* One of our unbound pods, through all its versions. */
struct waiter {
    char *uid;
    struct pod *pod;          /* The latest version. */
    int64_t priority;         /* A copy, which outlives a version that is being replaced. */
    struct standing standing; /* It owns the name in this. */
    uint64_t traits;          /* A hash of what its team's plan reads of it. */
    uint64_t arrival;         /* Breaks ties between pods made in the same second. */
    struct line *line;        /* NULL while it is reserved or rests. */
    struct heap_link in_line;

    int failures;
    int64_t rest_until_ms; /* After a failure. */
    struct heap_link resting;

    struct hold *hold;  /* Or NULL. See holds.h. */
    char *shunned_node; /* Where its volumes last fell through, or NULL. */
    bool nomination_checked;
    char *outwaited_node; /* Where room was last kept for it, or NULL. See pass.h. */

    /* Kept by reports.h. */
    struct link to_report;
    uint64_t sent_message; /* Hash of the message last sent, whichever version it went to. */
    bool sent_to_this_version;
};

struct aisle {
    char *name;
    bool is_urgent;
    struct heap ready; /* Lines, by their first waiters. */
    size_t line_count;
    char *stopped_by; /* Who is ahead in a FIFO queue, for the rest of this pass; or NULL. */
    struct link in_use;
};

struct line {
    char *key;
    struct aisle *aisle;
    bool is_team;
    double share;
    bool is_judged, is_hopeless; /* A team's last try: whether it would fit an empty cluster. */
    struct explanation verdict;  /* Why it is blocked, if more than its first pod says. */
    int64_t quiet_until_ms;      /* It is not explained before. */
    struct heap waiters;         /* Never empty. */
    struct heap_link ready;
    struct link blocked;
    uint64_t no_node_as_of; /* When, on the ledger's clock, no node fitted its shape; or 0. */

    /* Kept by sleepers.h. */
    struct link in_bay;
    struct extent need;
    bool was_suited;            /* Some node would have fitted it, if that had been empty. */
    const struct shape *misfit; /* Of its pods. If set, only a Node that suits that can help. */
    int64_t missing;            /* How many pods its gang lacked when it fell asleep. */

    /* Kept by reports.h. */
    struct explanation explanation;
    bool explained;
    uint64_t explained_as_of;          /* The ledger's clock. */
    int64_t explained_ms, reworded_ms; /* When it was last worked out, and last changed. */
    int64_t explain_at_ms;
    struct heap_link to_explain;
};

struct backlog {
    struct map waiters; /* By UID. */
    struct map lines;   /* By key. */
    struct map aisles;  /* By name. */
    struct list aisles_in_use;
    /* A blocked line is in one of these. Those that sleep are in the last once they have been
     * explained, until there is news. See sleepers.h. */
    struct list blocked, asleep, asleep_explained;
    struct heap resting;    /* Waiters, by the end of their rest. */
    struct heap to_explain; /* Lines, by explain_at_ms. */
    struct list entered;    /* Waiters whose status may not say what their line does. */
    uint64_t arrivals;

    /* The labels that some hard rule reads. Pods that differ only in others share a line. */
    VEC(char *) label_keys;
    bool all_labels_count; /* There came to be too many. */
};

void backlog_init(struct backlog *backlog);
void backlog_free(struct backlog *backlog);

/* Puts a pod, or a new version of one, in its line, or to rest if its time has not come. */
void backlog_put(struct backlog *backlog, struct pod *pod, int64_t now_ms);

/* Moves a waiter to the line that it belongs in now, or to rest. */
void backlog_refile(struct backlog *backlog, struct waiter *waiter, int64_t now_ms);

/* For a waiter that is not reserved. With `redefined`, its queue or priority may have changed. */
void backlog_set_standing(struct backlog *backlog, struct waiter *waiter, struct standing standing,
                          bool redefined, int64_t now_ms);

/* Whether its status names a node on which an earlier leader held room for it. */
static inline bool waiter_awaits_restoring(const struct waiter *waiter)
{
    return waiter->pod->nominated_node && !waiter->nomination_checked && !waiter->hold;
}

/* Call with every pod, ours or not, before it is put. */
void backlog_learn_rules(struct backlog *backlog, const struct shape *shape, int64_t now_ms);

/* Makes it rest, when next filed, for longer each time. The first few conflicts are free. */
void waiter_failed(struct waiter *waiter, bool conflict, int64_t now_ms);

void backlog_remove(struct backlog *backlog, const char *uid); /* It must have no hold. */

/* Takes a waiter out of its line for as long as it is reserved. */
void backlog_leave(struct backlog *backlog, struct waiter *waiter);

/* Files the waiters whose rest is over. */
void backlog_wake(struct backlog *backlog, int64_t now_ms);

/* The line to try next, or NULL. */
struct line *backlog_first(const struct backlog *backlog, struct gangs *gangs);
bool backlog_has_ready(const struct backlog *backlog);

/* Every waiter, the reserved ones too, in an order that does not depend on hashing. */
struct waiter **backlog_by_arrival(const struct backlog *backlog, struct arena *arena,
                                   size_t *count);

size_t backlog_standing(const struct backlog *backlog); /* How many waiters are not reserved. */

bool waiter_goes_before(const struct waiter *a, const struct waiter *b); /* Both in one aisle. */

struct waiter *line_first(const struct line *line);
struct waiter *line_waiter(const struct line *line, size_t index); /* In no particular order. */
void backlog_block(struct backlog *backlog, struct line *line);
void backlog_unblock(struct line *line);
void backlog_unblock_all(struct backlog *backlog); /* But for those that sleep. */

/* When the next rest ends, or NEVER. */
int64_t backlog_deadline(const struct backlog *backlog);
