/* An HTTP/2 server with TLS, on loopback, that misbehaves as each request's path says. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "base/buf.h"
#include "base/list.h"
#include "net/certificate.h"
#include "net/loop.h"
#include "net/tls.h"

#define PATH_ECHO "/echo"            /* Answers with the request's body. */
#define PATH_THROTTLE "/throttle"    /* Answers 429, with "Retry-After: 7". */
#define PATH_HANG "/hang"            /* Never answers. */
#define PATH_CUT "/cut"              /* Ends the stream without an error, in mid-answer. */
#define PATH_DROP "/drop"            /* Closes the connection. */
#define PATH_REFUSE_ONCE "/refuse"   /* Refuses the stream the first time, and then echoes. */
#define PATH_GO_AWAY_ONCE "/go-away" /* Likewise, by a GOAWAY that spares the earlier streams. */

/* Must not move. */
struct http2_server {
    char *url;
    struct certificate certificate;
    uint32_t streams_max;
    size_t accepted, requests, cancelled; /* So far. */
    struct buf headers;                   /* Of the last request, each as "name: value\n". */
    struct list connections;

    struct tls tls;
    struct evconnlistener *listener;
    bool has_refused;
};

void http2_server_start(struct http2_server *server, struct loop *loop);
void http2_server_stop(struct http2_server *server);
