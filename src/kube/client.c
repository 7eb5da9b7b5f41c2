#include "kube/client.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#define PAGE_ITEMS "500"
#define ANSWER_BYTES_MAX ((size_t)1 << 30) /* A page of the largest objects is smaller. */
#define ACCEPT_TABLE "application/json;as=Table;v=v1;g=meta.k8s.io"

/* One request, with all its attempts. */
struct exchange {
    struct client *client;
    struct api_target target;
    struct http_request request;
    int64_t deadline_ms;

    struct http_call *call; /* NULL between attempts. */
    int64_t send_ms;        /* When the next attempt is due; NEVER if none is. */
    int refusals;

    struct buf body;
    bool ended, succeeded;
    struct err *err;
};

static void wait_a_turn(struct client *client, int64_t deadline_ms)
{
    loop_wait(&client->loop, min64(deadline_ms, connection_tick(&client->connection)));
}

/* The plugin has a time limit of its own, and logs what went wrong. */
static bool await_credentials(struct client *client, struct err *err)
{
    struct connection *connection = &client->connection;
    for (;;) {
        int64_t deadline_ms = connection_tick(connection);
        if (connection_is_ready(connection))
            return true;
        if (connection->credentials.failures || client->loop.stop_requests)
            return err_set(err, "%s gave no credentials", client->config.user.exec.command);
        loop_wait(&client->loop, deadline_ms);
    }
}

bool client_open(struct client *client, const struct kube_config_sources *sources,
                 int64_t timeout_ms, struct err *err)
{
    *client = (struct client){.timeout_ms = timeout_ms};
    bool ok = kube_config_load(&client->config, sources, err);
    loop_init(&client->loop);
    return ok && connection_init(&client->connection, &client->loop, &client->config, err) &&
           await_credentials(client, err);
}

void client_close(struct client *client)
{
    if (!client->loop.base)
        return;
    document_free(&client->answer);
    connection_free(&client->connection);
    loop_free(&client->loop);
    kube_config_free(&client->config);
    signal(SIGPIPE, SIG_DFL); /* So that printing into `head` ends quietly. */
}

/* A missing object is named in the answer's details. A missing kind has none. */
static bool kind_is_missing(const struct http_response *response)
{
    return response->status == STATUS_NOT_FOUND && !strstr(response->body, "\"name\"");
}

static void explain_failure(const struct exchange *exchange, const struct http_response *response)
{
    const char *server = exchange->client->connection.endpoint.base_url;
    *exchange->err = api_failure(response);
    if (response->status == STATUS_NONE)
        err_prefix(exchange->err, "no answer from %s", server);
    else if (kind_is_missing(response))
        err_set(exchange->err, "%s serves no %s of %s; are the definitions installed?", server,
                exchange->target.resource, exchange->target.api_version);
}

static bool on_data(void *context, const char *bytes, size_t length)
{
    struct exchange *exchange = context;
    buf_append(&exchange->body, bytes, length);
    return exchange->body.length <= ANSWER_BYTES_MAX;
}

/* Only a 429 is tried again, for only that is sure not to have been carried out. */
static void on_done(void *context, const struct http_response *response)
{
    struct exchange *exchange = context;
    struct client *client = exchange->client;
    exchange->call = NULL;
    if (response->status == STATUS_TOO_MANY) {
        struct platform *platform = &client->connection.platform;
        int64_t delay_ms = api_backoff_ms(platform, ++exchange->refusals, response);
        exchange->send_ms = loop_now_ms() + delay_ms;
    }
    exchange->ended = exchange->send_ms >= exchange->deadline_ms;
    exchange->succeeded = status_is_success(response->status);
    client->status = response->status;
    client->is_cut_off = response->status == STATUS_NONE;
    if (!exchange->succeeded)
        explain_failure(exchange, response);
}

static bool give_up(struct exchange *exchange)
{
    struct client *client = exchange->client;
    bool is_in_doubt = exchange->call && !text_equal(exchange->request.method, "GET");
    const char *doubt = is_in_doubt ? "; the change may have been made even so" : "";
    platform_cancel(&client->connection.platform, &exchange->call);
    client->is_cut_off = true;
    if (client->loop.stop_requests)
        return err_set(exchange->err, "interrupted%s", doubt);
    return err_set(exchange->err, "no answer from %s in %" PRId64 "s%s",
                   client->connection.endpoint.base_url, client->timeout_ms / SECOND_MS, doubt);
}

static bool run(struct exchange *exchange)
{
    struct client *client = exchange->client;
    struct platform *platform = &client->connection.platform;
    while (!exchange->ended) {
        if (client->loop.stop_requests || loop_now_ms() >= exchange->deadline_ms)
            return give_up(exchange);
        if (loop_now_ms() >= exchange->send_ms) {
            exchange->send_ms = NEVER;
            exchange->call = platform->send(platform, &exchange->request);
        }
        wait_a_turn(client, min64(exchange->send_ms, exchange->deadline_ms));
    }
    return exchange->succeeded;
}

/* A URL drops the segments "", "." and "..", and a DELETE would then take the whole collection. */
static bool check_segment(const char *role, const char *text, struct err *err)
{
    if (text && !api_is_segment(text))
        return err_set(err, "%s cannot be a %s", text_excerpt(text).text, role);
    return true;
}

/* `request` needs only its method and content. `query` is empty, or starts with "?". */
static const struct value *ask(struct client *client, struct api_target target, const char *query,
                               struct http_request request, struct err *err)
{
    client->status = STATUS_NONE;
    if (!check_segment("name", target.name, err) || !check_segment("namespace", target.ns, err))
        return NULL;
    char *path = api_path(target);
    char *path_and_query = text_printf("%s%s", path, query);
    struct exchange exchange = {client, target, request, .err = err};
    exchange.deadline_ms = add64(loop_now_ms(), client->timeout_ms);
    exchange.request.only_once = !text_equal(request.method, "GET");
    exchange.request.path = path_and_query;
    exchange.request.silence_ms = API_REQUEST_MOST_MS;
    exchange.request.on_data = on_data;
    exchange.request.on_done = on_done;
    exchange.request.context = &exchange;

    const struct value *root = NULL;
    if (run(&exchange)) {
        root = document_parse(&client->answer, buf_text(&exchange.body), exchange.body.length, err);
        if (!root)
            err_prefix(err, "the answer of %s is not JSON", client->connection.endpoint.base_url);
    }
    buf_free(&exchange.body);
    free(path_and_query);
    free(path);
    return root;
}

static void append_parameter(struct buf *query, const char *name, const char *value)
{
    if (text_empty(value))
        return;
    buf_printf(query, "%s%s=", query->length ? "&" : "?", name);
    buf_append_url_encoded(query, value);
}

static const struct value *get_page(struct client *client, const struct list_query *query,
                                    const char *token, struct err *err)
{
    struct buf parameters = {0};
    append_parameter(&parameters, "limit", PAGE_ITEMS);
    append_parameter(&parameters, "labelSelector", query->label_selector);
    append_parameter(&parameters, "fieldSelector", query->field_selector);
    append_parameter(&parameters, "continue", token);
    struct http_request request = {.method = "GET"};
    request.accept = query->as_table ? ACCEPT_TABLE : NULL;
    const struct value *page = ask(client, query->target, buf_text(&parameters), request, err);
    buf_free(&parameters);
    return page;
}

bool client_list(struct client *client, const struct list_query *query, client_sink *sink,
                 void *context, struct err *err)
{
    const char *token = NULL;
    do {
        const struct value *page = get_page(client, query, token, err);
        if (!page)
            return false;
        VALUE_FOR_EACH (item, value_get(page, query->as_table ? "rows" : "items"))
            sink(context, item);
        token = value_get_text(value_get(page, "metadata"), "continue");
    } while (!text_empty(token));
    return true;
}

const struct value *client_get(struct client *client, struct api_target target, struct err *err)
{
    return ask(client, target, "", (struct http_request){.method = "GET"}, err);
}

bool client_delete(struct client *client, struct api_target target, struct err *err)
{
    CHECK(target.name);
    return ask(client, target, "", (struct http_request){.method = "DELETE"}, err) != NULL;
}

const struct value *client_create(struct client *client, struct api_target target, json_t *object,
                                  bool strict, struct err *err)
{
    char *body = json_to_text_new(object);
    struct http_request request = {.method = "POST", .content_type = CONTENT_JSON, .body = body};
    const char *query = strict ? "?fieldValidation=Strict" : "";
    const struct value *created = ask(client, target, query, request, err);
    free(body);
    return created;
}

bool client_merge(struct client *client, struct api_target target, json_t *patch, struct err *err)
{
    char *body = json_to_text_new(patch);
    struct http_request request = {
        .method = "PATCH", .content_type = CONTENT_MERGE_PATCH, .body = body};
    bool ok = ask(client, target, "", request, err) != NULL;
    free(body);
    return ok;
}
