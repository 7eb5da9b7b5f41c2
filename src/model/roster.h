/* A gang's minimums, and how many members count towards each. It lasts while the gang's members do.
 */
#pragma once

#include "model/gang.h"

/* The whole gang, one of its roles, one of its parts, or its count of whole parts under one rule.
 */
struct squad {
    const char *name;
    int64_t least, placed;
    const struct part_rule *rule; /* Of a part. */
};

struct roster {
    const struct gang *gang;
    struct arena arena;
    struct squad all;
    struct squad *roles, *whole_parts; /* In the order of the spec's rules. */
    size_t role_count, rule_count;
    struct map parts;
};

/* Where a pod counts, besides the whole. Either may be NULL. */
struct post {
    struct squad *role, *part;
};

typedef bool member_test(const struct pod *pod, const void *context);

/* Counts the members that pass the test, and those that have succeeded. */
void roster_init(struct roster *roster, const struct gang *gang, member_test *counts,
                 const void *context);
void roster_free(struct roster *roster);

struct post roster_post(struct roster *roster, const struct pod *pod);
void roster_count(struct roster *roster, struct post post, int64_t change);

/* The first minimum that is not met, or NULL. */
const struct squad *roster_shortfall(const struct roster *roster);

/* How many more pods it takes, at the least, to meet them all. */
int64_t roster_missing(const struct roster *roster);

static inline bool squad_is_short(const struct squad *squad)
{
    return squad && squad->placed < squad->least;
}

/* Whether the part's rule has too few whole parts. */
bool roster_lacks_parts(const struct roster *roster, const struct squad *part);

/* Bound or reserved, and not on its way out. */
static inline bool pod_is_placed(const struct pod *pod)
{
    return pod->node && !pod->tentative && !pod->terminating;
}
