/* What the controller would make of a Volcano Job. */
#pragma once

#include "control/job_spec.h"

/* Gets each object as a document: the PodGroup, claims and pods. It lasts for the call. */
typedef void made_object_sink(void *context, const struct value *object);

/* A Job that has ended makes nothing. Returns the fault of an invalid one, in the arena, or NULL.
 */
const char *volcano_job_expand(const struct value *root, const char *name, made_object_sink *sink,
                               void *context, struct arena *arena);
