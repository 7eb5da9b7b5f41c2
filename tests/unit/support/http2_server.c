#include "support/http2_server.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/mem.h"
#include "base/number.h"

#define USUAL_STREAMS_MAX 100
#define FIELD(name, value)                                                                         \
    {                                                                                              \
        (uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE   \
    }

struct exchange {
    struct link link;
    char *path;
    struct buf body;
    size_t sent;
};

struct peer {
    struct http2_server *server;
    struct link link;
    struct bufferevent *socket;
    nghttp2_session *session;
    struct list exchanges;
};

static void close_peer(struct peer *peer)
{
    nghttp2_session_del(peer->session);
    for (struct link *link; (link = list_pop(&peer->exchanges));) {
        struct exchange *exchange = CONTAINER_OF(link, struct exchange, link);
        buf_free(&exchange->body);
        free(exchange->path);
        free(exchange);
    }
    bufferevent_free(peer->socket);
    list_remove(&peer->link);
    free(peer);
    ERR_clear_error();
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct peer *peer = context;
    struct exchange *exchange = mem_alloc(1, sizeof *exchange);
    list_append(&peer->exchanges, &exchange->link);
    buf_truncate(&peer->server->headers, 0);
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, exchange);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    (void)name_length, (void)value_length, (void)flags;
    struct peer *peer = context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    buf_printf(&peer->server->headers, "%s: %s\n", name, value);
    if (text_equal((const char *)name, ":path"))
        exchange->path = mem_strdup(strrchr((const char *)value, '/'));
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *context)
{
    (void)flags, (void)context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, stream);
    buf_append(&exchange->body, (const char *)bytes, length);
    return 0;
}

static ssize_t read_echo(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)context;
    struct exchange *exchange = source->ptr;
    size_t left = exchange->body.length - exchange->sent;
    size_t length = left < room ? left : room;
    memcpy(out, buf_text(&exchange->body) + exchange->sent, length);
    exchange->sent += length;
    if (length == left)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (length == left && text_equal(exchange->path, PATH_CUT)) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_NO_ERROR);
    }
    return (ssize_t)length;
}

static bool refuses(struct http2_server *server, const struct exchange *exchange, const char *path)
{
    bool is_due = text_equal(exchange->path, path) && !server->has_refused;
    server->has_refused |= is_due;
    return is_due;
}

static int answer(struct peer *peer, int32_t stream, struct exchange *exchange)
{
    nghttp2_session *session = peer->session;
    const nghttp2_nv throttled[] = {FIELD(":status", "429"), FIELD("retry-after", "7")};
    const nghttp2_nv fine[] = {FIELD(":status", "200")};
    const nghttp2_data_provider echo = {{.ptr = exchange}, read_echo};
    if (text_equal(exchange->path, PATH_HANG))
        return 0;
    if (text_equal(exchange->path, PATH_DROP))
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    if (text_equal(exchange->path, PATH_THROTTLE))
        return nghttp2_submit_response(session, stream, throttled, COUNT_OF(throttled), NULL);
    if (refuses(peer->server, exchange, PATH_REFUSE_ONCE))
        return nghttp2_submit_rst_stream(session, 0, stream, NGHTTP2_REFUSED_STREAM);
    if (refuses(peer->server, exchange, PATH_GO_AWAY_ONCE))
        return nghttp2_submit_goaway(session, 0, stream - 2, NGHTTP2_NO_ERROR, NULL, 0);
    return nghttp2_submit_response(session, stream, fine, COUNT_OF(fine), &echo);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct peer *peer = context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    peer->server->cancelled += frame->hd.type == NGHTTP2_RST_STREAM;
    if (!exchange || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    peer->server->requests++;
    return answer(peer, frame->hd.stream_id, exchange);
}

static void flush(struct peer *peer)
{
    const uint8_t *bytes;
    for (ssize_t length; (length = nghttp2_session_mem_send(peer->session, &bytes)) > 0;)
        bufferevent_write(peer->socket, bytes, (size_t)length);
}

static void on_readable(struct bufferevent *socket, void *context)
{
    struct peer *peer = context;
    struct evbuffer *input = bufferevent_get_input(socket);
    size_t length = evbuffer_get_length(input);
    ssize_t taken = nghttp2_session_mem_recv(peer->session, evbuffer_pullup(input, -1), length);
    evbuffer_drain(input, length);
    if (taken < 0)
        close_peer(peer);
    else
        flush(peer);
}

static void on_socket_event(struct bufferevent *socket, short events, void *peer)
{
    (void)socket;
    if (!(events & BEV_EVENT_CONNECTED))
        close_peer(peer);
}

/* Its windows are wide, so that a large request fills the socket. */
static void start_session(struct peer *peer)
{
    nghttp2_session_callbacks *callbacks;
    CHECK(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    CHECK(nghttp2_session_server_new(&peer->session, callbacks, peer) == 0);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, peer->server->streams_max},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, NGHTTP2_MAX_WINDOW_SIZE},
    };
    nghttp2_submit_settings(peer->session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(peer->session, 0, 0, NGHTTP2_MAX_WINDOW_SIZE);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t socket,
                      struct sockaddr *address, int length, void *context)
{
    (void)address, (void)length;
    struct peer *peer = mem_alloc(1, sizeof *peer);
    peer->server = context;
    peer->server->accepted++;
    list_append(&peer->server->connections, &peer->link);
    peer->socket = bufferevent_openssl_socket_new(
        evconnlistener_get_base(listener), socket, tls_new_session(&peer->server->tls),
        BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
    bufferevent_setcb(peer->socket, on_readable, NULL, on_socket_event, peer);
    bufferevent_enable(peer->socket, EV_READ);
    start_session(peer);
}

static int choose_protocol(SSL *session, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned offered_length, void *context)
{
    (void)session, (void)context;
    int choice =
        nghttp2_select_next_protocol((unsigned char **)chosen, length, offered, offered_length);
    return choice == 1 ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

void http2_server_start(struct http2_server *server, struct loop *loop)
{
    static const char *names[] = {"127.0.0.1"};
    *server = (struct http2_server){
        .certificate = certificate_make(STRINGS_OF(names), loop_unix_ms(), HOUR_MS),
        .streams_max = USUAL_STREAMS_MAX};
    struct err err;
    const struct tls_material pem = {server->certificate.pem, .key = server->certificate.key_pem};
    CHECK(tls_use_text(&server->tls, pem, &err));
    SSL_CTX_set_alpn_select_cb(server->tls.context, choose_protocol, NULL);

    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    server->listener = evconnlistener_new_bind(loop->base, on_accept, server, LEV_OPT_CLOSE_ON_FREE,
                                               -1, (struct sockaddr *)&address, (int)length);
    CHECK(server->listener);
    getsockname(evconnlistener_get_fd(server->listener), (struct sockaddr *)&address, &length);
    server->url = text_printf("https://%s:%d", names[0], ntohs(address.sin_port));
}

void http2_server_stop(struct http2_server *server)
{
    for (struct link *link; (link = list_pop(&server->connections));)
        close_peer(CONTAINER_OF(link, struct peer, link));
    evconnlistener_free(server->listener);
    tls_free(&server->tls);
    certificate_free(&server->certificate);
    buf_free(&server->headers);
    free(server->url);
}
