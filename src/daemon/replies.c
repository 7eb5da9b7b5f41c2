#include "daemon/replies.h"

#include "kube/api.h"

#define DEPTH_MAX 200
#define VALUES_MAX 10000000 /* A NodeList of 5,000 has about three million. */

const struct value *request_json(struct http_exchange *exchange, struct document *document)
{
    struct err err;
    document->depth_max = DEPTH_MAX;
    document->values_max = VALUES_MAX;
    const struct value *root =
        document_parse(document, exchange->body, exchange->body_length, &err);
    if (value_is(root, VALUE_OBJECT))
        return root;
    if (root)
        err_set(&err, "the body is not a JSON object");
    reply_json(exchange, STATUS_BAD_REQUEST, json_pack("{s:s}", "Error", err.text));
    return NULL;
}

void reply_json(struct http_exchange *exchange, int status, json_t *tree)
{
    struct buf body = {0};
    json_append_new(&body, tree);
    http_reply(exchange, status, CONTENT_JSON, &body);
}
