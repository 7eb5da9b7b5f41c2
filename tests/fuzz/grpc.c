/*
 * A sample is the HTTP/2 frames that a peer sends after its greeting: first to our server, then to
 * our client. Every call ends when the peer hangs up, and a message survives being sent on.
 */
#include "net/grpc.h"

#include <event2/event.h>
#include <kubelet.pb-c.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/text.h"
#include "fuzz.h"
#include "net/grpc_channel.h"

#define METHOD "/v1beta1.DevicePlugin/Allocate"
#define TURNS 6 /* Enough for any sample to be read, and for a call to be answered. */

static struct loop loop;
static char *server_path, *peer_path;
static int peer_listener;

static void run_loop(void)
{
    for (int turn = 0; turn < TURNS; turn++)
        event_base_loop(loop.base, EVLOOP_NONBLOCK | EVLOOP_ONCE);
}

static int open_socket(const char *path, bool listens)
{
    struct sockaddr_un address;
    struct err err;
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    int peer = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(peer >= 0 && grpc_address(path, &address, &err));
    CHECK(listens ? bind(peer, generic, sizeof address) == 0 && listen(peer, 1) == 0
                  : connect(peer, generic, sizeof address) == 0);
    return peer;
}

static void send_bytes(int peer, const char *bytes, size_t length)
{
    CHECK(send(peer, bytes, length, MSG_NOSIGNAL) == (ssize_t)length);
}

static void send_frames(int peer, const struct buf *sample)
{
    send_bytes(peer, EMPTY_SETTINGS, sizeof EMPTY_SETTINGS - 1);
    send_bytes(peer, sample->bytes, sample->length);
    run_loop();
}

static void check_equal(const ProtobufCMessage *a, const ProtobufCMessage *b)
{
    size_t size = protobuf_c_message_get_packed_size(a);
    CHECK(b && size == protobuf_c_message_get_packed_size(b));
    uint8_t *both = mem_alloc(2, size + 1);
    protobuf_c_message_pack(a, both);
    protobuf_c_message_pack(b, both + size);
    CHECK(memcmp(both, both + size, size) == 0);
    free(both);
}

static void check_echo(const ProtobufCMessage *message)
{
    struct err err;
    char *path = scratch_path("echo");
    struct grpc_server *server = grpc_server_open(&loop, path, &err);
    struct grpc_call *call = grpc_invoke(&loop, path, METHOD, message);
    run_loop();
    struct grpc_call *taken = grpc_server_take(server);
    CHECK(taken && text_equal(grpc_method(taken), METHOD));
    ProtobufCMessage *request = grpc_read(taken, message->descriptor, &err);
    check_equal(message, request);
    grpc_answer(taken, request);
    run_loop();
    CHECK(grpc_is_over(call));
    ProtobufCMessage *answer = grpc_read(call, message->descriptor, &err);
    check_equal(message, answer);
    grpc_message_free(request);
    grpc_message_free(answer);
    grpc_call_free(&call);
    grpc_server_close(server);
    free(path);
}

static void serve(struct grpc_call *call)
{
    struct err err;
    ProtobufCMessage *message = grpc_read(call, &kubelet__menus__descriptor, &err);
    if (!message) {
        check_printable(err.text);
        grpc_refuse(call, GRPC_INVALID_ARGUMENT, grpc_method(call));
        return;
    }
    check_echo(message);
    grpc_send(call, message);
    grpc_answer(call, message);
    grpc_message_free(message);
}

static void try_server(const struct buf *sample)
{
    struct err err;
    struct grpc_server *server = grpc_server_open(&loop, server_path, &err);
    CHECK(server);
    int peer = open_socket(server_path, false);
    send_bytes(peer, NGHTTP2_CLIENT_MAGIC, NGHTTP2_CLIENT_MAGIC_LEN);
    send_frames(peer, sample);
    struct grpc_call *outlasting = sample->length % 2 ? grpc_server_take(server) : NULL;
    for (struct grpc_call *call; (call = grpc_server_take(server));)
        serve(call);
    run_loop();
    close(peer);
    run_loop();
    CHECK(!outlasting || grpc_is_over(outlasting));
    grpc_call_free(&outlasting);
    grpc_server_close(server);
}

static void try_client(const struct buf *sample)
{
    const Kubelet__Empty request = KUBELET__EMPTY__INIT;
    struct err err;
    struct grpc_call *call = grpc_invoke(&loop, peer_path, METHOD, &request.base);
    int peer = accept(peer_listener, NULL, NULL);
    send_frames(peer, sample);
    close(peer);
    run_loop();
    CHECK(grpc_is_over(call));
    void *answer = grpc_read(call, &kubelet__pods__descriptor, &err);
    if (!answer)
        check_printable(err.text);
    grpc_message_free(answer);
    grpc_call_free(&call);
    run_loop();
}

void fuzz_grpc(const struct buf *sample)
{
    if (!loop.base) { /* Not loop_init(), which would take libFuzzer's signals. */
        signal(SIGPIPE, SIG_IGN);
        loop.base = event_base_new();
        server_path = scratch_path("server");
        peer_path = scratch_path("peer");
        peer_listener = open_socket(peer_path, true);
    }
    try_server(sample);
    try_client(sample);
    check_http2_client(sample);
}
