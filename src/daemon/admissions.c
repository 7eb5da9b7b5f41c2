#include "daemon/admissions.h"

#include "base/number.h"
#include "control/admission.h"
#include "daemon/reviews.h"

/* A queue and its first Job are often applied in one go, and the Job can arrive before the watch
 * has shown the queue. So such a refusal is held back for a moment, and judged again. */
#define PATIENCE_MS SECOND_MS
#define RECHECK_MS 25
#define DEFERRED_MAX 64

struct deferral {
    struct http_exchange *exchange;
    int64_t until_ms, next_ms;
    struct link link;
};

/* A name that the server has yet to generate is five characters longer than its stem. */
static struct cached *identify(enum api_kind kind, const struct value *request,
                               const struct value *object)
{
    struct cached *subject = cached_decode(kind, object);
    const char *stem = value_get_text(value_get(object, "metadata"), "generateName");
    if (!*subject->name)
        subject->name = arena_printf(&subject->arena, "%sxxxxx", text_or(stem, ""));
    subject->ns =
        arena_strdup(&subject->arena, text_or(value_get_text(request, "namespace"), subject->ns));
    return subject;
}

/* Returns false if it should be judged again later. */
static bool judge(const struct controller *controller, const char *path,
                  const struct value *request, bool is_last_try, json_t *response)
{
    const struct value *object = value_get(request, "object");
    const struct value *old = value_get(request, "oldObject");
    const struct value *either = object ? object : old;
    enum api_kind kind =
        api_kind_named(value_get_text(either, "apiVersion"), value_get_text(either, "kind"));
    if (kind == API_KIND_COUNT || !text_empty(value_get_text(request, "subResource")))
        return true;
    struct cached *subject = identify(kind, request, either);
    struct round round = {&controller->mirror.cache, &controller->options.settings,
                          .subject = subject};
    struct verdict verdict = admission_review(&round, object, old);
    bool objects = verdict.objection && !text_ends_with(path, "/mutate") &&
                   (controller->ready || !verdict.rests_on_cache);
    bool is_settled = !objects || !verdict.rests_on_cache || is_last_try;
    if (objects)
        review_deny(response, verdict.objection);
    else if (!text_ends_with(path, "/validate"))
        review_attach_patch(response, json_incref(verdict.patch));
    if (verdict.warning && !text_ends_with(path, "/mutate"))
        json_object_set_new(response, "warnings",
                            json_pack("[o]", json_printable(verdict.warning)));
    json_decref(verdict.patch);
    round_free(&round);
    cached_free(subject);
    return is_settled;
}

/* Returns whether it has answered. */
static bool try_answer(const struct admissions *admissions, struct http_exchange *exchange,
                       bool is_last_try)
{
    struct document document = {0};
    const struct value *review = review_parse(exchange, &document);
    json_t *response = review ? review_allow(review) : NULL;
    bool is_settled = !review || judge(admissions->controller, exchange->path,
                                       value_get(review, "request"), is_last_try, response);
    if (review && is_settled)
        review_reply(exchange, review, json_incref(response));
    json_decref(response);
    document_free(&document);
    return is_settled;
}

bool admissions_take(struct admissions *admissions, struct http_exchange *exchange)
{
    const char *path = exchange->path;
    if (!text_equal(path, "/admit") && !text_ends_with(path, "/mutate") &&
        !text_ends_with(path, "/validate"))
        return false;
    if (!try_answer(admissions, exchange, admissions->deferred.count >= DEFERRED_MAX)) {
        int64_t now_ms = platform_now_ms(admissions->controller->platform);
        struct deferral *deferral = mem_alloc(1, sizeof *deferral);
        *deferral =
            (struct deferral){exchange, now_ms + PATIENCE_MS, .next_ms = now_ms + RECHECK_MS};
        list_append(&admissions->deferred, &deferral->link);
    }
    return true;
}

static int64_t retry_due(struct admissions *admissions, int64_t now_ms)
{
    while (admissions->deferred.first) {
        struct deferral *first = CONTAINER_OF(admissions->deferred.first, struct deferral, link);
        if (first->next_ms > now_ms)
            return first->next_ms;
        list_pop(&admissions->deferred);
        if (try_answer(admissions, first->exchange, now_ms >= first->until_ms)) {
            free(first);
            continue;
        }
        first->next_ms = now_ms + RECHECK_MS;
        list_append(&admissions->deferred, &first->link);
    }
    return NEVER;
}

int64_t admissions_tick(struct admissions *admissions)
{
    return retry_due(admissions, platform_now_ms(admissions->controller->platform));
}

void admissions_dismiss(struct admissions *admissions)
{
    retry_due(admissions, NEVER);
}
