/*
 * One look by a reconciler at one object, and the deeds that it asks for.
 *
 * A reconciler is a pure function of the cache and the time. Whatever it looks up, it is woken
 * for. Its deeds are done in stages: those of one stage at once, and the next stage only if all of
 * them succeeded. No other round for the object begins meanwhile.
 */
#pragma once

#include "base/document.h"
#include "base/json.h"
#include "control/cache.h"
#include "control/ssh_key.h"

#define FIELD_MANAGER "allot-operator" /* Whose the applied fields are. */

enum deed_kind {
    DEED_WITNESS, /* Fails unless the live object is the cached one, or both are absent. */
    DEED_CREATE,
    DEED_PATCH,
    DEED_APPLY, /* Server-side, and by force. */
    DEED_DELETE,
    DEED_EVICT,
    /* For kinds that are not cached. The live object is read to see whose it is. */
    DEED_ENSURE, /* Creates it, or applies `update` if it exists and is the subject's. */
    DEED_DISOWN, /* Deletes it if it is the subject's. */
};

struct deed {
    enum deed_kind kind;
    enum api_kind api_kind;
    const char *ns, *name, *subresource;
    const char *body, *update;
    const char *uid;            /* Of what is deleted. */
    int64_t version;            /* Of a witness; 0 if it is absent. */
    const char *failure_reason; /* For an Event. */
    size_t stage;
};

struct notice {
    bool warning;
    const char *reason, *message;
};

struct control_settings {
    const char *scheduler_name; /* For Jobs that name none. */
    int64_t queue_depth_max;
    /* The machine's time zones; see base/zone.h. */
    bool (*zone_exists)(const char *name);
    int64_t (*zone_offset_ms)(const char *name, int64_t unix_ms);

    const struct operand_settings *operands; /* Only the operator has them. */
};

/* Set the first group and zero the rest. */
struct round {
    const struct cache *cache;
    const struct control_settings *settings;
    const struct cached *subject;
    int64_t unix_ms;
    struct notice failure;           /* Of the last round, if the API server refused a deed. */
    const struct ssh_key *spare_key; /* Or NULL. */
    bool follows_failure;            /* Of any kind, so the cache may be behind. */

    struct arena arena;
    VEC(struct deed) deeds;
    VEC(struct notice) notices; /* Events, for when every deed is done. */
    VEC(const char *) topics;
    VEC(const struct cached *) forgotten; /* Pods that are gone and accounted for. */
    VEC(struct document *) documents;
    size_t stage;
    size_t decisive_stage; /* See round_commit(); or 0. */
    int64_t wake_unix_ms;  /* When to look again with no news, or 0. */
    bool is_witnessed;     /* The subject. */
    bool wants_key;        /* It takes the spare one, or is to be woken when there is one. */
};

typedef void reconciler(struct round *round);

void round_free_readings(struct round *round); /* What only the reconciler needed. */
void round_free(struct round *round);

/* Looking. The results last until the reconciler returns. */
const struct cached *round_get(struct round *round, enum api_kind kind, const char *ns,
                               const char *name);
const struct cached *const *round_find(struct round *round, enum api_kind kind, enum lookup lookup,
                                       const char *term);

/* Whether the cluster does not serve it, or it may not be read. */
bool round_lacks_kind(struct round *round, enum api_kind kind);
const struct value *round_read(struct round *round, const struct cached *cached);
void round_wake_at(struct round *round, int64_t unix_ms);

/* A witness is heard before any stage. Each other function consumes its JSON. */
void round_witness(struct round *round, enum api_kind kind, const char *ns, const char *name);
/* Call it before making what the subject owns. The collector takes all that a deleted object had,
 * and a stale cache would make it again and again. */
void round_witness_subject(struct round *round);
void round_next_stage(struct round *round);
/* Ends a stage after which the notices are true, even if a later deed fails. */
void round_commit(struct round *round);
void round_create(struct round *round, enum api_kind kind, json_t *object,
                  const char *failure_reason);
void round_ensure(struct round *round, enum api_kind kind, json_t *object, json_t *update,
                  const char *failure_reason);
void round_apply(struct round *round, enum api_kind kind, json_t *object);
void round_disown(struct round *round, enum api_kind kind, const char *name);

enum precondition {
    SAME_OBJECT,
    SAME_VERSION, /* Which also proves that the cache is current. */
};

void round_patch(struct round *round, const struct cached *target, const char *subresource,
                 enum precondition precondition, json_t *patch);
void round_delete(struct round *round, const struct cached *target, enum precondition precondition,
                  const char *propagation);
void round_evict(struct round *round, const struct cached *pod);

/* Patches the subject's status if it differs, and returns whether it does. */
bool round_set_status(struct round *round, const struct value *old_status, json_t *status);

void round_notice(struct round *round, bool warning, const char *reason, const char *format, ...)
    PRINTF_LIKE(4);

json_t *owner_references(const struct cached *owner);

/* An object of the kind with only its metadata, controlled by `owner`, and in its namespace. */
json_t *owned_object(const struct cached *owner, enum api_kind kind, const char *name);
