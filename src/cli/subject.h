/*
 * What `allot why` is asked about, and what is on record about it. All of this is read with the
 * rights of the subject's namespace alone.
 */
#pragma once

#include "kube/client.h"
#include "view/answer.h"

/* Set the first group of fields and zero the rest. Its trees are owned. */
struct subject {
    const char *ns, *name;
    const char *type; /* As the user wrote it, or NULL for any. */

    const struct subject_kind *kind;
    json_t *object;
    json_t *job;  /* The Volcano Job that it is, or is a pod of; or NULL. */
    json_t *pods; /* Its own, which for a pod is itself. */
};

bool subject_type_is_known(const char *type);

bool subject_find(struct subject *subject, struct client *client, struct err *err);
void subject_free(struct subject *subject);

bool subject_is_pod(const struct subject *subject);

/* Whether it is a Job whose pods the controller has yet to make. */
bool subject_awaits_pods(const struct subject *subject);

/* Fills in its name, its counts of pods, an outlook by those, and whatever records can be read. */
void subject_describe(const struct subject *subject, struct client *client, struct arena *arena,
                      struct answer *answer);
