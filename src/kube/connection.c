#include "kube/connection.h"

#include <sys/random.h>

#include "base/log.h"
#include "base/mem.h"

static struct http_call *send_request(struct platform *platform, const struct http_request *request)
{
    struct connection *connection = CONTAINER_OF(platform, struct connection, platform);
    struct http_identity identity = credentials_identity(&connection->credentials);
    log_debug("%s %s", request->method, request->path);
    return http_client_send(connection->client, request, &identity);
}

static void cancel(struct platform *platform, struct http_call *call)
{
    (void)platform;
    http_client_cancel(call);
}

static int64_t now_ms(struct platform *platform)
{
    (void)platform;
    return loop_now_ms();
}

static int64_t unix_ms(struct platform *platform)
{
    (void)platform;
    return loop_unix_ms();
}

bool connection_init(struct connection *connection, struct loop *loop,
                     const struct kube_config *config, struct err *err)
{
    *connection = (struct connection){.platform = {send_request, cancel, now_ms, unix_ms, {0}}};
    struct rng *rng = &connection->platform.rng;
    CHECK(getrandom(&rng->state, sizeof rng->state, 0) == sizeof rng->state);
    if (!endpoint_init(&connection->endpoint, &config->endpoint, err) ||
        !credentials_init(&connection->credentials, config, err))
        return false;
    if (config->endpoint.unverified)
        log_warn("insecure-skip-tls-verify is set, so anyone could pose as the API server");
    connection->client = http_client_new(loop, &connection->endpoint);
    return true;
}

void connection_free(struct connection *connection)
{
    http_client_free(connection->client);
    credentials_free(&connection->credentials);
    endpoint_free(&connection->endpoint);
}

int64_t connection_tick(struct connection *connection)
{
    if (http_client_take_unauthorized(connection->client))
        credentials_doubt(&connection->credentials);
    return credentials_tick(&connection->credentials);
}

bool connection_is_ready(const struct connection *connection)
{
    return connection->credentials.ready;
}
