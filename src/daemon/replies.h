/* JSON in and out of an HTTP exchange. */
#pragma once

#include "base/document.h"
#include "base/json.h"
#include "net/http_server.h"

/* Parses the body into the empty document. If it is no JSON object within our limits, answers the
 * exchange with 400 and returns NULL. The caller frees the document either way. */
const struct value *request_json(struct http_exchange *exchange, struct document *document);

void reply_json(struct http_exchange *exchange, int status, json_t *tree); /* Consumes the tree. */
