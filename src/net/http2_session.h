/* A client's side of one HTTP/2 connection: flights to bytes and back, with no socket. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "base/buf.h"
#include "net/endpoint.h"
#include "net/flight.h"

/* Must not move. */
struct http2_session {
    const struct endpoint *endpoint;
    nghttp2_session *handle;
    bool has_settings; /* The server's have come, so its limit on streams is known. */
    struct list flying;
    struct list ended; /* With their outcomes, for the owner to take. Any call may add to it. */
};

void http2_session_init(struct http2_session *session, const struct endpoint *endpoint);
void http2_session_free(struct http2_session *session); /* Take its flights out first. */

bool http2_session_is_ending(const struct http2_session *session); /* It takes no more flights. */
bool http2_session_has_room(const struct http2_session *session, size_t waiting);

void http2_session_start(struct http2_session *session, struct flight *flight);
void http2_session_cancel(struct http2_session *session, struct flight *flight);

/* Both return why the connection is of no more use, or NULL. `out` is filled up to a bound. */
const char *http2_session_receive(struct http2_session *session, const char *bytes, size_t length);
const char *http2_session_send(struct http2_session *session, struct buf *out);
