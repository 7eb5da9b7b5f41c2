/* The client's HTTP/2, against a server that does what a real one does only rarely. */
#include <stdlib.h>

#include "base/mem.h"
#include "base/number.h"
#include "net/http_client.h"
#include "support/http2_server.h"
#include "support/test.h"

#define PATIENCE_MS (45 * SECOND_MS)
#define TURN_MS 10
#define PREFIX "/clusters/c"
#define LARGE_BYTES (20 << 20) /* More than a socket or a window holds. */

#define RUN_UNTIL(rig, condition)                                                                  \
    for (int64_t deadline_ms = loop_now_ms() + PATIENCE_MS; !(condition);)                         \
    take_turn(rig, deadline_ms)

struct rig {
    struct loop loop;
    struct http2_server server;
    struct endpoint endpoint;
    struct http_client *client;
    struct http_identity identity;
    struct arena arena;
};

struct answer {
    struct rig *rig;
    struct http_call *call; /* NULL once it has ended. */
    struct http_response response;
    struct buf data; /* What went to keep_data(). */
};

static int set_up(void **state)
{
    struct rig *rig = *state = mem_alloc(1, sizeof *rig);
    loop_init(&rig->loop);
    http2_server_start(&rig->server, &rig->loop);
    struct err err;
    const struct endpoint_settings settings = {
        arena_printf(&rig->arena, "%s" PREFIX "/", rig->server.url),
        .ca_pem = rig->server.certificate.pem};
    CHECK(endpoint_init(&rig->endpoint, &settings, &err));
    rig->client = http_client_new(&rig->loop, &rig->endpoint);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    http_client_free(rig->client);
    http2_server_stop(&rig->server);
    loop_wait(&rig->loop, 0); /* libevent frees a socket in the turn after. */
    endpoint_free(&rig->endpoint);
    loop_free(&rig->loop);
    arena_free(&rig->arena);
    free(rig);
    return 0;
}

static void take_turn(struct rig *rig, int64_t deadline_ms)
{
    assert_true(loop_now_ms() < deadline_ms);
    loop_wait(&rig->loop, loop_now_ms() + TURN_MS);
}

static void on_done(void *context, const struct http_response *response)
{
    struct answer *answer = context;
    answer->call = NULL;
    answer->response = *response;
    answer->response.body = arena_strdup(&answer->rig->arena, response->body);
    answer->response.error = arena_strdup(&answer->rig->arena, response->error);
}

static struct answer *send_request(struct rig *rig, struct http_request request)
{
    struct answer *answer = arena_alloc(&rig->arena, 1, sizeof *answer);
    request.method = "POST";
    request.silence_ms = request.silence_ms ? request.silence_ms : PATIENCE_MS;
    request.on_done = on_done;
    request.context = answer;
    *answer = (struct answer){rig, .call = http_client_send(rig->client, &request, &rig->identity)};
    return answer;
}

static struct answer *post(struct rig *rig, const char *path, const char *body)
{
    return send_request(rig, (struct http_request){.path = path, .body = body});
}

static struct http_response await(struct answer *answer)
{
    RUN_UNTIL(answer->rig, !answer->call);
    return answer->response;
}

static void expect_echo(struct rig *rig, const char *path)
{
    struct http_response response = await(post(rig, path, "hello"));
    assert_string_equal(response.error, "");
    assert_int_equal(response.status, STATUS_OK);
    assert_string_equal(response.body, "hello");
}

static struct answer *start_hanging(struct rig *rig)
{
    size_t before = rig->server.requests;
    struct answer *answer = post(rig, PATH_HANG, NULL);
    RUN_UNTIL(rig, rig->server.requests > before);
    return answer;
}

TEST(a_request_carries_its_prefix_and_identity_and_hears_of_throttling)
{
    struct rig *rig = *state;
    const char *headers[] = {"Impersonate-User: system:node:n"};
    rig->identity = (struct http_identity){"Bearer t", .headers = STRINGS_OF(headers)};

    struct http_response response = await(post(rig, PATH_THROTTLE, "{}"));

    assert_int_equal(response.status, STATUS_TOO_MANY);
    assert_int_equal(response.retry_after_ms, 7 * SECOND_MS);
    assert_contains(rig->server.headers.bytes, ":path: " PREFIX PATH_THROTTLE "\n");
    assert_contains(rig->server.headers.bytes, "authorization: Bearer t\n");
    assert_contains(rig->server.headers.bytes, "impersonate-user: system:node:n\n");
}

static bool keep_data(void *answer, const char *bytes, size_t length)
{
    buf_append(&((struct answer *)answer)->data, bytes, length);
    return true;
}

TEST(a_large_body_goes_both_ways_beside_small_ones)
{
    struct rig *rig = *state;
    char *body = arena_alloc(&rig->arena, LARGE_BYTES + 1, 1);
    for (size_t i = 0; i < LARGE_BYTES; i++)
        body[i] = (char)('a' + i % 23);

    struct answer *large = send_request(
        rig, (struct http_request){.path = PATH_ECHO, .body = body, .on_data = keep_data});
    expect_echo(rig, PATH_ECHO);

    assert_int_equal(await(large).status, STATUS_OK);
    assert_true(text_equal(large->data.bytes, body));
    buf_free(&large->data);
    assert_int_equal(rig->server.accepted, 1);
}

TEST(an_answer_that_is_cut_short_is_no_answer)
{
    struct rig *rig = *state;
    assert_int_equal(await(post(rig, PATH_CUT, "half")).status, STATUS_NONE);
    assert_int_equal(rig->server.requests, 1);
}

TEST(a_refused_stream_is_sent_again)
{
    expect_echo(*state, PATH_REFUSE_ONCE);
}

TEST(after_a_goaway_old_streams_go_on_and_new_ones_move)
{
    struct rig *rig = *state;
    struct answer *watch = start_hanging(rig);

    expect_echo(rig, PATH_GO_AWAY_ONCE);

    assert_non_null(watch->call);
    assert_int_equal(rig->server.connections.count, 2);
    http_client_cancel(watch->call);
    RUN_UNTIL(rig, rig->server.connections.count == 1);
}

TEST(a_request_is_sent_again_only_if_a_used_connection_closes)
{
    struct rig *rig = *state;
    assert_int_equal(await(post(rig, PATH_DROP, "x")).status, STATUS_NONE);
    assert_int_equal(rig->server.requests, 1);
    expect_echo(rig, PATH_ECHO);
    rig->server.requests = 0;

    assert_int_equal(await(post(rig, PATH_DROP, "x")).status, STATUS_NONE);

    assert_int_equal(rig->server.requests, 2);
}

TEST(a_request_that_must_not_be_repeated_never_is)
{
    struct rig *rig = *state;
    const struct http_request creation = {.path = PATH_DROP, .body = "x", .only_once = true};
    expect_echo(rig, PATH_ECHO);
    rig->server.requests = 0;

    assert_int_equal(await(send_request(rig, creation)).status, STATUS_NONE);

    assert_int_equal(rig->server.requests, 1);
}

TEST(a_silent_connection_is_replaced)
{
    struct rig *rig = *state;
    struct answer *bystander = start_hanging(rig);
    const struct http_request impatient = {.path = PATH_HANG, .silence_ms = 1};

    assert_string_equal(await(send_request(rig, impatient)).error, "the connection went silent");

    assert_null(bystander->call);
    expect_echo(rig, PATH_ECHO);
    assert_int_equal(rig->server.accepted, 2);
}

TEST(no_request_waits_behind_the_limit_on_streams)
{
    struct rig *rig = *state;
    rig->server.streams_max = 2;
    for (int i = 0; i < 5; i++)
        post(rig, PATH_HANG, NULL);

    expect_echo(rig, PATH_ECHO);

    RUN_UNTIL(rig, rig->server.requests == 6);
    assert_int_equal(rig->server.accepted, 3);
}

static bool refuse_data(void *context, const char *bytes, size_t length)
{
    (void)context, (void)bytes, (void)length;
    return false;
}

TEST(calls_that_are_given_up_leave_the_connection_in_use)
{
    struct rig *rig = *state;
    http_client_cancel(post(rig, PATH_ECHO, "while dialling")->call);
    struct answer *sent = start_hanging(rig);
    http_client_cancel(post(rig, PATH_ECHO, "before it is written")->call);
    http_client_cancel(sent->call);
    const struct http_request picky = {.path = PATH_ECHO, .body = "x", .on_data = refuse_data};

    assert_int_equal(await(send_request(rig, picky)).status, STATUS_NONE);

    expect_echo(rig, PATH_ECHO);
    assert_int_equal(rig->server.requests, 3);
    assert_true(rig->server.cancelled > 0);
    assert_int_equal(rig->server.accepted, 1);
}

TEST(a_new_certificate_gets_a_new_connection)
{
    struct rig *rig = *state;
    struct answer *watch = start_hanging(rig);
    const struct certificate *any = &rig->server.certificate;
    rig->identity.keys = (struct client_keys){any->pem, any->key_pem};

    expect_echo(rig, PATH_ECHO);
    expect_echo(rig, PATH_ECHO);

    assert_int_equal(rig->server.accepted, 2);
    assert_non_null(watch->call);
    http_client_cancel(watch->call);
    RUN_UNTIL(rig, rig->server.connections.count == 1);
}

int main(int argc, char **argv)
{
    struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_carries_its_prefix_and_identity_and_hears_of_throttling),
        cmocka_unit_test(a_large_body_goes_both_ways_beside_small_ones),
        cmocka_unit_test(an_answer_that_is_cut_short_is_no_answer),
        cmocka_unit_test(a_refused_stream_is_sent_again),
        cmocka_unit_test(after_a_goaway_old_streams_go_on_and_new_ones_move),
        cmocka_unit_test(a_request_is_sent_again_only_if_a_used_connection_closes),
        cmocka_unit_test(a_request_that_must_not_be_repeated_never_is),
        cmocka_unit_test(a_silent_connection_is_replaced),
        cmocka_unit_test(no_request_waits_behind_the_limit_on_streams),
        cmocka_unit_test(calls_that_are_given_up_leave_the_connection_in_use),
        cmocka_unit_test(a_new_certificate_gets_a_new_connection),
    };
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        tests[i].setup_func = set_up;
        tests[i].teardown_func = tear_down;
    }
    return RUN_TESTS(tests, argc, argv);
}
