/* The envelope of an AdmissionReview. */
#pragma once

#include "base/document.h"
#include "base/json.h"
#include "net/http_server.h"

/* As request_json(), for a review that has a request. */
const struct value *review_parse(struct http_exchange *exchange, struct document *document);

json_t *review_allow(const struct value *review); /* A response, for the next two to edit. */
void review_deny(json_t *response, const char *reason);
void review_attach_patch(json_t *response,
                         json_t *patch); /* Consumes the patch, which may be empty. */

void review_reply(struct http_exchange *exchange, const struct value *review,
                  json_t *response); /* Consumes that. */
