/*
 * gRPC over Unix sockets, as the kubelet speaks it: one message in, and one or a stream out.
 *
 * There are no callbacks. The owner of a call looks at it after each turn of the loop.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/err.h"
#include "net/loop.h"

#define GRPC_GO_MESSAGE_MAX (4 << 20) /* What a peer written in Go accepts. */

enum grpc_status {
    GRPC_OK = 0,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_FAILED_PRECONDITION = 9,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_UNAVAILABLE = 14,
};

struct grpc_call;
struct grpc_server;

/* Replaces any socket at the path. Closing removes it, unless another has taken its place. */
struct grpc_server *grpc_server_open(struct loop *loop, const char *path, struct err *err);
void grpc_server_close(struct grpc_server *server); /* Accepts NULL. Calls that were taken stay. */
bool grpc_server_is_reachable(const struct grpc_server *server);

/* The next call whose request is whole, or NULL. The caller frees it. */
struct grpc_call *grpc_server_take(struct grpc_server *server);

const char *grpc_method(const struct grpc_call *call); /* As "/package.Service/Method". */
void grpc_send(struct grpc_call *call, const ProtobufCMessage *message);
bool grpc_is_drained(const struct grpc_call *call); /* All that was sent is on its way. */

/* Each ends a call that was taken, and frees it. */
void grpc_answer(struct grpc_call *call, const ProtobufCMessage *message);
void grpc_refuse(struct grpc_call *call, enum grpc_status status, const char *complaint);

/* Calls on a connection of its own. A failure to connect shows as the call's outcome. */
struct grpc_call *grpc_invoke(struct loop *loop, const char *path, const char *method,
                              const ProtobufCMessage *request);

bool grpc_is_over(const struct grpc_call *call);

/* The request of a call that was taken, or the answer to one that is over; else NULL and an error.
 * Release it with grpc_message_free(). */
void *grpc_read(const struct grpc_call *call, const ProtobufCMessageDescriptor *type,
                struct err *err);
void grpc_message_free(void *message); /* Accepts NULL. */

void grpc_call_free(struct grpc_call **call); /* Hangs up if need be, and clears the pointer. */
