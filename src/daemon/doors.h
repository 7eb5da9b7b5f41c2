/* A role's listeners, and which routes each serves. */
#pragma once

#include "net/http_server.h"

#define DOORS_MAX 8

/* Every door has /healthz and /readyz. */
struct door_options {
    const char *address;
    bool metrics, extender, webhook;
    bool trusts_all; /* With the extender's routes. Else only peers on loopback may use them. */
    bool optional;   /* A port that is taken is only warned of. */
    struct tls_material tls_files; /* All NULL for plain HTTP, or with the next. */
    bool signs_itself;
};

struct door {
    struct door_options options;
    struct doors *doors;
    struct tls tls;
    struct http_server *server;
};

struct door_routes {
    bool (*is_ready)(void *context);
    void (*write_metrics)(void *context, struct buf *out);
    /* Optional, for all other paths. Returns false if the door has no such route. */
    bool (*take)(void *context, const struct door_options *door, struct http_exchange *exchange);
    void *context;
};

/* Set the first field and zero the rest. Must not move once a door is open. */
struct doors {
    struct door_routes routes;
    struct door items[DOORS_MAX];
    size_t count;
};

/* One that signs itself must be given its certificate before the loop runs. */
bool doors_open(struct doors *doors, struct loop *loop, const struct door_options *options,
                struct err *err);
void doors_close(struct doors *doors);
