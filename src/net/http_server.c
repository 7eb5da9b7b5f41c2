/*
 * libevent's server has idle timeouts only, no cap on connections, and no word of when one ends.
 * So each connection's bufferevent is held in a table too. Shutting its socket down makes
 * libevent close it in the ordinary way.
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

struct connection {
    struct bufferevent *stream; /* Held, or NULL. */
    struct event *deadline;
    int64_t opened_ms;
};

struct http_server {
    struct evhttp *http;
    http_router *router;
    void *context;
    struct connection connections[CONNECTIONS_MAX];
};

/* libevent clears a stream's callbacks when it is done with it. */
static bool is_open(const struct connection *connection)
{
    void *owner = NULL;
    if (connection->stream)
        bufferevent_getcb(connection->stream, NULL, NULL, NULL, &owner);
    return owner != NULL;
}

static void end_connection(struct connection *connection)
{
    if (is_open(connection))
        shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
    if (connection->stream)
        bufferevent_decref(connection->stream);
    connection->stream = NULL;
    evtimer_del(connection->deadline);
}

static void on_deadline(evutil_socket_t socket, short what, void *connection)
{
    (void)socket;
    (void)what;
    end_connection(connection);
}

/* When the table is full the oldest gives way, so idlers cannot lock out a liveness probe. */
static struct connection *find_place(struct http_server *server)
{
    struct connection *oldest = server->connections;
    for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
        struct connection *connection = &server->connections[i];
        if (!is_open(connection))
            return connection;
        if (connection->opened_ms < oldest->opened_ms)
            oldest = connection;
    }
    return oldest;
}

static struct bufferevent *on_connect(struct event_base *base, void *server)
{
    struct connection *connection = find_place(server);
    end_connection(connection);
    connection->stream = bufferevent_socket_new(base, -1, 0);
    CHECK(connection->stream);
    bufferevent_incref(connection->stream);
    connection->opened_ms = loop_now_ms();
    loop_set_timer(connection->deadline, EXCHANGE_DEADLINE_MS);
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
        server->connections[i].deadline =
            evtimer_new(loop->base, on_deadline, &server->connections[i]);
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
        event_free(server->connections[i].deadline);
    }
    evhttp_free(server->http);
    free(server);
}
