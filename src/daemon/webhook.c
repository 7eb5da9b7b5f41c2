#include "daemon/webhook.h"

#include "daemon/reviews.h"
#include "dialect/pod.h"
#include "sched/admission.h"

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
            review_deny(response, objection.bytes);
        else
            review_attach_patch(response, webhook_patch(rules, dialect, value, pod));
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
    const struct value *review = review_parse(exchange, &document);
    if (review) {
        json_t *response = review_allow(review);
        if (creates_a_pod(value_get(review, "request")))
            review_pod(rules, scheduler, value_get(review, "request"), response);
        review_reply(exchange, review, response);
    }
    document_free(&document);
}
