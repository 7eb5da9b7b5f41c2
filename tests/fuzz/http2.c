/* The frames as an API server's. Each request is in one place, and an answer has a status. */
#include <string.h>

#include "fuzz.h"
#include "net/http2_session.h"

#define STATUS_LEAST 100
#define STATUS_MOST 999
#define CANCELLED 2

static bool take_body(struct flight *flight, const char *bytes, size_t length)
{
    CHECK(flight->stream.link.list && flight->status);
    return !memchr(bytes, '!', length);
}

static bool exchange(struct http2_session *session, const char *bytes, size_t length)
{
    struct buf out = {0};
    bool is_open =
        !http2_session_receive(session, bytes, length) && !http2_session_send(session, &out);
    buf_free(&out);
    return is_open;
}

static void check_flight(const struct http2_session *session, const struct flight *flight)
{
    const struct stream *stream = &flight->stream;
    if (stream->link.list == &session->flying)
        return;
    CHECK(stream->link.list == &session->ended);
    if (stream->outcome == OUTCOME_ANSWERED)
        CHECK(flight->status >= STATUS_LEAST && flight->status <= STATUS_MOST);
    else
        CHECK(stream->error && (stream->outcome == OUTCOME_FAILED || !flight->status));
}

void check_http2_client(const struct buf *sample)
{
    static char long_body[1 << 17]; /* More than the server's first window. */
    static const struct endpoint endpoint = {.base_path = "", .authority = "server"};
    struct flight flights[] = {
        {"GET", "/watch", .on_body = take_body},
        {"POST", "/long", long_body, sizeof long_body, .on_body = take_body},
        [CANCELLED] = {"PUT", "/cancelled", "{}", sizeof "{}" - 1, .on_body = take_body},
    };
    struct http2_session session;
    size_t half = sample->length / 2;
    http2_session_init(&session, &endpoint);
    for (size_t i = 0; i < COUNT_OF(flights); i++)
        http2_session_start(&session, &flights[i]);
    CHECK(exchange(&session, EMPTY_SETTINGS, sizeof EMPTY_SETTINGS - 1));
    bool is_open = exchange(&session, sample->bytes, half);
    http2_session_cancel(&session, &flights[CANCELLED]);
    if (is_open)
        exchange(&session, sample->bytes + half, sample->length - half);
    CHECK(!flights[CANCELLED].stream.link.list);
    for (size_t i = 0; i < CANCELLED; i++) {
        check_flight(&session, &flights[i]);
        list_remove(&flights[i].stream.link);
    }
    http2_session_free(&session);
}
