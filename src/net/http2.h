/*
 * Carries requests by HTTP/2: on one connection, unless that is full or ending.
 *
 * libcurl can do so too, but it sets up each transfer afresh, writes each by itself, and looks at
 * all of them whenever one has news. Here a turn's requests leave in one write.
 */
#pragma once

#include "net/endpoint.h"
#include "net/flight.h"
#include "net/loop.h"

/* Set the first two fields and zero the rest. Must not move. */
struct http2 {
    struct loop *loop;
    const struct endpoint *endpoint; /* For which wire_is_possible(). */
    struct list connections;
};

/* `keys` are for a new connection. */
void http2_send(struct http2 *http2, struct flight *flight, struct client_keys keys);
void http2_cancel(struct flight *flight); /* Does nothing if it is not carried here. */

/* Its connections take no more flights, and each closes after its last. */
void http2_retire(struct http2 *http2);

void http2_close(struct http2 *http2); /* Cancel its flights first. It can be used again. */
