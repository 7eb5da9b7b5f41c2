/* The bodies of the scheduler's writes. Each function returns JSON text that the caller frees. */
#pragma once

#include "model/node.h"
#include "model/storage.h"

#define FENCE_ANNOTATION "allot.dev/fence"
#define RETRY_ANNOTATION "allot.dev/retry"

struct reference {
    const char *api_version, *kind, *ns, *name, *uid, *version;
};

struct reference reference_to(const struct object *object);

struct event {
    struct reference about;
    bool warning;
    const char *reason, *message;
    const char *reporter; /* The scheduler's name. */
};

/* Places a reserved pod on its node and cards, if it is still at the version that was judged. */
char *write_binding(const struct pod *pod, int64_t unix_ns);

/* A strategic merge patch of the status, for this version of the pod only. It also names the node
 * on which the pod holds room, or takes such a name away. */
char *write_wait_condition(const struct pod *pod, const char *reason, const char *message,
                           int64_t unix_ms);

/* The two steps of an eviction: a strategic merge patch of the status, and a deletion. */
char *write_disruption(const struct pod *victim, const char *message, int64_t unix_ms);
char *write_deletion(const struct pod *victim);

/* Merge patches for this version of the volume, or of the claim. */
char *write_claim_ref(const struct volume *volume, const struct claim *claim);
char *write_selected_node(const struct claim *claim, const char *node_name);

/* Merge patches for any version of the object with this UID, or with NULL of any object. */
char *write_annotation(const char *uid, const char *key, const char *value);
char *write_label(const char *uid, const char *key, const char *value);

/* Named after its content and its object's version, so that a second copy is refused. */
char *write_event(const struct event *event, int64_t unix_ms);
