/* What the controller would make of a Volcano Job. */
#pragma once

#include "control/job_spec.h"

/* Gets each object as a document: the PodGroup, claims and pods. It lasts for the call. */
typedef void made_object_sink(void *context, const struct value *object);

/* Each is in the arena, or NULL. */
struct job_complaints {
    const char *fault, *warning;
};

/* A Job that has ended makes nothing, and neither does an invalid one. */
struct job_complaints volcano_job_expand(const struct value *root, const char *name,
                                         made_object_sink *sink, void *context,
                                         struct arena *arena);
