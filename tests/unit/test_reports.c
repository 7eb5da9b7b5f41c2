/* When a waiting pod is tried again, and when it is told why it waits. */
#include "base/number.h"
#include "support/fixture.h"
#include "support/test.h"

#define SLICE(mib) "nvidia.com/gpu: 1, nvidia.com/gpumem: " #mib

/* Runs until there is nothing to do. Returns the last message, "bound", or "" for no intent. */
static const char *settle(struct sched *sched, int64_t now_ms)
{
    const char *outcome = "";
    struct intent intent;
    while (sched_place_step(sched, now_ms, &intent) || sched_report_step(sched, now_ms, &intent)) {
        if (intent.kind != INTENT_NONE)
            outcome = intent.kind == INTENT_BIND ? "bound" : intent.message;
    }
    return outcome;
}

static void start_with_a_waiting_pod(struct sched *sched)
{
    sched_init(sched, (struct sched_options){0});
    sched_put(sched, shared_node("a", "GPU-a,10,8000,100,T4,0,true:"), 0);
    sched_put(sched, pod_with_limits("p", SLICE(10000)), 0);
    assert_string_equal(settle(sched, 0),
                        "0/1 nodes: 1 has no card with 10000 MiB free (largest 8000)");
}

TEST(a_new_cause_is_reported_after_a_second)
{
    struct sched sched;
    start_with_a_waiting_pod(&sched);
    sched_put(&sched, shared_node("b", "GPU-b,10,16000,100,T4,0,false:"), 10);
    assert_string_equal(settle(&sched, 10), "");
    assert_int_equal(sched_report_deadline(&sched), SECOND_MS);
    assert_contains(settle(&sched, SECOND_MS), "1 has no healthy card");
    assert_int_equal(sched_report_deadline(&sched), NEVER);
    sched_free(&sched);
}

TEST(a_new_figure_alone_is_reported_after_half_a_minute)
{
    struct sched sched;
    start_with_a_waiting_pod(&sched);
    sched_put(&sched, shared_node("a", "GPU-a,10,9000,100,T4,0,true:"), 5 * SECOND_MS);
    assert_string_equal(settle(&sched, 5 * SECOND_MS), "");
    assert_int_equal(sched_report_deadline(&sched), 30 * SECOND_MS);
    assert_contains(settle(&sched, 30 * SECOND_MS), "(largest 9000)");
    sched_free(&sched);
}

TEST(a_pod_binds_at_once_when_room_appears)
{
    struct sched sched;
    start_with_a_waiting_pod(&sched);
    assert_int_equal(sched_place_deadline(&sched), NEVER);
    sched_put(&sched, shared_node("a", "GPU-a,10,16000,100,T4,0,true:"), 1);
    assert_string_equal(settle(&sched, 1), "bound");
    sched_free(&sched);
}

TEST(a_failed_bind_keeps_its_reservation_until_the_pod_changes)
{
    struct sched sched;
    sched_init(&sched, (struct sched_options){0});
    sched_put(&sched, shared_node("a", "GPU-a,10,16000,100,T4,0,true:"), 0);
    sched_put(&sched, pod_with_limits("p", SLICE(10000)), 0);
    assert_string_equal(settle(&sched, 0), "bound");
    sched_bind_failed(&sched, "p", false, 0);

    sched_put(&sched, pod_with_limits("p", SLICE(10000)), 0); /* The same version, from a list. */
    sched_put(&sched, pod_with_limits("q", SLICE(10000)), 0);
    assert_contains(settle(&sched, 0), "(largest 6000)");

    struct object *later = pod_with_limits("p", SLICE(10000));
    later->version = "2";
    sched_put(&sched, later, 0);
    assert_string_equal(settle(&sched, 0), "bound");
    assert_non_null(ledger_pod(&sched.ledger, "q")->node);
    assert_int_equal(sched_place_deadline(&sched), SECOND_MS);
    sched_free(&sched);
}

/* Each has a claim of its own, and so a line of its own. */
static void add_hopeless_pods(struct sched *sched, int count)
{
    for (int i = 0; i < count; i++)
        sched_put(sched,
                  decode(KIND_POD,
                         "metadata: {name: w%d, creationTimestamp: 2020-01-01T00:00:00Z}\n"
                         "spec: {containers: [{name: c}], volumes: [{persistentVolumeClaim: "
                         "{claimName: c%d}}]}",
                         i, i),
                  0);
}

TEST(constant_news_does_not_starve_a_pod_behind_many_that_cannot_fit)
{
    const int hopeless = 500;
    struct sched sched;
    struct intent intent = {0};
    sched_init(&sched, (struct sched_options){0});
    sched_put(&sched, shared_node("a", "GPU-a,10,16000,100,T4,0,true:"), 0);
    add_hopeless_pods(&sched, hopeless);
    sched_put(&sched, pod_with_limits("p", SLICE(1000)), 0);
    for (int step = 0; step < 2 * hopeless && intent.kind != INTENT_BIND; step++) {
        sched_recheck(&sched);
        assert_true(sched_place_step(&sched, 0, &intent));
    }
    assert_int_equal(intent.kind, INTENT_BIND);
    sched_free(&sched);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_cause_is_reported_after_a_second),
        cmocka_unit_test(a_new_figure_alone_is_reported_after_half_a_minute),
        cmocka_unit_test(a_pod_binds_at_once_when_room_appears),
        cmocka_unit_test(a_failed_bind_keeps_its_reservation_until_the_pod_changes),
        cmocka_unit_test(constant_news_does_not_starve_a_pod_behind_many_that_cannot_fit),
    };
    return RUN_TESTS(tests, argc, argv);
}
