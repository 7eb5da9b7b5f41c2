/* An HTTP/1.1 listener that no client can stall or exhaust. Answers may be given later. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "net/http.h"
#include "net/loop.h"
#include "net/tls.h"

/* A whole request. It is the handler's until it is answered, even if its client goes away. */
struct http_exchange {
    const char *path;
    bool is_post; /* Else it is GET or HEAD. */
    const char *body;
    size_t body_length;
    bool trusted; /* See http_server_options. Never true of a web page's request. */
};

typedef void http_handler(void *context, struct http_exchange *exchange);

struct http_server_options {
    const char *address; /* See address.h. */
    struct tls *tls;     /* Borrowed; NULL for plain HTTP. */
    bool trusts_all;     /* Else only peers on loopback are trusted. */
    size_t body_bytes_max, trusted_body_bytes_max;
    http_handler *handler;
    void *context;
};

/* Returns NULL on an error. */
struct http_server *http_server_new(struct loop *loop, const struct http_server_options *options,
                                    struct err *err);
void http_server_free(struct http_server *server); /* Accepts NULL. */

int http_server_port(
    const struct http_server *server); /* The one that it got, if it asked for 0. */

/* Both are only for the handler's own call. The first gives NULL if there is no such header. */
const char *http_request_header(const struct http_exchange *exchange, const char *name);
void http_add_reply_header(struct http_exchange *exchange, const char *name, const char *value);

/* Each frees the exchange. The first takes the body's bytes. */
void http_reply(struct http_exchange *exchange, int status, const char *content_type,
                struct buf *body);
void http_reply_text(struct http_exchange *exchange, int status, const char *line);

bool http_peer_has_left(const struct http_exchange *exchange);
