/* libcurl's multi interface, driven by the loop. */
#pragma once

#include <curl/curl.h>

#include "net/loop.h"

/* `context` is the transfer's CURLOPT_PRIVATE. It must not free the multi. */
typedef void multi_callback(void *context, CURLcode result);

/* Must not move. */
struct multi {
    CURLM *handle;
    struct loop *loop;
    struct event *timer;
    multi_callback *on_done;
};

void multi_init(struct multi *multi, struct loop *loop, multi_callback *on_done);
void multi_free(struct multi *multi); /* Closes its connections. It must have no transfer left. */
