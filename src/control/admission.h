/*
 * Defaults and rejections for Volcano's objects, as a webhook gives them.
 *
 * Nothing rests on it: the reconcilers and the scheduler apply the same defaults, and hold back
 * whatever this would have refused.
 */
#pragma once

#include "control/round.h"

struct verdict {
    const char *objection, *warning; /* In the round's arena, or NULL. */
    bool rests_on_cache;             /* What it objects to may have changed a moment ago. */
    json_t *patch;                   /* A JSON Patch with the defaults. The caller frees it. */
};

/* The round's subject is the object under review. `old` is NULL for a new one, and `object` for
 * one that is being deleted. */
struct verdict admission_review(struct round *round, const struct value *object,
                                const struct value *old);

/* For the files that know the kinds. Each objects through the decoder's fault. */
struct review {
    struct round *round;
    struct decoder decoder; /* Its root is the object. */
    const struct value *old;
    struct verdict verdict;
};

/* Adds a default, unless the field has a value other than zero. Consumes the JSON. */
void review_default(struct review *review, const struct value *parent, const char *path,
                    const char *key, json_t *value);
void review_object_by_cache(struct review *review, const char *field,
                            const char *objection); /* Accepts NULL. */
