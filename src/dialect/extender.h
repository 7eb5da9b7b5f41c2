/* The messages between kube-scheduler and an extender. Keys are matched in any case, as in Go. */
#pragma once

#include "base/err.h"
#include "base/json.h"
#include "sched/miss.h"

/* A node that a filter or prioritize call asks about. */
struct named_node {
    const char *name;
    const struct value *object; /* NULL if only its name was sent. */
};

/* It borrows from the document. */
struct node_question {
    const struct value *pod;
    struct named_node *nodes;
    size_t node_count;
    bool has_objects;
};

/* A node that a preempt call asks about. */
struct victims_on_node {
    const char *name;
    struct strings uids;
    int64_t broken_budgets;
};

struct preempt_question {
    const struct value *pod;
    struct victims_on_node *nodes;
    size_t node_count;
};

struct bind_order {
    const char *ns, *name, *node;
    const char *uid; /* Or NULL. */
};

bool extender_read_question(const struct value *root, struct arena *arena,
                            struct node_question *question, struct err *err);
bool extender_read_preempt(const struct value *root, struct arena *arena,
                           struct preempt_question *question, struct err *err);
bool extender_read_bind(const struct value *root, struct arena *arena, struct bind_order *order,
                        struct err *err);

/* A filter's answer is made empty, then added to. With an error it stays empty. */
json_t *extender_filter_result(const char *error);
json_t *extender_gpushare_result(void); /* Its empty lists are not null. */
void extender_pass_name(json_t *result, const struct named_node *node);
void extender_pass_object(json_t *result, const struct named_node *node);
void extender_fail(json_t *result, const struct named_node *node, const char *reason);

/* Append the reason for which each peer would have refused a node, and ours where
 * theirs is vague. */
void extender_hami_reason(const struct miss *miss, struct buf *out);
void extender_gpushare_reason(const struct miss *miss, const char *node_name, struct buf *out);

json_t *extender_score(const char *node_name, int64_t score);
json_t *extender_victims(const struct victims_on_node *node);
json_t *extender_bind_result(const char *error);

#define EXTENDER_SCORE_MAX 10
#define EXTENDER_VICTIMS_KEY "NodeNameToMetaVictims"
