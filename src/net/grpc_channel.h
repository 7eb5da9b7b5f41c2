/* One HTTP/2 connection and its calls: what grpc.h's client and server have in common. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <sys/un.h>

#include "base/buf.h"
#include "base/list.h"
#include "net/grpc.h"

#define GRPC_HEADER(name, value)                                                                   \
    ((nghttp2_nv){(uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value),              \
                  NGHTTP2_NV_FLAG_NONE})
#define GRPC_CONTENT_TYPE GRPC_HEADER("content-type", "application/grpc")

struct grpc_channel {
    nghttp2_session *session;
    struct bufferevent *socket;
    struct list calls;
    struct list *arrivals; /* The server's; NULL for a client. */
    struct link among_accepted;
    struct grpc_call *dialler; /* A client's one call. */
};

/* It lives for as long as it has a channel or an owner. */
struct grpc_call {
    struct grpc_channel *channel; /* NULL once it is over. */
    struct grpc_channel *dialled; /* A client's, until that is closed. */
    bool has_owner;
    struct link on_channel, arrival;
    int32_t stream;
    char *method;
    struct buf in, out;
    size_t sent;   /* Of `out`. */
    bool is_whole; /* Nothing more will be added to `out`. */
    int64_t status;
    char *complaint;
};

bool grpc_address(const char *path, struct sockaddr_un *address, struct err *err);

/* Takes over the descriptor. A channel closes itself when its peer goes. */
struct grpc_channel *grpc_channel_open(struct loop *loop, int descriptor, struct list *arrivals);
void grpc_channel_close(struct grpc_channel *channel, const char *why);
void grpc_channel_flush(struct grpc_channel *channel);

struct grpc_call *grpc_call_make(struct grpc_channel *channel); /* `channel` may be NULL. */
nghttp2_data_provider grpc_call_body(struct grpc_call *call);
void grpc_call_disown(struct grpc_call *call);
