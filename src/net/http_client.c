#include "net/http_client.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/number.h"
#include "net/http2.h"
#include "net/transfers.h"
#include "net/wire.h"

#define KEPT_BODY_BYTES_MAX (4 << 20) /* No object is larger. */
#define OWN_HEADERS_MAX 3

/* When a call times out and its whole lane has been silent this long, the connection is dead. */
#define DEAD_LANE_SILENCE_MS SECOND_MS

struct lane_state {
    struct http_client *client;
    struct http2 http2;
    struct transfers transfers;
    struct list calls;
    int64_t heard_ms;
};

struct http_client {
    struct loop *loop;
    const struct endpoint *endpoint;
    struct lane_state lanes[LANE_COUNT];
    char *certificate_pem, *key_pem; /* Of the latest call. */
    bool tries_http2;
    bool saw_unauthorized;
};

struct http_call {
    struct flight flight;
    struct arena arena; /* For all that the flight points to. */
    struct lane_state *lane;
    struct link in_lane;
    struct http_request request; /* Only its callbacks and silence_ms are valid. */
    struct event *silence_timer;
    int64_t heard_ms;
    bool was_turned_away;
    struct buf body;
};

static void take_off(struct http_call *call)
{
    const struct http_client *client = call->lane->client;
    const struct client_keys keys = {client->certificate_pem, client->key_pem};
    if (client->tries_http2)
        http2_send(&call->lane->http2, &call->flight, keys);
    else
        transfers_send(&call->lane->transfers, &call->flight, keys);
}

static void recall(struct http_call *call)
{
    http2_cancel(&call->flight);
    transfers_cancel(&call->flight);
}

void http_client_cancel(struct http_call *call)
{
    recall(call);
    list_remove(&call->in_lane);
    event_free(call->silence_timer);
    arena_free(&call->arena);
    buf_free(&call->body);
    free(call);
}

/* `error` is NULL if a whole answer came. */
static void finish(struct http_call *call, const char *error)
{
    struct http_response response = {STATUS_NONE, .error = text_or(error, "")};
    if (!error) {
        response.status = call->flight.status;
        response.retry_after_ms =
            max64(0, min64(call->flight.retry_after_s, INT32_MAX)) * SECOND_MS;
        call->lane->heard_ms = loop_now_ms();
        call->lane->client->saw_unauthorized |= response.status == STATUS_UNAUTHORIZED;
    }
    struct http_request request = call->request;
    char *body = buf_take(&call->body);
    response.body = body;
    http_client_cancel(call);
    request.on_done(request.context, &response);
    free(body);
}

/* A server may end an idle connection just as a request sets out, so that gets a second try. */
static void on_end(struct flight *flight, enum outcome outcome, const char *error)
{
    struct http_call *call = CONTAINER_OF(flight, struct http_call, flight);
    bool is_turned_away = outcome == OUTCOME_TURNED_AWAY;
    if (outcome == OUTCOME_ANSWERED) {
        finish(call, NULL);
    } else if (outcome == OUTCOME_FAILED || (is_turned_away && call->was_turned_away)) {
        finish(call, error);
    } else {
        call->was_turned_away |= is_turned_away;
        call->lane->client->tries_http2 &= outcome != OUTCOME_NO_HTTP2;
        take_off(call);
    }
}

static bool on_body(struct flight *flight, const char *bytes, size_t length)
{
    struct http_call *call = CONTAINER_OF(flight, struct http_call, flight);
    call->heard_ms = call->lane->heard_ms = loop_now_ms();
    if (call->request.on_data && status_is_success(flight->status))
        return call->request.on_data(call->request.context, bytes, length);
    if (call->body.length < KEPT_BODY_BYTES_MAX)
        buf_append(&call->body, bytes, length);
    return true;
}

static void close_connections(struct lane_state *lane)
{
    http2_close(&lane->http2);
    transfers_free(&lane->transfers);
}

/* No PING is sent, and a dead connection would be used for ever, so drop all that there are. */
static void reconnect(struct lane_state *lane)
{
    struct list failed = {0};
    while (lane->calls.first) {
        recall(CONTAINER_OF(lane->calls.first, struct http_call, in_lane));
        list_append(&failed, lane->calls.first);
    }
    close_connections(lane);
    lane->client->tries_http2 = wire_is_possible(lane->client->endpoint);
    transfers_init(&lane->transfers, lane->client->loop, lane->client->endpoint);
    struct link *link;
    while ((link = list_pop(&failed)))
        finish(CONTAINER_OF(link, struct http_call, in_lane), "the connection went silent");
}

static void on_silence(evutil_socket_t socket, short what, void *context)
{
    (void)socket;
    (void)what;
    struct http_call *call = context;
    int64_t now_ms = loop_now_ms();
    int64_t left_ms = call->heard_ms + call->request.silence_ms - now_ms;
    if (left_ms > 0)
        loop_set_timer(call->silence_timer, left_ms);
    else if (now_ms - call->lane->heard_ms >= DEAD_LANE_SILENCE_MS)
        reconnect(call->lane);
    else
        finish(call, "no answer came in time");
}

/* `name` must last. */
static void add_header(struct http_call *call, const char *name, const char *value)
{
    struct flight *flight = &call->flight;
    if (value)
        flight->headers[flight->header_count++] =
            (struct header){name, arena_strdup(&call->arena, value)};
}

static void add_headers(struct http_call *call, const struct http_request *request,
                        const struct http_identity *identity)
{
    const struct endpoint *endpoint = call->lane->client->endpoint;
    call->flight.headers = arena_alloc(&call->arena, OWN_HEADERS_MAX + identity->headers.count,
                                       sizeof *call->flight.headers);
    add_header(call, "Accept", text_or(request->accept, "application/json"));
    add_header(call, "Content-Type", request->content_type);
    /* A token never crosses a network in the clear. */
    if (endpoint->uses_tls || (endpoint->is_loopback && !endpoint->settings.proxy_url))
        add_header(call, "Authorization", identity->authorization);
    for (size_t i = 0; i < identity->headers.count; i++) {
        const char *line = identity->headers.items[i];
        int length = (int)strcspn(line, ":");
        add_header(call, arena_printf(&call->arena, "%.*s", length, line),
                   line + length + strspn(line + length, ": "));
    }
}

/* A connection shows its certificate only once, so a new certificate needs new connections. */
static void follow_keys(struct http_client *client, struct client_keys keys)
{
    if (text_equal(keys.certificate_pem, client->certificate_pem) &&
        text_equal(keys.key_pem, client->key_pem))
        return;
    mem_replace(&client->certificate_pem, keys.certificate_pem);
    mem_replace(&client->key_pem, keys.key_pem);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        http2_retire(&client->lanes[lane].http2);
}

struct http_call *http_client_send(struct http_client *client, const struct http_request *request,
                                   const struct http_identity *identity)
{
    struct http_call *call = mem_alloc(1, sizeof *call);
    call->lane = &client->lanes[request->lane];
    call->request = *request;
    call->flight = (struct flight){
        .method = arena_strdup(&call->arena, request->method),
        .path = arena_strdup(&call->arena, request->path),
        .body = arena_strdup(&call->arena, request->body),
        .body_length = request->body ? strlen(request->body) : 0,
        .only_once = request->only_once,
        .on_body = on_body,
        .on_end = on_end,
    };
    add_headers(call, request, identity);
    call->heard_ms = loop_now_ms();
    call->silence_timer = evtimer_new(client->loop->base, on_silence, call);
    CHECK(call->silence_timer);
    loop_set_timer(call->silence_timer, request->silence_ms);
    list_append(&call->lane->calls, &call->in_lane);
    follow_keys(client, identity->keys);
    take_off(call);
    return call;
}

bool http_client_take_unauthorized(struct http_client *client)
{
    bool saw = client->saw_unauthorized;
    client->saw_unauthorized = false;
    return saw;
}

struct http_client *http_client_new(struct loop *loop, const struct endpoint *endpoint)
{
    CHECK(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    struct http_client *client = mem_alloc(1, sizeof *client);
    client->loop = loop;
    client->endpoint = endpoint;
    client->tries_http2 = wire_is_possible(endpoint);
    for (struct lane_state *lane = client->lanes; lane < client->lanes + LANE_COUNT; lane++) {
        lane->client = client;
        lane->http2 = (struct http2){loop, .endpoint = endpoint};
        transfers_init(&lane->transfers, loop, endpoint);
    }
    return client;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    for (struct lane_state *lane = client->lanes; lane < client->lanes + LANE_COUNT; lane++) {
        struct link *link;
        while ((link = list_pop(&lane->calls)))
            http_client_cancel(CONTAINER_OF(link, struct http_call, in_lane));
        close_connections(lane);
    }
    free(client->certificate_pem);
    free(client->key_pem);
    free(client);
    curl_global_cleanup();
}
