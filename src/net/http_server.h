/* A small listener for GET requests that no client can stall or exhaust. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "net/loop.h"

struct http_page {
    int status;
    const char *content_type;
    struct buf body;
};

/* Fills in the page for `path`. It starts as a plain-text 404. */
typedef void http_router(void *context, const char *path, struct http_page *page);

/* `address` is HOST:PORT, [HOST]:PORT, or :PORT for every address. Returns NULL on an error. */
struct http_server *http_server_new(struct loop *loop, const char *address, http_router *router,
                                    void *context, struct err *err);
void http_server_free(struct http_server *server); /* Accepts NULL. */

bool http_address_is_valid(const char *address);
