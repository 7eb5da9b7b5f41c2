#include "net/grpc.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/listener.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/text.h"
#include "net/grpc_channel.h"

#define CHANNELS_MAX 32
#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

/* What comes before each message. */
struct __attribute__((packed)) prefix {
    uint8_t is_compressed;
    uint32_t length; /* In network order. */
};

struct grpc_server {
    struct loop *loop;
    struct evconnlistener *listener;
    char *path;
    struct stat file; /* The listener keeps its inode from being used again. */
    struct list channels, arrivals;
};

static void on_accept(struct evconnlistener *listener, int descriptor, struct sockaddr *address,
                      int address_length, void *context)
{
    (void)listener, (void)address, (void)address_length;
    struct grpc_server *server = context;
    if (server->channels.count < CHANNELS_MAX)
        list_append(
            &server->channels,
            &grpc_channel_open(server->loop, descriptor, &server->arrivals)->among_accepted);
    else
        close(descriptor);
}

struct grpc_server *grpc_server_open(struct loop *loop, const char *path, struct err *err)
{
    struct sockaddr_un address;
    if (!grpc_address(path, &address, err))
        return NULL;
    struct grpc_server *server = mem_alloc(1, sizeof *server);
    *server = (struct grpc_server){loop, .path = mem_strdup(path)};
    unlink(path);
    server->listener = evconnlistener_new_bind(loop->base, on_accept, server,
                                               LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, -1,
                                               (struct sockaddr *)&address, sizeof address);
    if (server->listener && chmod(path, S_IRUSR | S_IWUSR) == 0 && stat(path, &server->file) == 0)
        return server;
    err_set(err, "cannot listen on %s: %s", path, strerror(errno));
    grpc_server_close(server);
    return NULL;
}

bool grpc_server_is_reachable(const struct grpc_server *server)
{
    struct stat file;
    return stat(server->path, &file) == 0 && file.st_ino == server->file.st_ino &&
           file.st_dev == server->file.st_dev;
}

void grpc_server_close(struct grpc_server *server)
{
    if (!server)
        return;
    if (grpc_server_is_reachable(server))
        unlink(server->path);
    for (struct link *link; (link = list_pop(&server->channels));)
        grpc_channel_close(CONTAINER_OF(link, struct grpc_channel, among_accepted),
                           "the listener was closed");
    if (server->listener)
        evconnlistener_free(server->listener);
    free(server->path);
    free(server);
}

struct grpc_call *grpc_server_take(struct grpc_server *server)
{
    struct link *link = list_pop(&server->arrivals);
    if (!link)
        return NULL;
    struct grpc_call *call = CONTAINER_OF(link, struct grpc_call, arrival);
    call->has_owner = true;
    return call;
}

const char *grpc_method(const struct grpc_call *call)
{
    return text_or(call->method, "");
}

static void append_message(struct buf *out, const ProtobufCMessage *message)
{
    size_t length = protobuf_c_message_get_packed_size(message);
    const struct prefix prefix = {.length = htonl((uint32_t)length)};
    uint8_t *bytes = mem_alloc(length + 1, 1);
    protobuf_c_message_pack(message, bytes);
    buf_append(out, (const char *)&prefix, sizeof prefix);
    buf_append(out, (const char *)bytes, length);
    free(bytes);
}

static void push(struct grpc_call *call)
{
    struct grpc_channel *channel = call->channel;
    if (!channel)
        return;
    nghttp2_session_resume_data(channel->session, call->stream);
    grpc_channel_flush(channel);
}

void grpc_send(struct grpc_call *call, const ProtobufCMessage *message)
{
    append_message(&call->out, message);
    push(call);
}

bool grpc_is_drained(const struct grpc_call *call)
{
    return !call->out.length;
}

static void finish(struct grpc_call *call, enum grpc_status status, const char *complaint)
{
    call->is_whole = true;
    call->status = status;
    mem_replace(&call->complaint, complaint);
    push(call);
    grpc_call_disown(call);
}

void grpc_answer(struct grpc_call *call, const ProtobufCMessage *message)
{
    append_message(&call->out, message);
    finish(call, GRPC_OK, NULL);
}

void grpc_refuse(struct grpc_call *call, enum grpc_status status, const char *complaint)
{
    finish(call, status, complaint);
}

/* A Unix socket connects at once, or not at all. */
static struct grpc_channel *dial(struct loop *loop, const char *path, struct err *err)
{
    struct sockaddr_un address;
    if (!grpc_address(path, &address, err))
        return NULL;
    int descriptor = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (descriptor >= 0 && connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0)
        return grpc_channel_open(loop, descriptor, NULL);
    err_set(err, "cannot connect to %s: %s", path, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return NULL;
}

struct grpc_call *grpc_invoke(struct loop *loop, const char *path, const char *method,
                              const ProtobufCMessage *request)
{
    struct err err;
    struct grpc_call *call = grpc_call_make(dial(loop, path, &err));
    call->has_owner = call->is_whole = true;
    if (!call->channel) {
        call->complaint = mem_strdup(err.text);
        return call;
    }
    const nghttp2_nv headers[] = {
        GRPC_HEADER(":method", "POST"), GRPC_HEADER(":scheme", "http"),
        GRPC_HEADER(":path", method),   GRPC_HEADER(":authority", "localhost"),
        GRPC_HEADER("te", "trailers"),  GRPC_CONTENT_TYPE,
    };
    const nghttp2_data_provider body = grpc_call_body(call);
    append_message(&call->out, request);
    call->stream = nghttp2_submit_request(call->channel->session, NULL, headers, COUNT_OF(headers),
                                          &body, call);
    call->dialled = call->channel;
    call->channel->dialler = call;
    grpc_channel_flush(call->channel);
    return call;
}

bool grpc_is_over(const struct grpc_call *call)
{
    return !call->channel;
}

void *grpc_read(const struct grpc_call *call, const ProtobufCMessageDescriptor *type,
                struct err *err)
{
    if (!call->method && call->status != GRPC_OK) {
        err_set(err, "%s", text_or(call->complaint, "the call failed"));
        return NULL;
    }
    struct prefix prefix = {.is_compressed = true};
    if (call->in.length >= sizeof prefix)
        memcpy(&prefix, call->in.bytes, sizeof prefix);
    size_t length = ntohl(prefix.length);
    void *message = NULL;
    if (!prefix.is_compressed && length == call->in.length - sizeof prefix)
        message = protobuf_c_message_unpack(type, NULL, length,
                                            (const uint8_t *)call->in.bytes + sizeof prefix);
    if (!message)
        err_set(err, "the message is no %s", type->short_name);
    return message;
}

void grpc_message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

void grpc_call_free(struct grpc_call **call)
{
    struct grpc_call *own = *call;
    *call = NULL;
    if (own && own->dialled)
        grpc_channel_close(own->dialled, "the call was given up");
    if (own)
        finish(own, GRPC_UNAVAILABLE, "the server is going away");
}
