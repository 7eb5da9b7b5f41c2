/* The built-in kinds that make pods from a template. */
#pragma once

#include "dialect/decoder.h"

struct workload {
    const struct value *template;
    int64_t replicas;
};

/* `api_version` may be NULL. */
bool workload_kind_is_known(const char *api_version, const char *kind);

/* `*fault` names a malformed field, in the arena, or is NULL. */
struct workload workload_decode(const struct value *root, const char *kind, struct arena *arena,
                                const char **fault);

/* How many pods it wants now. */
int64_t workload_read_wanted(struct decoder *decoder, const struct value *root, bool is_job);

const char *workload_key(const char *kind, const char *ns, const char *name, struct arena *arena);

/* The key of the workload that made this pod, or NULL. */
const char *workload_owning(const struct value *pod, const char *ns, struct arena *arena);
