#include "daemon/serve.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"
#include "daemon/scheduler_metrics.h"
#include "kube/connection.h"
#include "net/http_server.h"

/* Waking costs more than handling an answer does. With this many writes in flight the server has
 * work in hand, so a nap loses no time and lets one waking handle several answers. */
#define BUSY_WRITES 16
#define BUSY_NAP_MS 3

static void route(void *context, const char *path, struct http_page *page)
{
    const struct scheduler *scheduler = context;
    if (text_equal(path, "/metrics")) {
        page->status = STATUS_OK;
        page->content_type = "text/plain; version=0.0.4; charset=utf-8";
        scheduler_metrics(scheduler, &page->body);
    } else if (text_equal(path, "/healthz") || (text_equal(path, "/readyz") && scheduler->ready)) {
        page->status = STATUS_OK;
        buf_append_text(&page->body, "ok\n");
    } else if (text_equal(path, "/readyz")) {
        page->status = STATUS_UNAVAILABLE;
        buf_append_text(&page->body, "the cluster is not loaded yet\n");
    } else {
        buf_append_text(&page->body, "try /healthz, /readyz or /metrics\n");
    }
}

/* The random part tells apart two replicas on one host, and a process from its predecessor. */
static char *make_identity(struct rng *rng)
{
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, HOST_NAME_MAX);
    struct buf identity = {0};
    buf_append_url_encoded(&identity, host);
    buf_printf(&identity, "_%016" PRIx64, rng_next(rng));
    return buf_take(&identity);
}

/* A second signal stops at once. */
static void run(struct loop *loop, struct connection *connection, struct scheduler *scheduler)
{
    while (loop->stop_requests < 2) {
        if (loop->stop_requests)
            scheduler_stop(scheduler);
        int64_t deadline_ms = connection_tick(connection);
        if (connection_is_ready(connection))
            deadline_ms = min64(deadline_ms, scheduler_tick(scheduler));
        else if (loop->stop_requests)
            break;
        if (scheduler->stop_stage == STOP_DONE)
            break;
        if (writer_in_flight(&scheduler->writer) >= BUSY_WRITES)
            loop_nap(BUSY_NAP_MS);
        loop_wait(loop, deadline_ms);
    }
    log_info("stopped");
}

static bool serve(const struct serve_options *options, const struct kube_config *config,
                  struct loop *loop, struct connection *connection, struct err *err)
{
    char *identity = make_identity(&connection->platform.rng);
    struct scheduler_options settings = options->scheduler;
    settings.lease.identity = identity;
    settings.lease.ns = text_or(settings.lease.ns, config->ns);
    struct scheduler scheduler;
    scheduler_init(&scheduler, &connection->platform, &settings);

    struct http_server *server =
        options->listen ? http_server_new(loop, options->listen, route, &scheduler, err) : NULL;
    bool ok = server || !options->listen;
    if (ok) {
        log_info("allot %s is scheduling for %s", ALLOT_VERSION, connection->endpoint.base_url);
        run(loop, connection, &scheduler);
    }
    http_server_free(server);
    scheduler_free(&scheduler);
    free(identity);
    return ok;
}

bool serve_scheduler(const struct serve_options *options, struct err *err)
{
    struct loop loop;
    struct kube_config config;
    struct connection connection = {0};
    bool ok = kube_config_load(&config, &options->sources, err);
    loop_init(&loop);
    ok = ok && connection_init(&connection, &loop, &config, err) &&
         serve(options, &config, &loop, &connection, err);
    connection_free(&connection);
    loop_free(&loop);
    kube_config_free(&config);
    return ok;
}
