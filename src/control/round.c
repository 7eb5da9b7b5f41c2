#include "control/round.h"

#include <string.h>

#include "base/merge_patch.h"

void round_free_readings(struct round *round)
{
    for (size_t i = 0; i < round->documents.count; i++)
        document_free(round->documents.items[i]);
    VEC_FREE(&round->documents);
    VEC_FREE(&round->topics);
    VEC_FREE(&round->forgotten);
}

void round_free(struct round *round)
{
    round_free_readings(round);
    VEC_FREE(&round->deeds);
    VEC_FREE(&round->notices);
    arena_free(&round->arena);
}

/* Takes over the text. */
static const char *keep(struct round *round, char *text)
{
    const char *kept = arena_strdup(&round->arena, text);
    free(text);
    return kept;
}

static const struct cached *peek(struct round *round, enum api_kind kind, const char *key)
{
    const struct cached *cached = cache_get(round->cache, kind, key);
    return cached && !cached->is_gone ? cached : NULL;
}

const struct cached *round_get(struct round *round, enum api_kind kind, const char *ns,
                               const char *name)
{
    const char *key = api_key(kind, ns, name, &round->arena);
    VEC_PUSH(&round->topics, keep(round, cache_topic(kind, BY_KEY, key)));
    return peek(round, kind, key);
}

const struct cached *const *round_find(struct round *round, enum api_kind kind, enum lookup lookup,
                                       const char *term)
{
    VEC_PUSH(&round->topics, keep(round, cache_topic(kind, lookup, term)));
    return (const struct cached *const *)cache_find(round->cache, kind, lookup, term,
                                                    &round->arena);
}

const struct value *round_read(struct round *round, const struct cached *cached)
{
    struct err err;
    struct document *document = arena_alloc(&round->arena, 1, sizeof *document);
    VEC_PUSH(&round->documents, document);
    return cached ? document_parse(document, cached->json, strlen(cached->json), &err) : NULL;
}

void round_wake_at(struct round *round, int64_t unix_ms)
{
    if (!round->wake_unix_ms || unix_ms < round->wake_unix_ms)
        round->wake_unix_ms = unix_ms;
}

/* The deed must not point into the cache, which changes while it is being done. */
static void add(struct round *round, struct deed deed, json_t *body)
{
    deed.ns = arena_strdup(&round->arena, deed.ns);
    deed.name = arena_strdup(&round->arena, deed.name);
    deed.uid = arena_strdup(&round->arena, deed.uid);
    deed.body = body ? keep(round, json_to_text_new(body)) : NULL;
    deed.stage = deed.kind == DEED_WITNESS ? 0 : round->stage + 1;
    VEC_PUSH(&round->deeds, deed);
}

void round_witness(struct round *round, enum api_kind kind, const char *ns, const char *name)
{
    const struct cached *cached = peek(round, kind, api_key(kind, ns, name, &round->arena));
    add(round,
        (struct deed){DEED_WITNESS, kind, ns, name, .version = cached ? cached->version : 0,
                      "FailedRead"},
        NULL);
}

void round_witness_subject(struct round *round)
{
    if (!round->is_witnessed)
        round_witness(round, round->subject->kind, round->subject->ns, round->subject->name);
    round->is_witnessed = true;
}

void round_next_stage(struct round *round)
{
    round->stage++;
}

void round_commit(struct round *round)
{
    round->decisive_stage = ++round->stage;
}

static struct deed deed_on(enum deed_kind deed_kind, enum api_kind kind, const json_t *object,
                           const char *failure_reason)
{
    const json_t *metadata = json_object_get(object, "metadata");
    return (struct deed){deed_kind, kind, json_string_value(json_object_get(metadata, "namespace")),
                         json_string_value(json_object_get(metadata, "name")),
                         .failure_reason = failure_reason};
}

void round_create(struct round *round, enum api_kind kind, json_t *object,
                  const char *failure_reason)
{
    add(round, deed_on(DEED_CREATE, kind, object, failure_reason), object);
}

void round_ensure(struct round *round, enum api_kind kind, json_t *object, json_t *update,
                  const char *failure_reason)
{
    struct deed deed = deed_on(DEED_ENSURE, kind, object, failure_reason);
    deed.update = update ? keep(round, json_to_text_new(update)) : NULL;
    add(round, deed, object);
}

void round_apply(struct round *round, enum api_kind kind, json_t *object)
{
    add(round, deed_on(DEED_APPLY, kind, object, "FailedApply"), object);
}

void round_disown(struct round *round, enum api_kind kind, const char *name)
{
    add(round,
        (struct deed){DEED_DISOWN, kind, round->subject->ns, name,
                      .failure_reason = "FailedDelete"},
        NULL);
}

static json_t *identity_of(const struct cached *target, enum precondition precondition)
{
    return json_pack("{s:o, s:o*}", "uid", json_printable(target->uid), "resourceVersion",
                     precondition == SAME_VERSION ? json_decimal(target->version) : NULL);
}

void round_patch(struct round *round, const struct cached *target, const char *subresource,
                 enum precondition precondition, json_t *patch)
{
    json_object_update_new(json_open_object(patch, "metadata"), identity_of(target, precondition));
    add(round,
        (struct deed){DEED_PATCH, target->kind, target->ns, target->name, subresource,
                      .failure_reason = "FailedUpdate"},
        patch);
}

void round_delete(struct round *round, const struct cached *target, enum precondition precondition,
                  const char *propagation)
{
    json_t *options = json_pack("{s:s, s:s, s:o, s:s*}", "apiVersion", "v1", "kind",
                                "DeleteOptions", "preconditions", identity_of(target, precondition),
                                "propagationPolicy", propagation);
    add(round,
        (struct deed){DEED_DELETE, target->kind, target->ns, target->name, .uid = target->uid,
                      .failure_reason = "FailedDelete"},
        options);
}

void round_evict(struct round *round, const struct cached *pod)
{
    json_t *eviction = json_pack("{s:s, s:s, s:{s:o}, s:{s:o}}", "apiVersion", "policy/v1", "kind",
                                 "Eviction", "metadata", "name", json_printable(pod->name),
                                 "deleteOptions", "preconditions", identity_of(pod, SAME_OBJECT));
    add(round,
        (struct deed){DEED_EVICT, pod->kind, pod->ns, pod->name, "eviction", .uid = pod->uid,
                      .failure_reason = "FailedEvict"},
        eviction);
}

bool round_set_status(struct round *round, const struct value *old_status, json_t *status)
{
    json_t *old = old_status ? json_from_value(old_status) : json_object();
    json_t *change = merge_patch_between(old, status);
    json_decref(old);
    json_decref(status);
    if (change)
        round_patch(round, round->subject, "status", SAME_VERSION,
                    json_pack("{s:o}", "status", change));
    return change != NULL;
}

bool round_lacks_kind(struct round *round, enum api_kind kind)
{
    round_find(round, kind, BY_INDEX, INDEX_OF_PRESENCE);
    return round->cache->is_absent[kind];
}

void round_notice(struct round *round, bool warning, const char *reason, const char *format, ...)
{
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    VEC_PUSH(&round->notices, (struct notice){warning, arena_strdup(&round->arena, reason),
                                              keep(round, buf_take(&message))});
}

json_t *owner_references(const struct cached *owner)
{
    const struct api_kind_info *kind = &api_kinds[owner->kind];
    return json_pack("[{s:s, s:s, s:o, s:o, s:b, s:b}]", "apiVersion", kind->api_version, "kind",
                     kind->name, "name", json_printable(owner->name), "uid",
                     json_printable(owner->uid), "controller", true, "blockOwnerDeletion", true);
}

json_t *owned_object(const struct cached *owner, enum api_kind kind, const char *name)
{
    json_t *metadata =
        json_pack("{s:o, s:o, s:o}", "name", json_printable(name), "namespace",
                  json_printable(owner->ns), "ownerReferences", owner_references(owner));
    return json_pack("{s:s, s:s, s:o}", "apiVersion", api_kinds[kind].api_version, "kind",
                     api_kinds[kind].name, "metadata", metadata);
}
