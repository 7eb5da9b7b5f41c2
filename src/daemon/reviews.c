#include "daemon/reviews.h"

#include "base/base64.h"
#include "base/text.h"
#include "daemon/replies.h"
#include "net/http.h"

const struct value *review_parse(struct http_exchange *exchange, struct document *document)
{
    if (!exchange->is_post) {
        http_reply_text(exchange, STATUS_BAD_METHOD, "use POST");
        return NULL;
    }
    const struct value *review = request_json(exchange, document);
    if (!review || value_is(value_get(review, "request"), VALUE_OBJECT))
        return review;
    http_reply_text(exchange, STATUS_BAD_REQUEST, "the AdmissionReview has no request");
    return NULL;
}

json_t *review_allow(const struct value *review)
{
    const char *uid = value_get_text(value_get(review, "request"), "uid");
    return json_pack("{s:o, s:b}", "uid", json_printable(text_or(uid, "")), "allowed", true);
}

void review_deny(json_t *response, const char *reason)
{
    json_object_set_new(response, "allowed", json_false());
    json_object_set_new(response, "status",
                        json_pack("{s:i, s:s, s:o}", "code", STATUS_FORBIDDEN, "reason",
                                  "Forbidden", "message", json_printable(reason)));
}

void review_attach_patch(json_t *response, json_t *patch)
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

void review_reply(struct http_exchange *exchange, const struct value *review, json_t *response)
{
    const char *version = text_or(value_get_text(review, "apiVersion"), "admission.k8s.io/v1");
    reply_json(exchange, STATUS_OK,
               json_pack("{s:o, s:s, s:o}", "apiVersion", json_printable(version), "kind",
                         "AdmissionReview", "response", response));
}
