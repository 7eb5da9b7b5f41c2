#include "daemon/errand.h"

#include <string.h>

#include "base/log.h"
#include "dialect/membership.h"
#include "kube/api.h"

/* Some deeds take a second request, and a third. */
enum step {
    STEP_READ,
    STEP_CREATE,
    STEP_PATCH,
    STEP_APPLY,
    STEP_DELETE,
    STEP_EVICT,
};

static const struct {
    const char *verb, *method, *content_type, *query;
} steps[] = {
    [STEP_READ] = {"read", "GET", NULL, ""},
    [STEP_CREATE] = {"create", "POST", CONTENT_JSON, ""},
    [STEP_PATCH] = {"update", "PATCH", CONTENT_MERGE_PATCH, ""},
    [STEP_APPLY] = {"apply", "PATCH", CONTENT_APPLY, "?force=true&fieldManager=" FIELD_MANAGER},
    [STEP_DELETE] = {"delete", "DELETE", CONTENT_JSON, ""},
    [STEP_EVICT] = {"evict", "POST", CONTENT_JSON, ""},
};

struct deed_in_hand {
    struct errand *errand;
    const struct deed *deed;
    enum step step;
};

static bool on_answer(void *context, const struct write *write,
                      const struct http_response *response);

static void send_step(struct deed_in_hand *hand, enum step step, const char *body)
{
    const struct deed *deed = hand->deed;
    const struct api_kind_info *kind = &api_kinds[deed->api_kind];
    const struct api_target target = {kind->api_version, kind->resource,
                                      kind->is_global ? NULL : deed->ns,
                                      step == STEP_CREATE ? NULL : deed->name, deed->subresource};
    char *path = api_path(target);
    hand->step = step;
    hand->errand->unanswered++;
    writer_add(hand->errand->writer,
               (struct write){URGENCY_PLACEMENT, steps[step].method, steps[step].content_type,
                              text_printf("%s%s", path, steps[step].query), mem_strdup(body),
                              .on_done = on_answer, .context = hand,
                              .is_eviction = step == STEP_EVICT});
    free(path);
}

static void start_deed(struct errand *errand, const struct deed *deed)
{
    static const enum step first_steps[] = {
        [DEED_WITNESS] = STEP_READ,  [DEED_CREATE] = STEP_CREATE, [DEED_PATCH] = STEP_PATCH,
        [DEED_DELETE] = STEP_DELETE, [DEED_ENSURE] = STEP_CREATE, [DEED_DISOWN] = STEP_READ,
        [DEED_APPLY] = STEP_APPLY,   [DEED_EVICT] = STEP_EVICT,
    };
    struct deed_in_hand *hand = arena_alloc(&errand->round.arena, 1, sizeof *hand);
    *hand = (struct deed_in_hand){errand, .deed = deed};
    send_step(hand, first_steps[deed->kind], deed->body);
}

/* Returns false if no stage is left. */
static bool start_stage(struct errand *errand)
{
    const struct round *round = &errand->round;
    for (; !errand->unanswered && errand->stage <= round->stage + 1; errand->stage++) {
        for (size_t i = 0; i < round->deeds.count; i++) {
            if (round->deeds.items[i].stage == errand->stage)
                start_deed(errand, &round->deeds.items[i]);
        }
    }
    return errand->unanswered > 0;
}

void errand_start(struct errand *errand)
{
    CHECK(start_stage(errand));
}

bool errand_has_committed(const struct errand *errand)
{
    size_t failed_stage = errand->stage - 1;
    return errand->round.decisive_stage && failed_stage > errand->round.decisive_stage;
}

static void note_stale(struct errand *errand)
{
    if (errand->result == ERRAND_DONE)
        errand->result = ERRAND_STALE;
}

static void note_refusal(const struct deed_in_hand *hand, const char *why)
{
    struct errand *errand = hand->errand;
    const struct deed *deed = hand->deed;
    if (errand->refused && errand->refused < deed)
        return;
    errand->result = ERRAND_REFUSED;
    errand->refused = deed;
    errand->refusal = (struct notice){
        true, deed->failure_reason,
        arena_printf(&errand->round.arena, "cannot %s %s %s: %s", steps[hand->step].verb,
                     api_kinds[deed->api_kind].name, deed->name, why)};
}

static const char *owner_of(const struct value *object)
{
    return value_get_text(controller_reference(value_get(object, "metadata")), "uid");
}

/* One that nobody controls is taken as it is, unless it would have to be changed. */
static void go_on_ensuring(struct deed_in_hand *hand, const struct value *object)
{
    const char *owner = owner_of(object);
    const char *update = hand->deed->update;
    if (!object)
        note_stale(hand->errand);
    else if (!text_equal(owner, hand->errand->owner_uid) && (owner || update))
        note_refusal(hand, "one of that name exists, and belongs to something else");
    else if (update)
        send_step(hand, STEP_PATCH, update);
}

static void go_on_disowning(struct deed_in_hand *hand, const struct value *object)
{
    if (!text_equal(owner_of(object), hand->errand->owner_uid))
        return;
    char *options = json_to_text_new(
        json_pack("{s:{s:o}}", "preconditions", "uid",
                  json_printable(value_get_text(value_get(object, "metadata"), "uid"))));
    send_step(hand, STEP_DELETE, options);
    free(options);
}

/* 0 if there is none, or the cache cannot show it. */
static int64_t visible_version(enum api_kind kind, const struct value *object)
{
    return api_is_watched(kind, object) ? object_version(object) : 0;
}

/* `object` is NULL if there is none. */
static void hear_reading(struct deed_in_hand *hand, const struct value *object)
{
    if (hand->deed->kind == DEED_ENSURE)
        go_on_ensuring(hand, object);
    else if (hand->deed->kind == DEED_DISOWN)
        go_on_disowning(hand, object);
    else if (visible_version(hand->deed->api_kind, object) != hand->deed->version)
        note_stale(hand->errand);
}

static bool removes(enum step step)
{
    return step == STEP_DELETE || step == STEP_EVICT;
}

static void hear_deletion(const struct deed_in_hand *hand)
{
    const struct deed *deed = hand->deed;
    struct cache *cache = &hand->errand->mirror->cache;
    struct cached *cached =
        cache_get(cache, deed->api_kind,
                  api_key(deed->api_kind, deed->ns, deed->name, &hand->errand->round.arena));
    if (cached && text_equal(cached->uid, deed->uid))
        cache_note_deletion(cache, cached);
}

static void hear_success(struct deed_in_hand *hand, const struct http_response *response)
{
    struct document document = {0};
    struct err err;
    const struct value *object =
        document_parse(&document, response->body, strlen(response->body), &err);
    if (removes(hand->step))
        hear_deletion(hand);
    else if (!object)
        note_stale(hand->errand);
    else if (hand->step == STEP_READ)
        hear_reading(hand, object);
    else
        mirror_put_answer(hand->errand->mirror, hand->deed->api_kind, object);
    document_free(&document);
}

/* Whether the user is to be told. A name that is taken is news only if the watch never shows by
 * what, and a server's error only if it lasts, as it does while an admission webhook is down. */
static bool is_refusal(const struct deed_in_hand *hand, const struct http_response *response)
{
    if (hand->step == STEP_EVICT && api_failure_is_budget(response))
        return true;
    if (hand->step != STEP_CREATE && hand->step != STEP_APPLY)
        return !api_failure_is_passing(response) && !api_object_moved_on(response);
    if (response->status == STATUS_CONFLICT || response->status == STATUS_SERVER_ERROR)
        return hand->errand->is_retry;
    return !api_failure_is_passing(response);
}

static void hear_failure(struct deed_in_hand *hand, const struct http_response *response)
{
    bool is_absent = response->status == STATUS_NOT_FOUND;
    bool is_taken = response->status == STATUS_CONFLICT && hand->step == STEP_CREATE;
    if (is_absent && hand->step == STEP_READ) {
        hear_reading(hand, NULL);
    } else if (is_absent && removes(hand->step)) {
        hear_deletion(hand);
    } else if (is_taken && hand->deed->kind == DEED_ENSURE) {
        send_step(hand, STEP_READ, NULL);
    } else if (is_refusal(hand, response)) {
        note_refusal(hand, api_failure(response).text);
    } else {
        log_debug("%s %s: %s", api_kinds[hand->deed->api_kind].name, hand->deed->name,
                  api_failure(response).text);
        note_stale(hand->errand);
    }
}

static bool on_answer(void *context, const struct write *write,
                      const struct http_response *response)
{
    (void)write;
    struct deed_in_hand *hand = context;
    struct errand *errand = hand->errand;
    errand->unanswered--;
    if (status_is_success(response->status))
        hear_success(hand, response);
    else
        hear_failure(hand, response);
    if (!errand->unanswered && (errand->result != ERRAND_DONE || !start_stage(errand)))
        errand->on_end(errand->context);
    return false;
}
