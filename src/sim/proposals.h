/* The changes that are worth trying for a rehearsal's lead. None is known to help yet. */
#pragma once

#include "sim/change.h"

/* The cluster's objects that a change might patch, as JSON. All zero is empty. */
struct archive {
    json_t *by_key[KIND_COUNT];
};

/* Keeps the object if it is of use; `ns` is that of the pods and groups to keep, or NULL. */
void archive_offer(struct archive *archive, const char *ns, const struct value *value,
                   const struct object *decoded);
json_t *archive_get(const struct archive *archive, enum kind kind, const char *key); /* Or NULL. */
void archive_free(struct archive *archive);

/* `endings` are the keys of pods whose end might help, the likeliest first. */
change_vec propose_changes(const struct rehearsal *rehearsal, const struct archive *archive,
                           struct strings endings);
