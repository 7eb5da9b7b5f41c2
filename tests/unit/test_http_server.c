/* The HTTP listener, on loopback. */
#include <arpa/inet.h>
#include <event2/event.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "net/http_server.h"
#include "support/test.h"

#define DESCRIPTORS 1024
#define IDLERS 200 /* More than it keeps, with so few. */
#define LAST_REQUEST "GET /x HTTP/1.1\r\nConnection: close\r\n\r\n"
#define TURNS_MAX 5000

struct listener {
    struct loop loop;
    struct http_server *server;
    struct sockaddr_in address;
    struct http_exchange *kept;
};

/* Holds on to a request for /later. */
static void answer(void *context, struct http_exchange *exchange)
{
    struct listener *listener = context;
    if (text_equal(exchange->path, "/later"))
        listener->kept = exchange;
    else
        http_reply_text(exchange, STATUS_OK, exchange->path);
}

/* A bound socket keeps the port ours until the server, which reuses addresses, has it. */
static void start(struct listener *listener)
{
    const int on = 1;
    int keeper = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t length = sizeof listener->address;
    listener->address = (struct sockaddr_in){AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    setsockopt(keeper, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    assert_return_code(bind(keeper, (struct sockaddr *)&listener->address, length), 0);
    getsockname(keeper, (struct sockaddr *)&listener->address, &length);
    char address[sizeof "127.0.0.1:65535"];
    snprintf(address, sizeof address, "127.0.0.1:%d", ntohs(listener->address.sin_port));
    struct err err;
    loop_init(&listener->loop);
    listener->loop.descriptors_max = DESCRIPTORS;
    listener->kept = NULL;
    const struct http_server_options options = {address, .trusted_body_bytes_max = BUFSIZ,
                                                .handler = answer, .context = listener};
    listener->server = http_server_new(&listener->loop, &options, &err);
    assert_non_null(listener->server);
    close(keeper);
}

static void stop(struct listener *listener)
{
    http_server_free(listener->server);
    loop_free(&listener->loop);
}

static int open_client(struct listener *listener, const char *request)
{
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_return_code(
        connect(client, (struct sockaddr *)&listener->address, sizeof listener->address), 0);
    assert_int_equal(write(client, request, strlen(request)), strlen(request));
    loop_wait(&listener->loop, 0);
    return client;
}

/* Runs the server until it closes the connection, and checks what it had said by then. */
static void expect_close(struct listener *listener, int client, const char *words)
{
    struct buf said = {0};
    char piece[BUFSIZ];
    ssize_t length = -1;
    for (int turn = 0; length != 0 && turn < TURNS_MAX; turn++) {
        loop_wait(&listener->loop, loop_now_ms() + 1);
        length = recv(client, piece, sizeof piece, MSG_DONTWAIT);
        buf_append(&said, piece, length > 0 ? (size_t)length : 0);
    }
    assert_int_equal(length, 0);
    assert_contains(buf_text(&said), words);
    buf_free(&said);
    close(client);
}

static int count_events(struct listener *listener)
{
    loop_wait(&listener->loop, 0);
    return event_base_get_num_events(listener->loop.base, EVENT_BASE_COUNT_ADDED);
}

/* One that did would take bytes from the next socket to get its descriptor's number. */
TEST(a_closed_connection_leaves_no_event_behind)
{
    struct listener listener;
    start(&listener);
    int before = count_events(&listener);
    expect_close(&listener, open_client(&listener, LAST_REQUEST), "\r\n\r\n/x");
    assert_int_equal(count_events(&listener), before);
    stop(&listener);
}

TEST(idle_connections_give_way_to_a_probe)
{
    struct listener listener;
    int idlers[IDLERS];
    start(&listener);
    for (size_t i = 0; i < IDLERS; i++)
        idlers[i] = open_client(&listener, "");
    expect_close(&listener, open_client(&listener, LAST_REQUEST), "200 OK");
    expect_close(&listener, idlers[0], "");
    for (size_t i = 1; i < IDLERS; i++)
        close(idlers[i]);
    stop(&listener);
}

TEST(a_large_body_is_refused_before_it_is_read)
{
    struct listener listener;
    start(&listener);
    expect_close(&listener,
                 open_client(&listener, "GET / HTTP/1.1\r\nContent-Length: 99999\r\n\r\n"), "413");
    stop(&listener);
}

static int open_kept_client(struct listener *listener)
{
    int client = open_client(listener, "GET /later HTTP/1.1\r\n\r\n");
    for (int turn = 0; !listener->kept && turn < TURNS_MAX; turn++)
        loop_wait(&listener->loop, loop_now_ms() + 1);
    assert_non_null(listener->kept);
    return client;
}

TEST(a_request_behind_an_unanswered_one_waits_its_turn)
{
    struct listener listener;
    start(&listener);
    int client = open_kept_client(&listener);
    assert_int_equal(write(client, LAST_REQUEST, strlen(LAST_REQUEST)), strlen(LAST_REQUEST));
    expect_close(&listener, open_client(&listener, LAST_REQUEST), "200 OK");
    assert_false(http_peer_has_left(listener.kept));
    http_reply_text(listener.kept, STATUS_OK, "at last");
    expect_close(&listener, client, "at last\nHTTP/1.1 200 OK");
    stop(&listener);
}

TEST(an_exchange_outlives_its_client_and_its_server)
{
    struct listener listener;
    start(&listener);
    close(open_kept_client(&listener));
    assert_true(http_peer_has_left(listener.kept));
    stop(&listener);
    assert_string_equal(listener.kept->path, "/later");
    http_reply_text(listener.kept, STATUS_OK, "too late");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_closed_connection_leaves_no_event_behind),
        cmocka_unit_test(idle_connections_give_way_to_a_probe),
        cmocka_unit_test(a_large_body_is_refused_before_it_is_read),
        cmocka_unit_test(a_request_behind_an_unanswered_one_waits_its_turn),
        cmocka_unit_test(an_exchange_outlives_its_client_and_its_server),
    };
    return RUN_TESTS(tests, argc, argv);
}
