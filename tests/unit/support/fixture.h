/* Objects for tests, written as YAML. */
#pragma once

#include "dialect/dialect.h"
#include "sched/sched.h"

const struct dialect *usual_dialect(void); /* The built-in vendors. */

/* The caller owns the result. */
struct object *decode(enum kind kind, const char *format, ...) PRINTF_LIKE(2);

/* A node with this text inventory, and plenty of everything else. */
struct object *shared_node(const char *name, const char *inventory);

/* An unbound pod whose UID is its name, with one container that has these limits. */
struct object *pod_with_limits(const char *name, const char *limits);
