/* The largest things that peers may send, each tried at its limit and one byte past it. */
#include <kubelet.pb-c.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/text.h"
#include "kube/watch.h"
#include "net/grpc.h"
#include "support/test.h"

#define OBJECT_BYTES_MAX ((size_t)64 << 20)
#define MESSAGE_BYTES_MAX ((size_t)32 << 20)
#define MESSAGE_FRAMING_BYTES 10 /* gRPC's prefix, and one field's tag and length. */
#define PATIENCE_MS (45 * SECOND_MS)
#define TURN_MS 10

struct rig {
    struct platform platform;
    struct http_request request; /* The latest. Only its callbacks are valid. */
    struct watch watch;
    size_t objects;
};

static struct http_call *keep_request(struct platform *platform, const struct http_request *request)
{
    struct rig *rig = CONTAINER_OF(platform, struct rig, platform);
    rig->request = *request;
    return (struct http_call *)rig;
}

static int64_t stopped_clock(struct platform *platform)
{
    (void)platform;
    return 0;
}

static void ignore(void *context)
{
    (void)context;
}

static void count_object(void *rig, const struct value *object)
{
    (void)object;
    ((struct rig *)rig)->objects++;
}

static void start_watch(struct rig *rig)
{
    *rig = (struct rig){.platform = {.send = keep_request, .now_ms = stopped_clock}};
    const struct watch_options options = {
        .target = {.api_version = "v1", .resource = "pods"},
        .timeout_s = 1,
        .sink = {.begin_list = ignore, .end_list = ignore, .put = count_object, .context = rig},
    };
    watch_init(&rig->watch, &rig->platform, &options);
}

static char *padding_of(size_t length)
{
    return memset(mem_alloc(length + 1, 1), 'x', length);
}

static bool feed(struct rig *rig, const char *text)
{
    return rig->request.on_data(rig->request.context, text, strlen(text));
}

/* Answers the watch's next call. The object in the answer has `length` bytes. */
static void answer(struct rig *rig, const char *before, size_t length, const char *after)
{
    const char *head = "{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"resourceVersion\":\"2\"}},"
                       "\"padding\":\"";
    const char *tail = "\"}";
    char *padding = padding_of(length - strlen(head) - strlen(tail));
    watch_tick(&rig->watch);
    bool is_taken = feed(rig, before) && feed(rig, head) && feed(rig, padding) && feed(rig, tail) &&
                    feed(rig, after);
    const struct http_response response = {is_taken ? STATUS_OK : STATUS_NONE, .error = ""};
    rig->request.on_done(rig->request.context, &response);
    free(padding);
}

static void answer_list(struct rig *rig, size_t length)
{
    answer(rig, "{\"metadata\":{\"resourceVersion\":\"1\"},\"items\":[", length, "]}");
}

TEST(an_object_may_be_as_large_as_the_limit_and_a_larger_one_ends_the_watch)
{
    struct rig rig;
    start_watch(&rig);

    answer_list(&rig, OBJECT_BYTES_MAX);
    assert_true(rig.watch.loaded);
    assert_int_equal(rig.objects, 1);

    answer(&rig, "", OBJECT_BYTES_MAX + 1, "\n");
    assert_string_equal(rig.watch.trouble.text, "an object is larger than 64 MiB");
    assert_int_equal(rig.objects, 1);
    watch_free(&rig.watch);
}

TEST(a_list_with_too_large_an_object_is_not_loaded)
{
    struct rig rig;
    start_watch(&rig);

    answer_list(&rig, OBJECT_BYTES_MAX + 1);

    assert_string_equal(rig.watch.trouble.text, "an object is larger than 64 MiB");
    assert_false(rig.watch.loaded);
    watch_free(&rig.watch);
}

/* Whether the server takes a call of `length` bytes. If not, it must hang up. */
static bool is_served(struct loop *loop, struct grpc_server *server, const char *path,
                      size_t length)
{
    Kubelet__Pair pair = KUBELET__PAIR__INIT;
    pair.key = padding_of(length - MESSAGE_FRAMING_BYTES);
    struct grpc_call *call = grpc_invoke(loop, path, "/Service/Method", &pair.base);
    struct grpc_call *taken;
    int64_t deadline_ms = loop_now_ms() + PATIENCE_MS;
    while (!(taken = grpc_server_take(server)) && !grpc_is_over(call)) {
        assert_true(loop_now_ms() < deadline_ms);
        loop_wait(loop, loop_now_ms() + TURN_MS);
    }
    bool was_taken = taken != NULL;
    grpc_call_free(&taken);
    grpc_call_free(&call);
    free(pair.key);
    return was_taken;
}

TEST(too_large_a_grpc_message_is_dropped_and_the_next_is_served)
{
    char folder[] = "/tmp/allot-grpc-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *path = text_printf("%s/socket", folder);
    struct loop loop;
    struct err err;
    loop_init(&loop);
    struct grpc_server *server = grpc_server_open(&loop, path, &err);
    assert_non_null(server);

    assert_false(is_served(&loop, server, path, MESSAGE_BYTES_MAX + 1));
    assert_true(is_served(&loop, server, path, MESSAGE_BYTES_MAX));

    grpc_server_close(server);
    loop_wait(&loop, 0); /* libevent frees a socket in the turn after. */
    loop_free(&loop);
    rmdir(folder);
    free(path);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_object_may_be_as_large_as_the_limit_and_a_larger_one_ends_the_watch),
        cmocka_unit_test(a_list_with_too_large_an_object_is_not_loaded),
        cmocka_unit_test(too_large_a_grpc_message_is_dropped_and_the_next_is_served),
    };
    return RUN_TESTS(tests, argc, argv);
}
