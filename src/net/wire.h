/*
 * A TLS connection to the server, as a stream of bytes for HTTP/2.
 *
 * libcurl makes it, so names, proxies and certificates are dealt with as for any transfer.
 */
#pragma once

#include "base/buf.h"
#include "net/endpoint.h"
#include "net/multi.h"

enum wire_state {
    WIRE_DIALLING,
    WIRE_OPEN,
    WIRE_NO_HTTP2, /* The server has chosen another protocol. */
    WIRE_UNREACHED,
    WIRE_BROKEN, /* After it was open. */
};

/* Must not move. */
struct wire {
    enum wire_state state;
    struct err error; /* Why it is unreached or broken. */
    struct buf out;   /* The owner's to fill, but only while it is empty. */

    struct multi multi;
    CURL *easy;
    char curl_error[CURL_ERROR_SIZE];
    bool speaks_http2;
    size_t sent_bytes;
    struct event *readable, *writable, *soon;
    void (*on_news)(void *context);
    void *context;
};

/* Whether there can be such a connection to this server, with the libcurl that is loaded. */
bool wire_is_possible(const struct endpoint *endpoint);

/* `on_news` runs when the state has changed, or there may be bytes or room. It may free this. */
void wire_init(struct wire *wire, struct loop *loop, void (*on_news)(void *context), void *context);
void wire_dial(struct wire *wire, const struct endpoint *endpoint, struct client_keys keys);
void wire_free(struct wire *wire);

/* Returns 0 once there is nothing more. Whoever stops sooner must call wire_call_soon(), as what
 * is left may have been taken from the socket already. */
size_t wire_read(struct wire *wire, char *bytes, size_t room);

/* Sends what it can of `out`, and returns whether that is empty now. */
bool wire_flush(struct wire *wire);

void wire_call_soon(struct wire *wire); /* In the loop's next turn. */
void wire_break(struct wire *wire, const char *why);
