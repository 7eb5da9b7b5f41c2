#include "daemon/webhook.h"

#include "base/base64.h"
#include "daemon/replies.h"
#include "dialect/pod.h"
#include "sched/admission.h"

static void deny(json_t *response, const char *reason)
{
    json_object_set_new(response, "allowed", json_false());
    json_object_set_new(response, "status",
                        json_pack("{s:i, s:s, s:o}", "code", STATUS_FORBIDDEN, "reason",
                                  "Forbidden", "message", json_printable(reason)));
}

static void attach_patch(json_t *response, json_t *patch)
{
    struct arena arena = {0};
    bool is_empty = !json_array_size(patch);
    char *text = json_to_text_new(patch);
    if (!is_empty)
        json_object_update_new(response, json_pack("{s:s, s:s}", "patchType", "JSONPatch", "patch",
                                                   base64_encode(text, &arena)));
    free(text);
    arena_free(&arena);
}

/* Books that are not loaded yet hold no quota against anyone. The scheduler checks again. */
static void object_to_quota(const struct scheduler *scheduler, const struct pod *pod,
                            struct buf *out)
{
    struct explanation why = {0};
    if (scheduler->ready && !admit_cards(&scheduler->sched.ledger, pod, &why) &&
        why.reason == WAIT_FOR_QUOTA)
        buf_printf(out, "exceeding resource quota: %s", buf_text(&why.message));
    buf_free(&why.message);
}

static void review_pod(const struct webhook_rules *rules, const struct scheduler *scheduler,
                       const struct value *request, json_t *response)
{
    const struct dialect *dialect = scheduler->options.dialect;
    const struct value *value = value_get(request, "object");
    const char *ns = text_or(value_get_text(request, "namespace"),
                             value_get_text(value_get(value, "metadata"), "namespace"));
    struct pod *pod = pod_decode_template(
        dialect, value, value, (struct pod_identity){text_or(ns, "default"), "", "", NO_OWNER});
    struct buf objection = {0};
    if (webhook_concerns(rules, value, pod)) {
        webhook_object(rules, value, pod, &objection);
        if (!objection.length)
            object_to_quota(scheduler, pod, &objection);
        if (objection.length)
            deny(response, objection.bytes);
        else
            attach_patch(response, webhook_patch(rules, dialect, value, pod));
    }
    buf_free(&objection);
    object_free(&pod->object);
}

/* A pod's spec cannot be changed later, so anything else is let through. */
static bool creates_a_pod(const struct value *request)
{
    const struct value *object = value_get(request, "object");
    return value_is(object, VALUE_OBJECT) &&
           text_equal(text_or(value_get_text(object, "kind"), "Pod"), "Pod") &&
           text_equal(text_or(value_get_text(request, "operation"), "CREATE"), "CREATE");
}

void webhook_answer(const struct webhook_rules *rules, const struct scheduler *scheduler,
                    struct http_exchange *exchange)
{
    struct document document = {0};
    const struct value *review = request_json(exchange, &document);
    const struct value *request = value_get(review, "request");
    if (value_is(request, VALUE_OBJECT)) {
        const char *version = text_or(value_get_text(review, "apiVersion"), "admission.k8s.io/v1");
        json_t *response =
            json_pack("{s:o, s:b}", "uid",
                      json_printable(text_or(value_get_text(request, "uid"), "")), "allowed", true);
        if (creates_a_pod(request))
            review_pod(rules, scheduler, request, response);
        reply_json(exchange, STATUS_OK,
                   json_pack("{s:o, s:s, s:o}", "apiVersion", json_printable(version), "kind",
                             "AdmissionReview", "response", response));
    } else if (review) {
        http_reply_text(exchange, STATUS_BAD_REQUEST, "the AdmissionReview has no request");
    }
    document_free(&document);
}
