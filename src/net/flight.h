/* One attempt at a request, as the client hands it to a carrier: http2.h or transfers.h. */
#pragma once

#include <stdint.h>

#include "base/list.h"

struct header {
    const char *name, *value;
};

enum outcome {
    OUTCOME_ANSWERED, /* In whole. */
    OUTCOME_FAILED,
    OUTCOME_TURNED_AWAY, /* Its connection was ending, and no answer began. Another may do. */
    OUTCOME_NO_ROOM,     /* On the connection that it waited for. Nothing was sent. */
    OUTCOME_NO_HTTP2,    /* Likewise. */
};

/* All that it points to must last until it has ended or is cancelled. */
struct flight {
    const char *method, *path;
    const char *body; /* Or NULL. */
    size_t body_length;
    struct header *headers;
    size_t header_count;
    bool only_once;

    /* Returns false to fail the flight. It must not send or cancel. */
    bool (*on_body)(struct flight *flight, const char *bytes, size_t length);
    /* Runs from the loop, once the carrier has let go. `error` says why no answer came. */
    void (*on_end)(struct flight *flight, enum outcome outcome, const char *error);

    /* The carrier fills these in before the body. */
    int status;
    int64_t retry_after_s;

    /* The carriers' own. */
    struct transfer *transfer;
    struct stream {
        struct http2_connection *connection; /* NULL once it has ended. */
        struct link link;
        int32_t id; /* 0 until the connection is open. */
        size_t sent_bytes;
        enum outcome outcome;
        const char *error; /* A constant. */
    } stream;
};
