#include "daemon/dashboard.h"

#include <inttypes.h>

#include "base/number.h"
#include "net/address.h"
#include "view/web_page.h"

#define BODY_BYTES_MAX 1024 /* No route takes one; this much gets a plain refusal. */
#define WARNINGS_MAX 2

/* The rest of the policy is in the page, so that it holds for a saved one too. */
static const char *const guard_headers[][2] = {
    {"Content-Security-Policy", "frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

/* Any site can point its own name at 127.0.0.1, and then read what is served there. The port may
 * be a tunnel's, so it is not compared. */
static bool is_meant_for_us(const struct http_exchange *exchange)
{
    const char *host = http_request_header(exchange, "Host");
    return host &&
           (host_is_loopback(host) || (address_is_valid(host) && address_is_loopback(host)));
}

static struct snapshot_origin describe_origin(const struct observer *observer, struct arena *arena)
{
    struct err err;
    bool is_stale = !observer_is_current(observer, &err);
    struct buf gaps = {0};
    observer_list_gaps(observer, &gaps);
    struct strings warnings = {.items = arena_alloc(arena, WARNINGS_MAX, sizeof *warnings.items)};
    if (is_stale)
        warnings.items[warnings.count++] =
            arena_printf(arena, "This may be out of date: %s", err.text);
    if (gaps.length)
        warnings.items[warnings.count++] =
            arena_printf(arena, "This leaves out what you may not list: %s", gaps.bytes);
    buf_free(&gaps);
    return (struct snapshot_origin){observer->client->connection.endpoint.base_url, warnings,
                                    is_stale};
}

static const char *snapshot_version(const struct dashboard *dashboard, struct strings warnings,
                                    struct arena *arena)
{
    uint64_t hash = (uint64_t)dashboard->opened_unix_ms;
    for (size_t i = 0; i < warnings.count; i++)
        hash = text_hash(hash, warnings.items[i]);
    return arena_printf(arena, "\"%" PRIx64 "-%" PRIu64 "\"", hash, dashboard->observer->events);
}

/* It is made only on request and on news, so an idle cluster or a closed tab costs nothing. */
static void send_snapshot(const struct dashboard *dashboard, struct http_exchange *exchange)
{
    struct observer *observer = dashboard->observer;
    struct arena arena = {0};
    struct buf body = {0};
    const struct snapshot_origin origin = describe_origin(observer, &arena);
    const char *version = snapshot_version(dashboard, origin.warnings, &arena);
    bool is_news = !text_equal(version, http_request_header(exchange, "If-None-Match"));
    if (is_news) {
        const struct report report = observer_report(observer, &arena);
        snapshot_write(&report, &origin, &body);
    }
    http_add_reply_header(exchange, "ETag", version);
    http_reply(exchange, is_news ? STATUS_OK : STATUS_NOT_MODIFIED, "application/json", &body);
    arena_free(&arena);
}

static void send_page(struct http_exchange *exchange)
{
    struct buf page = {0};
    web_page_live(&page);
    http_reply(exchange, STATUS_OK, "text/html; charset=utf-8", &page);
}

static void route_path(const struct dashboard *dashboard, struct http_exchange *exchange)
{
    const char *path = exchange->path;
    bool is_snapshot = text_equal(path, "/snapshot.json");
    bool is_readiness = text_equal(path, "/readyz");
    if (text_equal(path, "/"))
        send_page(exchange);
    else if ((is_snapshot || is_readiness) && !dashboard->is_loaded)
        http_reply_text(exchange, STATUS_UNAVAILABLE, "the cluster is not loaded yet");
    else if (is_snapshot)
        send_snapshot(dashboard, exchange);
    else if (is_readiness || text_equal(path, "/healthz"))
        http_reply_text(exchange, STATUS_OK, "ok");
    else
        http_reply_text(exchange, STATUS_NOT_FOUND, "the dashboard is at /");
}

static void route(void *context, struct http_exchange *exchange)
{
    for (size_t i = 0; i < COUNT_OF(guard_headers); i++)
        http_add_reply_header(exchange, guard_headers[i][0], guard_headers[i][1]);
    if (!is_meant_for_us(exchange)) {
        http_reply_text(exchange, STATUS_FORBIDDEN,
                        "the Host must be localhost or a loopback address");
    } else if (exchange->is_post) {
        http_add_reply_header(exchange, "Allow", "GET, HEAD");
        http_reply_text(exchange, STATUS_BAD_METHOD, "the dashboard is read-only");
    } else {
        route_path(context, exchange);
    }
}

bool dashboard_open(struct dashboard *dashboard, struct observer *observer, const char *address,
                    struct err *err)
{
    CHECK(observer->options.follows && address_is_loopback(address));
    const struct http_server_options options = {
        .address = address,
        .body_bytes_max = BODY_BYTES_MAX,
        .trusted_body_bytes_max = BODY_BYTES_MAX,
        .handler = route,
        .context = dashboard,
    };
    *dashboard = (struct dashboard){observer, .opened_unix_ms = loop_unix_ms()};
    dashboard->server = http_server_new(&observer->client->loop, &options, err);
    return dashboard->server != NULL;
}

void dashboard_close(struct dashboard *dashboard)
{
    http_server_free(dashboard->server);
}

void dashboard_run(struct dashboard *dashboard)
{
    dashboard->is_loaded = true;
    while (!dashboard->observer->client->loop.stop_requests)
        observer_wait(dashboard->observer, NEVER);
}
