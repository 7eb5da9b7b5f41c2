/*
 * The pods that name one spec, and what they have taken of their queue.
 *
 * Every pod of ours is in one. Those that ask for no gang are gathered by workload or by queue, in
 * ones that are not real: there the pods only share their books, and each goes its own way.
 */
#pragma once

#include "base/number.h"
#include "model/groups.h"
#include "model/pod.h"
#include "model/queue_tree.h"

/* It exists while it has a group object or a member. */
struct gang {
    struct arena arena;
    const char *key;
    struct membership asked;      /* As its members have it. */
    const struct gang_spec *spec; /* Or NULL. */
    struct link among_namesakes;
    struct list members; /* Waiting, booked, finished, and stand-ins. */
    struct tally books[BOOK_COUNT];
    int64_t succeeded_gone; /* Deleted since. The scheduler corrects it by the spec's status. */

    /* From the spec and what was asked. */
    struct queue *queue;
    int64_t least;
    struct closeness closeness;
    bool is_real;
    bool redefined; /* These have changed, and the scheduler has not looked yet. */
    struct link among_changed;

    /* The scheduler's. See sched/gangs.h. */
    bool has_read_successes; /* From its group's status, which later only echoes that count. */
    int64_t cut_short_unix_ms;
    int64_t cut_short_ms; /* The same moment, on the clock that nobody can set. */
    bool was_mended;
    struct link among_cut_short, to_report;
    uint64_t sent_status;
};

/* All zero is empty. */
struct gangs {
    struct map by_key;
    struct groups by_spec;
    struct list changed; /* Those that are real, have a status to keep, or were redefined. */
    struct queue_tree queues;
    struct tally cluster;      /* What all nodes offer. */
    struct tally within_cards; /* How many nodes have each resource that is a part of cards. */
    bool demand_changed;       /* Or supply, or the tree. The scheduler clears it. */
};

static inline struct pod *gang_member(const struct link *link)
{
    return CONTAINER_OF(link, struct pod, in_gang);
}

/* Neither count is always the later one, and they overlap. */
static inline int64_t gang_succeeded_gone(const struct gang *gang)
{
    return max64(gang->succeeded_gone, gang->spec ? gang->spec->succeeded_gone : 0);
}

static inline struct queue *queue_of(const struct pod *pod)
{
    return pod->gang ? pod->gang->queue : NULL;
}

static inline bool in_real_gang(const struct pod *pod)
{
    return pod->gang && pod->gang->is_real;
}

struct membership membership_copy(struct membership asked, struct arena *arena);

/* `spec` is the one that the membership names, if that exists. Close it if nobody joins. */
struct gang *gangs_open(struct gangs *gangs, const struct membership *asked,
                        const struct gang_spec *spec);
void gangs_close_if_unused(struct gangs *gangs, struct gang *gang);

/* The gangs that name this spec. Each link is an `among_namesakes`. */
const struct list *gangs_naming(const struct gangs *gangs, const struct object *spec);
void gangs_set_spec(struct gangs *gangs, struct gang *gang, const struct gang_spec *spec);

/* A pod joins and leaves unbooked. While it is a member, each booking is entered and struck. */
void gangs_join(struct gangs *gangs, struct gang *gang, struct pod *pod);
void gangs_leave(struct gangs *gangs, struct pod *pod);
void gangs_enter_booking(struct gangs *gangs, struct pod *pod);
void gangs_strike_booking(struct gangs *gangs, struct pod *pod);

void gangs_mark_changed(struct gangs *gangs, struct gang *gang);

/* Call after any of the above. It makes the tree and its books whole again. */
void gangs_settle(struct gangs *gangs);
void gangs_free(struct gangs *gangs); /* None may be left. */
