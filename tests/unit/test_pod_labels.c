/* When a bound pod gets the label that names its node. */
#include "base/number.h"
#include "daemon/actions.h"
#include "support/fixture.h"
#include "support/test.h"

/* Its writer never ticks, so the writes stay where they can be counted. */
struct world {
    struct platform platform;
    int64_t now_ms;
    struct sched sched;
    struct writer writer;
    struct actions actions;
};

static int64_t read_clock(struct platform *platform)
{
    return CONTAINER_OF(platform, struct world, platform)->now_ms;
}

static void world_init(struct world *world)
{
    *world = (struct world){.platform.now_ms = read_clock};
    world->actions = (struct actions){&world->platform, &world->sched, .writer = &world->writer};
    sched_init(&world->sched, (struct sched_options){0});
    writer_init(&world->writer, &world->platform);
    sched_put(&world->sched, shared_node("n", "GPU-n,10,8000,100,T4,0,true:"), 0);
}

static void world_free(struct world *world)
{
    label_queue_free(&world->actions.labels);
    writer_free(&world->writer);
    sched_free(&world->sched);
}

static void bind_at(struct world *world, const char *name, int64_t now_ms)
{
    struct intent intent = {0};
    world->now_ms = now_ms;
    sched_put(&world->sched, pod_with_limits(name, "nvidia.com/gpu: 1, nvidia.com/gpumem: 100"),
              now_ms);
    while (intent.kind != INTENT_BIND)
        assert_true(sched_place_step(&world->sched, now_ms, &intent));
    pod_labels_note_bind(&world->actions, intent.pod);
}

static size_t writes_by(struct world *world, int64_t now_ms)
{
    world->now_ms = now_ms;
    pod_labels_tick(&world->actions);
    return world->writer.ready[URGENCY_STATUS].count;
}

TEST(labels_wait_until_binds_pause)
{
    struct world world;
    world_init(&world);
    bind_at(&world, "first", 0);
    bind_at(&world, "second", 150);
    assert_int_equal(writes_by(&world, 349), 0);
    assert_int_equal(pod_labels_tick(&world.actions), 350);
    assert_int_equal(writes_by(&world, 350), 2);
    assert_int_equal(pod_labels_tick(&world.actions), NEVER);
    world_free(&world);
}

TEST(a_label_waits_no_longer_than_a_minute)
{
    struct world world;
    world_init(&world);
    bind_at(&world, "old", 0);
    bind_at(&world, "new", MINUTE_MS - 1);
    assert_int_equal(writes_by(&world, MINUTE_MS - 1), 0);
    assert_int_equal(writes_by(&world, MINUTE_MS), 1);
    world_free(&world);
}

TEST(a_pod_that_has_gone_is_not_labelled)
{
    struct world world;
    world_init(&world);
    bind_at(&world, "p", 0);
    sched_remove(&world.sched, KIND_POD, "p", 0);
    assert_int_equal(writes_by(&world, MINUTE_MS), 0);
    world_free(&world);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_wait_until_binds_pause),
        cmocka_unit_test(a_label_waits_no_longer_than_a_minute),
        cmocka_unit_test(a_pod_that_has_gone_is_not_labelled),
    };
    return RUN_TESTS(tests, argc, argv);
}
