/* The real platform: an API server over the network, and this machine's clocks. */
#pragma once

#include "kube/credentials.h"
#include "kube/platform.h"

struct connection {
    struct platform platform;
    struct endpoint endpoint;
    struct credentials credentials;
    struct http_client *client;
};

/* The loop and the config must outlive it. It makes no request yet. Free it either way. */
bool connection_init(struct connection *connection, struct loop *loop,
                     const struct kube_config *config, struct err *err);
void connection_free(struct connection *connection);
int64_t connection_tick(struct connection *connection);

/* False until a credential plugin has answered for the first time. */
bool connection_is_ready(const struct connection *connection);
