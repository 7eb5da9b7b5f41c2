/*
 * libevent's server has idle timeouts only and no cap on connections, so they are kept in a table
 * here too. Its one hook for a new connection comes before the connection exists, and gives only
 * the stream. The connection is therefore adopted a moment later, as the owner of that stream.
 */
#include "net/http_server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"
#include "net/http.h"

#define CONNECTIONS_MAX 128
#define HEADER_BYTES_MAX 16384
#define BODY_BYTES_MAX 1024
#define EXCHANGE_DEADLINE_MS (30 * SECOND_MS) /* For a whole request and its answer. */

/* Free when both pointers are NULL. */
struct connection {
    /* Held only until the adoption. A stream that outlived its connection would go on reading
     * from that descriptor's number, and so from whichever socket got it next. */
    struct bufferevent *stream;
    struct evhttp_connection *http;
    struct event *event; /* Is made active for the adoption, then times the deadline. */
    uint64_t serial;
};

struct http_server {
    struct evhttp *http;
    http_router *router;
    void *context;
    uint64_t accepted;
    struct connection connections[CONNECTIONS_MAX];
};

static void on_closed(struct evhttp_connection *http, void *context)
{
    (void)http;
    struct connection *connection = context;
    connection->http = NULL;
    event_del(connection->event);
}

static void adopt(struct connection *connection)
{
    if (!connection->stream)
        return;
    void *owner; /* NULL if libevent has given the connection up already. */
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &owner);
    bufferevent_decref(connection->stream);
    connection->stream = NULL;
    connection->http = owner;
    if (owner) {
        evhttp_connection_set_closecb(owner, on_closed, connection);
        loop_set_timer(connection->event, EXCHANGE_DEADLINE_MS);
    }
}

static void end_connection(struct connection *connection)
{
    adopt(connection);
    if (connection->http)
        evhttp_connection_free(connection->http);
    on_closed(NULL, connection);
}

static void on_connection_event(evutil_socket_t socket, short what, void *connection)
{
    (void)socket;
    if (what & EV_TIMEOUT)
        end_connection(connection);
    else
        adopt(connection);
}

/* When the table is full the oldest gives way, so idlers cannot lock out a liveness probe. */
static struct connection *find_place(struct http_server *server)
{
    struct connection *oldest = server->connections;
    for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
        struct connection *connection = &server->connections[i];
        if (!connection->stream && !connection->http)
            return connection;
        if (connection->serial < oldest->serial)
            oldest = connection;
    }
    return oldest;
}

static struct bufferevent *on_connect(struct event_base *base, void *context)
{
    struct http_server *server = context;
    struct connection *connection = find_place(server);
    end_connection(connection);
    connection->stream = bufferevent_socket_new(base, -1, 0);
    CHECK(connection->stream);
    bufferevent_incref(connection->stream);
    connection->serial = server->accepted++;
    event_active(connection->event, EV_READ, 0);
    return connection->stream;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http_server *server = context;
    struct http_page page = {STATUS_NOT_FOUND, .content_type = "text/plain; charset=utf-8"};
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    server->router(server->context, text_or(path, "/"), &page);

    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", page.content_type);
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), buf_text(&page.body),
                     page.body.length);
    evhttp_send_reply(request, page.status, NULL, NULL);
    buf_free(&page.body);
}

bool http_address_is_valid(const char *address)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    return colon && text_to_int(colon + 1, &port) && port >= 0 && port <= UINT16_MAX;
}

static struct evconnlistener *listen_at(struct loop *loop, const char *host, const char *port,
                                        struct err *err)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int problem = getaddrinfo(host, port, &hints, &found);
    if (problem) {
        err_set(err, "%s", gai_strerror(problem));
        return NULL;
    }
    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *listener = NULL;
    for (const struct addrinfo *at = found; at && !listener; at = at->ai_next)
        listener = evconnlistener_new_bind(loop->base, NULL, NULL, flags, CONNECTIONS_MAX,
                                           at->ai_addr, (int)at->ai_addrlen);
    if (!listener)
        err_set(err, "%s", strerror(errno));
    freeaddrinfo(found);
    return listener;
}

static struct evconnlistener *listen_on(struct loop *loop, const char *address, struct err *err)
{
    const char *colon = strrchr(address, ':');
    int host_length = (int)(colon - address);
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    char *host = bracketed ? text_printf("%.*s", host_length - 2, address + 1)
                           : text_printf("%.*s", host_length, address);
    struct evconnlistener *listener = listen_at(loop, text_or(host, "::"), colon + 1, err);
    if (!listener && !*host)
        listener = listen_at(loop, "0.0.0.0", colon + 1, err);
    free(host);
    return listener;
}

struct http_server *http_server_new(struct loop *loop, const char *address, http_router *router,
                                    void *context, struct err *err)
{
    CHECK(http_address_is_valid(address));
    struct evconnlistener *listener = listen_on(loop, address, err);
    if (!listener) {
        err_prefix(err, "cannot listen on %s", address);
        return NULL;
    }
    struct http_server *server = mem_alloc(1, sizeof *server);
    server->router = router;
    server->context = context;
    for (size_t i = 0; i < CONNECTIONS_MAX; i++)
        server->connections[i].event =
            evtimer_new(loop->base, on_connection_event, &server->connections[i]);
    server->http = evhttp_new(loop->base);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, HEADER_BYTES_MAX);
    evhttp_set_max_body_size(server->http, BODY_BYTES_MAX);
    evhttp_set_bevcb(server->http, on_connect, server);
    evhttp_set_gencb(server->http, on_request, server);
    CHECK(evhttp_bind_listener(server->http, listener));
    return server;
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
        end_connection(&server->connections[i]);
        event_free(server->connections[i].event);
    }
    evhttp_free(server->http);
    free(server);
}
