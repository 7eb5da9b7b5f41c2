#include "net/http2_session.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

/* Bytes are used as they come, so a window only bounds what can be on its way. */
#define WINDOW_BYTES (16 << 20)
#define SEND_BYTES_MAX 65536
#define OWN_FIELDS_MAX 6
#define STATUS_LEAST 100

static struct flight *flight_of(nghttp2_session *handle, int32_t stream)
{
    return nghttp2_session_get_stream_user_data(handle, stream);
}

static void end(struct http2_session *session, struct flight *flight, enum outcome outcome,
                const char *error)
{
    flight->stream.outcome = outcome;
    flight->stream.error = error;
    list_append(&session->ended, &flight->stream.link);
}

void http2_session_cancel(struct http2_session *session, struct flight *flight)
{
    if (flight->stream.link.list == &session->flying) {
        nghttp2_session_set_stream_user_data(session->handle, flight->stream.id, NULL);
        nghttp2_submit_rst_stream(session->handle, NGHTTP2_FLAG_NONE, flight->stream.id,
                                  NGHTTP2_CANCEL);
    }
    list_remove(&flight->stream.link);
}

/* nghttp2 lets any three digits pass, but a status of 0 would mean that no answer has begun. */
static void take_status(struct http2_session *session, struct flight *flight, const char *text)
{
    int64_t status;
    if (text_to_int(text, &status) && status >= STATUS_LEAST) {
        flight->status = (int)status;
        return;
    }
    http2_session_cancel(session, flight);
    end(session, flight, OUTCOME_FAILED, "the answer has no valid status");
}

/* nghttp2 ends both texts with a NUL. */
static int on_header(nghttp2_session *handle, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *session)
{
    (void)name_length, (void)value_length, (void)flags;
    struct flight *flight = flight_of(handle, frame->hd.stream_id);
    if (!flight)
        return 0;
    if (text_equal((const char *)name, ":status"))
        take_status(session, flight, (const char *)value);
    else if (text_equal((const char *)name, "retry-after"))
        text_to_int((const char *)value, &flight->retry_after_s);
    return 0;
}

static int on_data(nghttp2_session *handle, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *session)
{
    (void)flags;
    struct flight *flight = flight_of(handle, stream);
    if (flight && !flight->on_body(flight, (const char *)bytes, length)) {
        http2_session_cancel(session, flight);
        end(session, flight, OUTCOME_FAILED, "the answer was not taken");
    }
    return 0;
}

/* An answer is whole only by its END_STREAM. It may come before the request is all sent. */
static int on_frame(nghttp2_session *handle, const nghttp2_frame *frame, void *context)
{
    struct http2_session *session = context;
    struct flight *flight = flight_of(handle, frame->hd.stream_id);
    bool has_content = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    session->has_settings |= frame->hd.type == NGHTTP2_SETTINGS;
    if (!flight || !has_content || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    if (nghttp2_session_get_stream_local_close(handle, flight->stream.id))
        nghttp2_session_set_stream_user_data(handle, flight->stream.id, NULL);
    else
        http2_session_cancel(session, flight);
    end(session, flight, OUTCOME_ANSWERED, NULL);
    return 0;
}

/* The streams that a GOAWAY leaves out are closed as refused too. */
static int on_stream_close(nghttp2_session *handle, int32_t stream, uint32_t code, void *session)
{
    struct flight *flight = flight_of(handle, stream);
    if (flight && code == NGHTTP2_REFUSED_STREAM && !flight->status)
        end(session, flight, OUTCOME_TURNED_AWAY, "the server refused the stream");
    else if (flight)
        end(session, flight, OUTCOME_FAILED, "the stream was reset before the answer was whole");
    return 0;
}

static ssize_t read_body(nghttp2_session *handle, int32_t stream, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)source, (void)context;
    struct flight *flight = flight_of(handle, stream);
    if (!flight)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    size_t left = flight->body_length - flight->stream.sent_bytes;
    size_t length = left < room ? left : room;
    memcpy(out, flight->body + flight->stream.sent_bytes, length);
    flight->stream.sent_bytes += length;
    if (length == left)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)length;
}

/* nghttp2 copies both, and puts the name in lower case. */
static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NONE};
}

void http2_session_start(struct http2_session *session, struct flight *flight)
{
    char *path = text_printf("%s%s", session->endpoint->base_path, flight->path);
    char *length = text_printf("%zu", flight->body_length);
    nghttp2_nv *fields = mem_alloc(OWN_FIELDS_MAX + flight->header_count, sizeof *fields);
    size_t count = 0;
    fields[count++] = field(":method", flight->method);
    fields[count++] = field(":scheme", "https");
    fields[count++] = field(":authority", session->endpoint->authority);
    fields[count++] = field(":path", path);
    fields[count++] = field("user-agent", USER_AGENT);
    if (flight->body)
        fields[count++] = field("content-length", length);
    for (size_t i = 0; i < flight->header_count; i++)
        fields[count++] = field(flight->headers[i].name, flight->headers[i].value);

    const nghttp2_data_provider body = {.read_callback = read_body};
    flight->stream.id = nghttp2_submit_request(session->handle, NULL, fields, count,
                                               flight->body ? &body : NULL, flight);
    if (flight->stream.id > 0)
        list_append(&session->flying, &flight->stream.link);
    else
        end(session, flight, OUTCOME_FAILED, nghttp2_strerror(flight->stream.id));
    free(fields);
    free(length);
    free(path);
}

bool http2_session_is_ending(const struct http2_session *session)
{
    return !nghttp2_session_check_request_allowed(session->handle);
}

bool http2_session_has_room(const struct http2_session *session, size_t waiting)
{
    size_t taken = session->flying.count + waiting;
    return !taken || taken < nghttp2_session_get_remote_settings(
                                 session->handle, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

const char *http2_session_receive(struct http2_session *session, const char *bytes, size_t length)
{
    ssize_t result = nghttp2_session_mem_recv(session->handle, (const uint8_t *)bytes, length);
    return result < 0 ? nghttp2_strerror((int)result) : NULL;
}

const char *http2_session_send(struct http2_session *session, struct buf *out)
{
    const uint8_t *bytes;
    ssize_t length = 0;
    while (out->length < SEND_BYTES_MAX &&
           (length = nghttp2_session_mem_send(session->handle, &bytes)) > 0)
        buf_append(out, (const char *)bytes, (size_t)length);
    if (length < 0)
        return nghttp2_strerror((int)length);
    bool is_over = !out->length && !nghttp2_session_want_read(session->handle);
    return is_over ? "the HTTP/2 session has ended" : NULL;
}

void http2_session_init(struct http2_session *session, const struct endpoint *endpoint)
{
    *session = (struct http2_session){.endpoint = endpoint};
    nghttp2_session_callbacks *callbacks;
    CHECK(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    CHECK(nghttp2_session_client_new(&session->handle, callbacks, session) == 0);
    nghttp2_session_callbacks_del(callbacks);

    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, false},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
    };
    nghttp2_submit_settings(session->handle, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(session->handle, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES);
}

void http2_session_free(struct http2_session *session)
{
    nghttp2_session_del(session->handle);
}
