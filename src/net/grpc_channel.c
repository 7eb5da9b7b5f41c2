#include "net/grpc_channel.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <string.h>
#include <sys/socket.h>

#include "base/check.h"
#include "base/mem.h"
#include "base/text.h"

#define STREAMS_MAX 64
#define INCOMING_BYTES_MAX (32 << 20)

bool grpc_address(const char *path, struct sockaddr_un *address, struct err *err)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path)
        return err_set(err, "%s is too long a path for a socket", path);
    memcpy(address->sun_path, path, strlen(path));
    return true;
}

struct grpc_call *grpc_call_make(struct grpc_channel *channel)
{
    struct grpc_call *call = mem_alloc(1, sizeof *call);
    *call = (struct grpc_call){channel, .status = GRPC_UNAVAILABLE};
    if (channel)
        list_append(&channel->calls, &call->on_channel);
    return call;
}

static void free_if_unheld(struct grpc_call *call)
{
    if (call->channel || call->has_owner)
        return;
    list_remove(&call->arrival);
    buf_free(&call->in);
    buf_free(&call->out);
    free(call->method);
    free(call->complaint);
    free(call);
}

void grpc_call_disown(struct grpc_call *call)
{
    call->has_owner = false;
    free_if_unheld(call);
}

static void end_call(struct grpc_call *call, const char *why)
{
    list_remove(&call->on_channel);
    call->channel = NULL;
    if (!call->complaint)
        call->complaint = mem_strdup(why);
    free_if_unheld(call);
}

static void send_status(nghttp2_session *session, const struct grpc_call *call)
{
    char *status = text_printf("%jd", (intmax_t)call->status);
    struct buf complaint = {0};
    buf_append_url_encoded(&complaint, text_or(call->complaint, ""));
    const nghttp2_nv trailers[] = {
        GRPC_HEADER("grpc-status", status),
        GRPC_HEADER("grpc-message", buf_text(&complaint)),
    };
    nghttp2_submit_trailer(session, call->stream, trailers, COUNT_OF(trailers));
    buf_free(&complaint);
    free(status);
}

static ssize_t read_body(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)stream;
    struct grpc_call *call = source->ptr;
    size_t left = call->out.length - call->sent;
    size_t length = left < room ? left : room;
    if (!left && !call->is_whole)
        return NGHTTP2_ERR_DEFERRED;
    memcpy(out, buf_text(&call->out) + call->sent, length);
    call->sent += length;
    if (length < left)
        return (ssize_t)length;
    buf_free(&call->out);
    call->sent = 0;
    if (call->is_whole)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (call->is_whole && ((struct grpc_channel *)context)->arrivals) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        send_status(session, call);
    }
    return (ssize_t)length;
}

nghttp2_data_provider grpc_call_body(struct grpc_call *call)
{
    return (nghttp2_data_provider){{.ptr = call}, read_body};
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct grpc_call *call = grpc_call_make(context);
    call->stream = frame->hd.stream_id;
    return nghttp2_session_set_stream_user_data(session, call->stream, call);
}

/* nghttp2 ends both texts with a NUL. */
static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    (void)name_length, (void)value_length, (void)flags, (void)context;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    const char *text = (const char *)value;
    if (call && text_equal((const char *)name, ":path"))
        mem_replace(&call->method, text);
    else if (call && text_equal((const char *)name, "grpc-status"))
        text_to_int(text, &call->status);
    else if (call && text_equal((const char *)name, "grpc-message"))
        mem_replace(&call->complaint, text);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *context)
{
    (void)flags, (void)context;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, stream);
    if (call && call->in.length + length > INCOMING_BYTES_MAX)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    if (call)
        buf_append(&call->in, (const char *)bytes, length);
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct grpc_channel *channel = context;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    bool has_content = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (!call || !channel->arrivals || !has_content || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    const nghttp2_nv headers[] = {GRPC_HEADER(":status", "200"), GRPC_CONTENT_TYPE};
    const nghttp2_data_provider body = grpc_call_body(call);
    list_append(channel->arrivals, &call->arrival);
    return nghttp2_submit_response(session, call->stream, headers, COUNT_OF(headers), &body);
}

static int on_stream_close(nghttp2_session *session, int32_t stream, uint32_t error, void *context)
{
    (void)context;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, stream);
    if (call)
        end_call(call, nghttp2_http2_strerror(error));
    return 0;
}

/* HTTP/2's windows bound what this can queue. A broken session fails at the next read. */
void grpc_channel_flush(struct grpc_channel *channel)
{
    const uint8_t *bytes;
    for (ssize_t length; (length = nghttp2_session_mem_send(channel->session, &bytes)) > 0;)
        bufferevent_write(channel->socket, bytes, (size_t)length);
}

static void on_readable(struct bufferevent *socket, void *context)
{
    struct grpc_channel *channel = context;
    struct evbuffer *input = bufferevent_get_input(socket);
    size_t length = evbuffer_get_length(input);
    ssize_t taken = nghttp2_session_mem_recv(channel->session, evbuffer_pullup(input, -1), length);
    evbuffer_drain(input, length);
    if (taken < 0)
        grpc_channel_close(channel, nghttp2_strerror((int)taken));
    else
        grpc_channel_flush(channel);
}

static void on_socket_end(struct bufferevent *socket, short events, void *context)
{
    (void)socket, (void)events;
    grpc_channel_close(context, "the connection was closed");
}

static void start_session(struct grpc_channel *channel)
{
    nghttp2_session_callbacks *callbacks;
    CHECK(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);

    /* Its checks would refuse the older kubelets, which give a socket's path as the authority. */
    nghttp2_option *option;
    CHECK(nghttp2_option_new(&option) == 0);
    nghttp2_option_set_no_http_messaging(option, true);
    CHECK((channel->arrivals ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
              &channel->session, callbacks, channel, option) == 0);
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);

    const nghttp2_settings_entry limit = {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, STREAMS_MAX};
    nghttp2_submit_settings(channel->session, NGHTTP2_FLAG_NONE, &limit, 1);
}

struct grpc_channel *grpc_channel_open(struct loop *loop, int descriptor, struct list *arrivals)
{
    struct grpc_channel *channel = mem_alloc(1, sizeof *channel);
    channel->arrivals = arrivals;
    channel->socket = bufferevent_socket_new(loop->base, descriptor, BEV_OPT_CLOSE_ON_FREE);
    CHECK(channel->socket);
    bufferevent_setcb(channel->socket, on_readable, NULL, on_socket_end, channel);
    bufferevent_enable(channel->socket, EV_READ);
    start_session(channel);
    grpc_channel_flush(channel);
    return channel;
}

/* An answer from the last turn before a shutdown would otherwise be lost, and its pod with it. */
static void send_last_bytes(struct bufferevent *socket)
{
    struct evbuffer *output = bufferevent_get_output(socket);
    size_t length = evbuffer_get_length(output);
    if (length)
        send(bufferevent_getfd(socket), evbuffer_pullup(output, -1), length,
             MSG_DONTWAIT | MSG_NOSIGNAL);
}

void grpc_channel_close(struct grpc_channel *channel, const char *why)
{
    send_last_bytes(channel->socket);
    if (channel->dialler)
        channel->dialler->dialled = NULL;
    nghttp2_session_del(channel->session);
    bufferevent_free(channel->socket);
    for (struct link *link; (link = list_pop(&channel->calls));)
        end_call(CONTAINER_OF(link, struct grpc_call, on_channel), why);
    list_remove(&channel->among_accepted);
    free(channel);
}
