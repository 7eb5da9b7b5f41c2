#include "net/http_client.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/list.h"
#include "base/mem.h"
#include "base/number.h"

#define KEPT_BODY_BYTES_MAX (4 << 20) /* No object is larger. */
#define UPLOAD_BUFFER_BYTES 16384L    /* The least that libcurl takes. */
#define CONNECT_TIMEOUT_MS 10000L

/* When a call times out and its whole lane has been silent this long, the connection is dead. */
#define DEAD_LANE_SILENCE_MS SECOND_MS

struct lane_state {
    struct http_client *client;
    CURLM *multi;
    struct event *timer;
    struct list calls;
    int64_t heard_ms;
};

struct http_client {
    struct loop *loop;
    const struct endpoint *endpoint;
    struct lane_state lanes[LANE_COUNT];
    bool saw_unauthorized;
};

struct http_call {
    struct lane_state *lane;
    struct link in_lane;
    struct http_request request; /* Only its callbacks and silence_ms are valid. */
    CURL *easy;
    struct curl_slist *headers;
    struct event *silence_timer;
    int64_t heard_ms;
    struct buf body;
    char error[CURL_ERROR_SIZE];
};

static void detach(struct http_call *call)
{
    if (call->easy) {
        curl_multi_remove_handle(call->lane->multi, call->easy);
        curl_easy_cleanup(call->easy);
        call->easy = NULL;
    }
}

void http_client_cancel(struct http_call *call)
{
    detach(call);
    list_remove(&call->in_lane);
    curl_slist_free_all(call->headers);
    event_free(call->silence_timer);
    buf_free(&call->body);
    free(call);
}

static int status_of(const struct http_call *call)
{
    long status = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

/* `error` is NULL if a whole answer came. */
static void finish(struct http_call *call, const char *error)
{
    struct err kept_error;
    struct http_response response = {STATUS_NONE, .error = kept_error.text};
    err_set(&kept_error, "%s", text_or(error, ""));
    if (!error) {
        curl_off_t retry_after_s = 0;
        curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
        response.status = status_of(call);
        response.retry_after_ms = max64(0, min64(retry_after_s, INT32_MAX)) * SECOND_MS;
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

static void drive(struct lane_state *lane, curl_socket_t socket, int events)
{
    int count;
    curl_multi_socket_action(lane->multi, socket, events, &count);
    const CURLMsg *message;
    while ((message = curl_multi_info_read(lane->multi, &count))) {
        void *context;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
        struct http_call *call = context;
        CURLcode result = message->data.result;
        finish(call, result == CURLE_OK ? NULL : text_or(call->error, curl_easy_strerror(result)));
    }
}

static void on_lane_event(evutil_socket_t socket, short what, void *lane)
{
    int events = (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0);
    drive(lane, what & EV_TIMEOUT ? CURL_SOCKET_TIMEOUT : socket, events);
}

static int on_socket_change(CURL *easy, curl_socket_t socket, int wanted, void *context,
                            void *event)
{
    (void)easy;
    struct lane_state *lane = context;
    if (event)
        event_free(event);
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    int what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
    event = event_new(lane->client->loop->base, socket, (short)(what | EV_PERSIST), on_lane_event,
                      lane);
    event_add(event, NULL);
    curl_multi_assign(lane->multi, socket, event);
    return 0;
}

static int on_timer_change(CURLM *multi, long delay_ms, void *context)
{
    (void)multi;
    struct lane_state *lane = context;
    if (delay_ms < 0)
        evtimer_del(lane->timer);
    else
        loop_set_timer(lane->timer, delay_ms);
    return 0;
}

static void open_multi(struct lane_state *lane)
{
    lane->multi = curl_multi_init();
    CHECK(lane->multi);
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETDATA, lane);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERDATA, lane);
}

/* libcurl sends no PING and would reuse a dead connection for ever, so drop all that it has. */
static void reconnect(struct lane_state *lane)
{
    struct list failed = {0};
    while (lane->calls.first) {
        detach(CONTAINER_OF(lane->calls.first, struct http_call, in_lane));
        list_append(&failed, lane->calls.first);
    }
    curl_multi_cleanup(lane->multi);
    open_multi(lane);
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

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct http_call *call = context;
    size_t length = size * count;
    call->heard_ms = call->lane->heard_ms = loop_now_ms();
    if (call->request.on_data && status_is_success(status_of(call)))
        return call->request.on_data(call->request.context, bytes, length) ? length : 0;
    if (call->body.length < KEPT_BODY_BYTES_MAX)
        buf_append(&call->body, bytes, length);
    return length;
}

static void add_header(struct http_call *call, const char *prefix, const char *value)
{
    if (!value)
        return;
    char *header = text_printf("%s%s", prefix, value);
    call->headers = curl_slist_append(call->headers, header);
    free(header);
}

static void apply_identity(struct http_call *call, const struct http_identity *identity)
{
    const struct endpoint *endpoint = call->lane->client->endpoint;
    /* A token never crosses a network in the clear. */
    if (endpoint->uses_tls || (endpoint->is_loopback && !endpoint->settings.proxy_url))
        add_header(call, "Authorization: ", identity->authorization);
    for (size_t i = 0; i < identity->headers.count; i++)
        add_header(call, "", identity->headers.items[i]);
    curl_set_pem(call->easy, CURLOPT_SSLCERT_BLOB, identity->certificate_pem);
    curl_set_pem(call->easy, CURLOPT_SSLKEY_BLOB, identity->key_pem);
}

static void apply_request(struct http_call *call, const struct http_request *request)
{
    CURL *easy = call->easy;
    const struct endpoint *endpoint = call->lane->client->endpoint;
    endpoint_apply(endpoint, request->path, easy);
    /* Where large bodies share an HTTP/2 connection, libcurl 7.88 can overlook the end of one until
     * more bytes come, which may be when some watch times out. */
    if (request->lane == LANE_WATCH) {
        curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
        curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 0L);
    }
    add_header(call, "", endpoint->host_header);
    add_header(call, "Accept: ", text_or(request->accept, "application/json"));
    add_header(call, "Expect:", ""); /* Turns off a round trip before large bodies. */
    add_header(call, "Content-Type: ", request->content_type);
    if (request->body)
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "allot/" ALLOT_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, UPLOAD_BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->error);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
}

struct http_call *http_client_send(struct http_client *client, const struct http_request *request,
                                   const struct http_identity *identity)
{
    struct http_call *call = mem_alloc(1, sizeof *call);
    call->lane = &client->lanes[request->lane];
    call->request = *request;
    call->heard_ms = loop_now_ms();
    call->easy = curl_easy_init();
    call->silence_timer = evtimer_new(client->loop->base, on_silence, call);
    CHECK(call->easy && call->silence_timer);
    apply_identity(call, identity);
    apply_request(call, request);
    loop_set_timer(call->silence_timer, request->silence_ms);
    list_append(&call->lane->calls, &call->in_lane);
    CHECK(curl_multi_add_handle(call->lane->multi, call->easy) == CURLM_OK);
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
    for (struct lane_state *lane = client->lanes; lane < client->lanes + LANE_COUNT; lane++) {
        lane->client = client;
        lane->timer = evtimer_new(loop->base, on_lane_event, lane);
        open_multi(lane);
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
        curl_multi_cleanup(lane->multi);
        event_free(lane->timer);
    }
    free(client);
    curl_global_cleanup();
}
