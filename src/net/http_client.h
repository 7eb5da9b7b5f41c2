/* Many requests at once to one server: by HTTP/2 if it speaks that, else by HTTP/1.1. */
#pragma once

#include "base/text.h"
#include "net/endpoint.h"
#include "net/http.h"
#include "net/loop.h"

/* Who sends a request. All is copied, and anything may be NULL. */
struct http_identity {
    const char *authorization; /* The header's value. */
    struct client_keys keys;
    struct strings headers; /* Each "Name: value". */
};

/* The loop and the endpoint must outlive the client. */
struct http_client *http_client_new(struct loop *loop, const struct endpoint *endpoint);
void http_client_free(struct http_client *client); /* Accepts NULL. Cancels every call. */

struct http_call *http_client_send(struct http_client *client, const struct http_request *request,
                                   const struct http_identity *identity);
void http_client_cancel(struct http_call *call);

/* Whether any request was answered with 401 since the last time that this was asked. */
bool http_client_take_unauthorized(struct http_client *client);
