/* HAMi's node lock: "2026-03-04T05:06:07Z,namespace,pod", or up to v2.3 the time alone. */
#pragma once

#include "base/value.h"
#include "model/pod.h"

struct lock {
    int64_t taken_unix_ms; /* NEVER if that is unreadable. */
    const char *ns, *name; /* NULL if it names no pod. */
};

/* The text of a Node's lock, or NULL if it has none. */
const char *lock_text_of(const struct value *node);

struct lock lock_parse(const char *text, struct arena *arena);
bool lock_names(const struct lock *lock, const struct pod *pod);

/* The caller frees the result of each. */
char *lock_format(const struct pod *pod, int64_t unix_ms);

/* A merge patch for this version of the node that sets its lock, or with NULL frees it. */
char *write_lock(const char *node_version, const char *text);
