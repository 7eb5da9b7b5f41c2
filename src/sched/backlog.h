/*
 * The pods that wait for a node, highest priority first, then oldest first.
 *
 * Pods that would all get the same answer stand in one line. When the first of a line fits
 * nowhere the whole line is blocked, and costs nothing more until the cluster changes.
 */
#pragma once

#include "base/heap.h"
#include "model/pod.h"
#include "sched/explanation.h"

/* One of our unbound pods, through all its versions. */
struct waiter {
    char *uid;
    struct pod *pod;              /* The latest version. */
    int64_t priority, created_ms; /* Copies, which outlive a version that is being replaced. */
    uint64_t arrival;             /* Breaks ties between pods made in the same second. */
    struct line *line;            /* NULL while it is reserved or rests. */
    struct heap_link in_line;

    int failures;
    int64_t rest_until_ms; /* After a failure. */
    struct heap_link resting;

    struct hold *hold;  /* Or NULL. See holds.h. */
    char *shunned_node; /* Where its volumes last fell through, or NULL. */
    bool nomination_checked;
    struct link to_check;

    /* Kept by reports.h. */
    struct link to_report;
    uint64_t sent_message; /* Hash of the message last sent, whichever version it went to. */
    bool sent_to_this_version;
};

struct line {
    char *key;
    struct heap waiters; /* Never empty. */
    struct heap_link ready;
    struct link blocked;
    uint64_t no_node_as_of; /* When, on the ledger's clock, no node fitted its shape; or 0. */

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
    struct heap ready;  /* Lines, by their first waiters. */
    struct list blocked;
    struct heap resting;    /* Waiters, by the end of their rest. */
    struct heap to_explain; /* Lines, by explain_at_ms. */
    struct list entered;    /* Waiters whose status may not say what their line does. */
    struct list nominated;  /* Waiters whose status names a node on which they hold nothing. */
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

/* Call with every pod, ours or not, before it is put. */
void backlog_learn_rules(struct backlog *backlog, const struct shape *shape, int64_t now_ms);

/* Makes it rest, when next filed, for longer each time. The first few conflicts are free. */
void waiter_failed(struct waiter *waiter, bool conflict, int64_t now_ms);

void backlog_remove(struct backlog *backlog, const char *uid); /* It must have no hold. */

/* Takes a waiter out of its line for as long as it is reserved. */
void backlog_leave(struct backlog *backlog, struct waiter *waiter);

/* The waiter to try next, or NULL. */
struct waiter *backlog_first(struct backlog *backlog, int64_t now_ms);

/* Every waiter, the reserved ones too, in an order that does not depend on hashing. */
struct waiter **backlog_by_arrival(const struct backlog *backlog, struct arena *arena,
                                   size_t *count);

size_t backlog_standing(const struct backlog *backlog); /* How many waiters are not reserved. */

struct waiter *line_first(const struct line *line);
struct waiter *line_waiter(const struct line *line, size_t index); /* In no particular order. */
void backlog_block(struct backlog *backlog, struct line *line);
void backlog_unblock_all(struct backlog *backlog);

/* When the next rest ends, or NEVER. */
int64_t backlog_deadline(const struct backlog *backlog);
