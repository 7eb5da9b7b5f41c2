#include "daemon/doors.h"

#include "base/log.h"
#include "base/text.h"
#include "net/http.h"

/* A Node with its images and managed fields is 10 to 20 KB, and a NodeList may have 5,000. */
#define EXTENDER_BODY_BYTES_MAX ((size_t)128 << 20)
#define WEBHOOK_BODY_BYTES_MAX ((size_t)4 << 20) /* The API server takes 3 MiB. */
#define PROBE_BODY_BYTES_MAX ((size_t)1024)

static void show_metrics(const struct doors *doors, struct http_exchange *exchange)
{
    struct buf page = {0};
    doors->routes.write_metrics(doors->routes.context, &page);
    http_reply(exchange, STATUS_OK, "text/plain; version=0.0.4; charset=utf-8", &page);
}

static void route_page(const struct door *door, struct http_exchange *exchange)
{
    const char *path = exchange->path;
    bool ready = door->doors->routes.is_ready(door->doors->routes.context);
    if (door->options.metrics && text_equal(path, "/metrics"))
        show_metrics(door->doors, exchange);
    else if (text_equal(path, "/healthz") || (text_equal(path, "/readyz") && ready))
        http_reply_text(exchange, STATUS_OK, "ok");
    else if (text_equal(path, "/readyz"))
        http_reply_text(exchange, STATUS_UNAVAILABLE, "the cluster is not loaded yet");
    else
        http_reply_text(exchange, STATUS_NOT_FOUND,
                        door->options.metrics ? "try /healthz, /readyz or /metrics"
                                              : "try /healthz or /readyz");
}

static void route(void *context, struct http_exchange *exchange)
{
    const struct door *door = context;
    const struct door_routes *routes = &door->doors->routes;
    if (!routes->take || !routes->take(routes->context, &door->options, exchange))
        route_page(door, exchange);
}

bool doors_open(struct doors *doors, struct loop *loop, const struct door_options *options,
                struct err *err)
{
    CHECK(doors->count < DOORS_MAX);
    struct door *door = &doors->items[doors->count++];
    *door = (struct door){*options, .doors = doors};
    bool has_files = options->tls_files.certificate != NULL;
    if (has_files && !tls_use_files(&door->tls, options->tls_files, err))
        return false;
    size_t body_bytes_max = options->webhook ? WEBHOOK_BODY_BYTES_MAX : PROBE_BODY_BYTES_MAX;
    const struct http_server_options server = {
        .address = options->address,
        .tls = has_files || options->signs_itself ? &door->tls : NULL,
        .trusts_all = options->trusts_all,
        .body_bytes_max = body_bytes_max,
        .trusted_body_bytes_max = options->extender ? EXTENDER_BODY_BYTES_MAX : body_bytes_max,
        .handler = route,
        .context = door,
    };
    door->server = http_server_new(loop, &server, err);
    if (!door->server && options->optional)
        log_warn("%s", err->text);
    return door->server || options->optional;
}

void doors_close(struct doors *doors)
{
    for (size_t i = 0; i < doors->count; i++) {
        http_server_free(doors->items[i].server);
        tls_free(&doors->items[i].tls);
    }
    doors->count = 0;
}
