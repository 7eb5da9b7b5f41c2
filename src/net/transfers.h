/* Carries requests by HTTP/1.1, through libcurl, where http2.h cannot. */
#pragma once

#include "net/endpoint.h"
#include "net/flight.h"
#include "net/multi.h"

/* Must not move. */
struct transfers {
    const struct endpoint *endpoint;
    struct multi multi;
};

void transfers_init(struct transfers *transfers, struct loop *loop,
                    const struct endpoint *endpoint);
void transfers_free(struct transfers *transfers); /* Cancel its flights first. */

void transfers_send(struct transfers *transfers, struct flight *flight, struct client_keys keys);
void transfers_cancel(struct flight *flight); /* Does nothing if it is not carried here. */
