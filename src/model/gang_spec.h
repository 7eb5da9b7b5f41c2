/* What says that pods start together: a group object, or the workload that made them. */
#pragma once

#include "model/labels.h"
#include "model/object.h"
#include "model/tally.h"

#define ANY_TIER INT64_MAX

/* How near to each other pods should be. All zero asks nothing. */
struct closeness {
    bool wanted, required;
    int64_t tier;          /* The highest that will do, or ANY_TIER. */
    const char *tier_name; /* Or a node label; if set, it takes the place of the number. */
};

struct role_rule {
    const char *role;
    int64_t least;
};

/* The pods that it selects are split by their values of some labels. Each part starts whole. */
struct part_rule {
    const char *name;
    const struct selector *labels; /* NULL selects every pod that has the keys. */
    struct strings keys;
    int64_t size, least_parts;
    struct closeness closeness;
};

enum phase {
    PHASE_NONE,
    PHASE_PENDING,
    PHASE_INQUEUE,
    PHASE_RUNNING,
    PHASE_UNKNOWN,
    PHASE_COMPLETED,
    PHASE_COUNT,
};

enum gang_verdict {
    VERDICT_NONE,
    VERDICT_SCHEDULED,
    VERDICT_NO_ROOM,
    VERDICT_TOO_FEW,
};

struct gang_status {
    enum phase phase;
    int64_t running, succeeded, failed;
    enum gang_verdict verdict;
    const char *message;       /* Of the last two verdicts; else empty. */
    int64_t verdict_unix_ms;   /* Since when that has held, or 0. */
    int64_t cut_short_unix_ms; /* Since when it has been, or 0. */
};

struct gang_spec {
    struct object object;
    uint64_t rules_digest; /* Of all but its status. */
    int64_t created_ms;

    int64_t least;
    int64_t succeeded_gone; /* Members that its controller knows to need no pod any more. */
    struct role_rule *roles;
    size_t role_count;
    struct part_rule *parts;
    size_t part_count;
    struct amounts least_resources;
    struct closeness closeness;
    const char *queue, *priority_class; /* Or NULL. */
    bool shielded;                      /* Its pods are never evicted for others. */
    bool automatic;                     /* A controller made it for pods that asked for no gang. */
    bool shrunk;                        /* The workload now wants fewer pods than its minimum. */
    const char *why_too_few; /* Why the workload will not make that many at once, or NULL. */

    struct gang_status shown; /* Of a workload, only how many pods have succeeded. */
};

/* What a pod says of its gang and queue. */
struct membership {
    enum kind kind;        /* Of the spec; meaningless without a key. */
    const char *spec_key;  /* Or NULL. */
    const char *owner_uid; /* If the spec is a workload's. */
    const char *queue;     /* Or NULL. A group's own comes first. */
    int64_t least;         /* For a workload that names none itself; likewise the next. */
    struct closeness closeness;
};

static inline bool kind_is_group(enum kind kind)
{
    return kind == KIND_POD_GROUP || kind == KIND_COSCHEDULING_GROUP;
}

static inline bool kind_is_gang_spec(enum kind kind)
{
    return kind >= KIND_POD_GROUP && kind <= KIND_BATCH_JOB;
}
