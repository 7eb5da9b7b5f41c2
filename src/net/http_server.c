/*
 * libevent's server has idle timeouts only and no cap on connections, so they are kept in lists
 * here too. Its one hook for a new connection comes before the connection exists, and gives only
 * the stream. The connection is therefore adopted a moment later, as the owner of that stream.
 */
#include "net/http_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/http.h>
#include <poll.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"
#include "net/address.h"

#define HEADER_BYTES_MAX 16384
/* To take the last answer and send the next whole request. */
#define DEADLINE_MS (30 * SECOND_MS)

/* kube-scheduler keeps a connection for each bind that waits. */
#define TRUSTED_CONNECTIONS_MAX 2048
#define OTHER_CONNECTIONS_MAX 256
#define IDLE_SHARE 8 /* Calls cannot take one place in so many. */

/* Each list has the one that changed longest ago first. */
struct pool {
    struct list idle, busy;
    size_t most;
};

struct connection {
    struct http_server *server;
    /* Held only until the adoption. A stream that outlived its connection would go on reading
     * from that descriptor's number, and so from whichever socket got it next. */
    struct bufferevent *stream;
    struct evhttp_connection *http;
    struct event *event; /* Is made active for the adoption, then times the deadline. */
    struct pool *pool;
    struct link link;
    struct exchange *exchange; /* That is not answered yet, or NULL. */
};

struct exchange {
    struct http_exchange outside;
    struct connection *connection; /* NULL once that is closed, and then `request` is dead. */
    struct evhttp_request *request;
    struct evbuffer *body;
};

struct http_server {
    struct http_server_options options;
    struct evhttp *http;
    int port;
    struct list unadopted;
    struct pool trusted, others;
};

static struct connection *first_of(const struct list *list)
{
    return CONTAINER_OF(list->first, struct connection, link);
}

static void on_closed(struct evhttp_connection *http, void *context)
{
    (void)http;
    struct connection *connection = context;
    struct exchange *exchange = connection->exchange;
    if (exchange) {
        exchange->connection = NULL;
        if (!evhttp_request_get_connection(exchange->request)) /* libevent has let go of it. */
            evhttp_request_free(exchange->request);
    }
    list_remove(&connection->link);
    event_free(connection->event);
    free(connection);
}

static void await_request(struct connection *connection)
{
    connection->exchange = NULL;
    list_append(&connection->pool->idle, &connection->link);
    loop_set_timer(connection->event, DEADLINE_MS);
}

/* The oldest gives way, so that nobody can lock out a liveness probe. A newcomer is idle until its
 * request has been read: without places for those, each of a burst would oust the one before. */
static void make_room(struct pool *pool)
{
    if (pool->idle.count + pool->busy.count < pool->most)
        return;
    bool has_spare_idler = pool->idle.count > pool->most / IDLE_SHARE;
    evhttp_connection_free(first_of(has_spare_idler ? &pool->idle : &pool->busy)->http);
}

static void adopt(struct connection *connection)
{
    struct http_server *server = connection->server;
    void *owner; /* NULL if libevent has given the connection up already. */
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &owner);
    bool trusted =
        server->options.trusts_all || peer_is_loopback(bufferevent_getfd(connection->stream));
    bufferevent_decref(connection->stream);
    connection->stream = NULL;
    connection->http = owner;
    if (!owner) {
        on_closed(NULL, connection);
        return;
    }
    connection->pool = trusted ? &server->trusted : &server->others;
    make_room(connection->pool);
    if (trusted)
        evhttp_connection_set_max_body_size(owner,
                                            (ev_ssize_t)server->options.trusted_body_bytes_max);
    evhttp_connection_set_closecb(owner, on_closed, connection);
    await_request(connection);
}

static void adopt_oldest(struct http_server *server)
{
    struct link *link = list_pop(&server->unadopted);
    struct connection *connection = CONTAINER_OF(link, struct connection, link);
    event_del(connection->event);
    adopt(connection);
}

static void on_connection_event(evutil_socket_t socket, short what, void *context)
{
    (void)socket;
    struct connection *connection = context;
    if (what & EV_TIMEOUT)
        evhttp_connection_free(connection->http);
    else
        adopt(connection);
}

static struct bufferevent *new_stream(struct event_base *base, struct tls *tls)
{
    if (!tls)
        return bufferevent_socket_new(base, -1, 0);
    struct bufferevent *stream = bufferevent_openssl_socket_new(
        base, -1, tls_new_session(tls), BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);
    if (stream)
        bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    return stream;
}

static struct bufferevent *on_connect(struct event_base *base, void *context)
{
    struct http_server *server = context;
    /* libevent accepts all that wait in one go, and each must count before the next. */
    if (server->unadopted.count)
        adopt_oldest(server);
    struct connection *connection = mem_alloc(1, sizeof *connection);
    connection->server = server;
    connection->stream = new_stream(base, server->options.tls);
    connection->event = evtimer_new(base, on_connection_event, connection);
    CHECK(connection->stream &&
          connection->event); /* With NULL, libevent would speak plain text. */
    bufferevent_incref(connection->stream);
    list_append(&server->unadopted, &connection->link);
    event_active(connection->event, EV_READ, 0);
    return connection->stream;
}

/* libevent keeps no pointer of ours on a connection. The latest to be answered is the likeliest. */
static struct connection *find_idle(const struct pool *pool, const struct evhttp_connection *http)
{
    for (struct link *link = pool->idle.last; link; link = link->previous) {
        if (CONTAINER_OF(link, struct connection, link)->http == http)
            return CONTAINER_OF(link, struct connection, link);
    }
    return NULL;
}

static struct exchange *take_request(struct connection *connection, struct evhttp_request *request)
{
    struct exchange *exchange = mem_alloc(1, sizeof *exchange);
    *exchange = (struct exchange){.connection = connection, request, evbuffer_new()};
    evbuffer_add_buffer(exchange->body, evhttp_request_get_input_buffer(request));
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    bool from_page = evhttp_find_header(evhttp_request_get_input_headers(request), "Origin");
    size_t length = evbuffer_get_length(exchange->body);
    exchange->outside = (struct http_exchange){
        .path = mem_strdup(text_or(path, "/")),
        .is_post = evhttp_request_get_command(request) == EVHTTP_REQ_POST,
        .body = length ? (const char *)evbuffer_pullup(exchange->body, -1) : "",
        .body_length = length,
        .trusted = connection->pool == &connection->server->trusted && !from_page,
    };
    return exchange;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http_server *server = context;
    struct evhttp_connection *http = evhttp_request_get_connection(request);
    struct connection *connection = find_idle(&server->trusted, http);
    if (!connection)
        connection = find_idle(&server->others, http);
    CHECK(connection);
    /* libevent ends the process if bytes come while it expects none. */
    bufferevent_disable(evhttp_connection_get_bufferevent(http), EV_READ);
    event_del(connection->event);
    list_append(&connection->pool->busy, &connection->link);
    connection->exchange = take_request(connection, request);
    server->options.handler(server->options.context, &connection->exchange->outside);
}

const char *http_request_header(const struct http_exchange *exchange, const char *name)
{
    struct evhttp_request *request = CONTAINER_OF(exchange, struct exchange, outside)->request;
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

void http_add_reply_header(struct http_exchange *exchange, const char *name, const char *value)
{
    struct evhttp_request *request = CONTAINER_OF(exchange, struct exchange, outside)->request;
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static void free_bytes(const void *bytes, size_t length, void *context)
{
    (void)length;
    (void)context;
    free((void *)bytes);
}

void http_reply(struct http_exchange *exchange, int status, const char *content_type,
                struct buf *body)
{
    struct exchange *inside = CONTAINER_OF(exchange, struct exchange, outside);
    if (inside->connection) {
        struct evhttp_request *request = inside->request;
        size_t length = body->length;
        await_request(inside->connection);
        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", content_type);
        if (length && evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
            evbuffer_add_reference(evhttp_request_get_output_buffer(request), buf_take(body),
                                   length, free_bytes, NULL);
        evhttp_send_reply(request, status, NULL, NULL);
    }
    buf_free(body);
    evbuffer_free(inside->body);
    free((char *)exchange->path);
    free(inside);
}

void http_reply_text(struct http_exchange *exchange, int status, const char *line)
{
    struct buf body = {0};
    buf_printf(&body, "%s\n", line);
    http_reply(exchange, status, "text/plain; charset=utf-8", &body);
}

bool http_peer_has_left(const struct http_exchange *outside)
{
    const struct connection *connection =
        CONTAINER_OF(outside, struct exchange, outside)->connection;
    if (!connection)
        return true;
    struct pollfd socket = {bufferevent_getfd(evhttp_connection_get_bufferevent(connection->http)),
                            .events = POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
}

struct http_server *http_server_new(struct loop *loop, const struct http_server_options *options,
                                    struct err *err)
{
    struct evconnlistener *listener = address_listen(loop, options->address, err);
    if (!listener)
        return NULL;
    struct http_server *server = mem_alloc(1, sizeof *server);
    server->options = *options;
    server->port = address_port_of(listener);
    /* The API server's connections and the other listeners need descriptors too. */
    size_t share = loop->descriptors_max / 8;
    server->trusted.most = share < TRUSTED_CONNECTIONS_MAX ? share : TRUSTED_CONNECTIONS_MAX;
    server->others.most = share / 2 < OTHER_CONNECTIONS_MAX ? share / 2 : OTHER_CONNECTIONS_MAX;
    server->http = evhttp_new(loop->base);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST);
    evhttp_set_max_headers_size(server->http, HEADER_BYTES_MAX);
    evhttp_set_max_body_size(server->http, (ev_ssize_t)options->body_bytes_max);
    evhttp_set_bevcb(server->http, on_connect, server);
    evhttp_set_gencb(server->http, on_request, server);
    CHECK(evhttp_bind_listener(server->http, listener));
    return server;
}

int http_server_port(const struct http_server *server)
{
    return server->port;
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    while (server->unadopted.count)
        adopt_oldest(server);
    evhttp_free(server->http); /* Which closes each connection. */
    free(server);
}
