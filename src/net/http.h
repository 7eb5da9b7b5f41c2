/* An HTTP exchange as its callers see it, whoever carries it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum http_status {
    STATUS_NONE = 0, /* No whole answer came. The request may have been carried out even so. */
    STATUS_OK = 200,
    STATUS_CREATED = 201,
    STATUS_REDIRECT = 300,
    STATUS_NOT_MODIFIED = 304,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_BAD_METHOD = 405,
    STATUS_TIMEOUT = 408,
    STATUS_CONFLICT = 409,
    STATUS_GONE = 410,
    STATUS_TOO_MANY = 429,
    STATUS_SERVER_ERROR = 500,
    STATUS_UNAVAILABLE = 503,
    STATUS_GATEWAY_TIMEOUT = 504,
};

/* Each lane has its own connections, so that a burst on one cannot starve another. */
enum lane {
    LANE_LEASE,
    LANE_WATCH,
    LANE_WRITE,
    LANE_COUNT,
};

struct http_response {
    int status;
    const char *body;  /* Cut short if it is large; empty if it went to on_data. */
    const char *error; /* With STATUS_NONE, what went wrong. */
    int64_t retry_after_ms;
};

/* Its strings are copied when it is sent. Neither callback runs before the send returns. */
struct http_request {
    enum lane lane;
    const char *method, *path;
    const char *content_type, *body; /* Or NULL. */
    int64_t silence_ms;              /* Fail after this long without a byte. */

    /* Optional. Takes the body of a success piece by piece, and returns false to end the call.
     * It must not send or cancel. */
    bool (*on_data)(void *context, const char *bytes, size_t length);

    /* Called once, unless the call is cancelled. The call's handle is dead by then. */
    void (*on_done)(void *context, const struct http_response *response);
    void *context;

    const char *accept; /* NULL for plain JSON. */
    bool only_once;     /* It is not sent again if its connection breaks under it. */
};

struct http_call; /* Opaque; each carrier has its own. */

static inline bool status_is_success(int status)
{
    return status >= STATUS_OK && status < STATUS_REDIRECT;
}
