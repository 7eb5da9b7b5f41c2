/*
 * The scheduler's core, run over a live cluster's books for the sake of one subject: a pod, a job,
 * or manifests that nobody has submitted. All other waiting pods take their turns too.
 *
 * The subject is known by its papers, the manifests that make its pods. To try a change, the
 * process forks; the child edits the papers or the books, schedules afresh and reports back. So a
 * try costs no copy of the cluster and leaves no trace.
 */
#pragma once

#include "base/json.h"
#include "sched/sched.h"
#include "sim/input.h"

#define NODE_NAME_BYTES 254

struct paper {
    const char *file; /* For messages. */
    json_t *manifest; /* Owned. One object, with its namespace. */
};

/* One of the subject's pods. Its key changes when it is submitted again. */
struct part {
    const char *name; /* With its namespace. */
    const char *key;  /* NULL if there is no such pod. */
};

enum goal {
    GOAL_ALL_PLACED,
    GOAL_LEAD_PLACED,
    GOAL_GANG_STARTS, /* The lead's. */
};

/* Set the first group of fields and zero the rest. */
struct rehearsal {
    struct sched *sched;
    const struct dialect *dialect;
    struct arena *arena;
    const char *lead_name; /* Of the one pod that was asked about, as a part's; or NULL. */
    bool is_unsubmitted;   /* The papers replace what is there, and are for allot to place. */
    bool makes_pods;       /* Those that the papers imply are added, if there are none such. */

    VEC(struct paper) papers;
    VEC(struct part *) parts;
    struct map parts_by_name;
    struct part *lead; /* The first that waits, else the first that is unbound; or NULL. */
    enum goal goal;
    VEC(const char *) victims; /* The keys of the pods that its parts have had evicted. */
    bool was_adopted;          /* Some pod names no scheduler. */
};

struct ending {
    bool runs;
    size_t evictions;
    char node[NODE_NAME_BYTES];
};

/* Each takes over the manifest. The second takes lists apart and fills in the namespace. */
void rehearsal_add_paper(struct rehearsal *rehearsal, const char *file, json_t *manifest);
void rehearsal_add_document(struct rehearsal *rehearsal, const char *file, const char *ns,
                            json_t *document);

/* Submits the papers and schedules. What is wrong with them is noted in the fresh `input`. */
void rehearsal_begin(struct rehearsal *rehearsal, struct input *input);
void rehearsal_free(struct rehearsal *rehearsal);

/* NULL if it has finished or gone. */
struct pod *rehearsal_pod(const struct rehearsal *rehearsal, const struct part *part);

/* Returns whether it has changed the papers, which are then submitted again as new. */
typedef bool rehearsal_edit(struct rehearsal *rehearsal, const void *context);

/* How things would end after the edit. Fails only if the try could not be made. */
bool rehearsal_try(struct rehearsal *rehearsal, rehearsal_edit *edit, const void *context,
                   struct ending *ending, struct err *err);

/* For edits. */
void rehearsal_put(struct rehearsal *rehearsal, enum kind kind, const json_t *object);
void rehearsal_end_pod(struct rehearsal *rehearsal, const char *key);
