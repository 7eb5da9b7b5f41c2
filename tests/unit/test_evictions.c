/* Evictions that are under way, while other pods come and the date changes. */
#include "base/number.h"
#include "sched/repairs.h"
#include "support/fixture.h"
#include "support/test.h"

#define DATE_MS 1800000000000
#define IN_GANG "scheduling.k8s.io/group-name: g"
#define IN_QUEUE(name) "scheduling.volcano.sh/queue-name: " name

struct ranked {
    const char *name;
    int priority;
    const char *node, *nominated, *annotations;
};

static void settle(struct sched *sched)
{
    struct intent intent;
    while (sched_place_step(sched, 0, &intent))
        continue;
}

/* It asks for one CPU. */
static void add_pod(struct sched *sched, struct ranked pod)
{
    sched_put(sched,
              decode(KIND_POD,
                     "{metadata: {name: %s, uid: %s, namespace: default, annotations: {%s}},"
                     " spec: {priority: %d, nodeName: '%s', containers:"
                     " [{name: c, resources: {limits: {cpu: 1}}}]},"
                     " status: {nominatedNodeName: '%s'}}",
                     pod.name, pod.name, text_or(pod.annotations, ""), pod.priority,
                     text_or(pod.node, ""), text_or(pod.nominated, "")),
              0);
    settle(sched);
}

static void add_node(struct sched *sched, const char *name, int cpus)
{
    sched_put(sched,
              decode(KIND_NODE, "{metadata: {name: %s}, status: {allocatable: {cpu: %d, pods: 9}}}",
                     name, cpus),
              0);
}

/* The gang g, in the queue x. */
static void add_group(struct sched *sched, int least)
{
    sched_put(sched, decode(KIND_QUEUE, "{metadata: {name: x}}"), 0);
    sched_put(sched,
              decode(KIND_POD_GROUP,
                     "{metadata: {name: g, namespace: default}, spec: {minMember: %d, queue: x}}",
                     least),
              0);
}

static void let_a_greater_pod_take_over(struct sched *sched)
{
    add_node(sched, "a", 1);
    add_pod(sched, (struct ranked){"victim", .node = "a"});
    add_pod(sched, (struct ranked){"lesser", 1, .nominated = "a"});
    add_pod(sched, (struct ranked){"greater", 2, .nominated = "a"});
    assert_string_equal(evictions_find(&sched->evictions, "victim")->beneficiary, "lesser");
}

TEST(a_victim_is_not_spared_when_its_room_passes_to_a_greater_pod)
{
    struct sched sched;
    sched_init(&sched, (struct sched_options){.preemption = true});
    let_a_greater_pod_take_over(&sched);
    assert_null(ledger_pod(&sched.ledger, "lesser")->node);

    assert_true(sched_keeps_evicting(&sched, "victim"));
    sched_remove(&sched, KIND_POD, "lesser", 0);
    assert_false(sched_keeps_evicting(&sched, "victim"));
    sched_free(&sched);
}

TEST(nor_when_the_lesser_pod_then_holds_room_elsewhere)
{
    struct sched sched;
    sched_init(&sched, (struct sched_options){.preemption = true});
    add_node(&sched, "b", 1);
    add_pod(&sched, (struct ranked){"next-victim", .node = "b"});
    let_a_greater_pod_take_over(&sched);
    assert_string_equal(ledger_pod(&sched.ledger, "lesser")->node->name, "b");

    assert_true(sched_keeps_evicting(&sched, "victim"));
    sched_free(&sched);
}

TEST(a_gang_keeps_its_room_when_another_queues_pod_comes_to_hold_some_beside_it)
{
    struct sched sched;
    sched_init(&sched, (struct sched_options){.preemption = true, .sharing.preempt = true});
    add_node(&sched, "a", 2);
    add_group(&sched, 1);
    add_pod(&sched, (struct ranked){"own-victim", .node = "a", .annotations = IN_QUEUE("x")});
    add_pod(&sched, (struct ranked){"other-victim", .node = "a"});
    add_pod(&sched, (struct ranked){"member", 2, .annotations = IN_GANG});

    add_pod(&sched, (struct ranked){"stranger", .priority = 1});
    sched_recheck(&sched);
    settle(&sched);

    assert_non_null(ledger_pod(&sched.ledger, "member")->node);
    assert_non_null(ledger_pod(&sched.ledger, "stranger")->node);
    assert_int_equal(sched.evictions.by_victim.count, 2);
    sched_free(&sched);
}

TEST(a_short_gang_is_released_in_time_whatever_is_done_to_the_date)
{
    struct sched sched;
    sched_init(&sched, (struct sched_options){.repair_ms = MINUTE_MS, .releases = true});
    sched.unix_offset_ms = DATE_MS;
    add_node(&sched, "a", 1);
    add_group(&sched, 2);
    add_pod(&sched, (struct ranked){"member", .node = "a", .annotations = IN_GANG});

    for (int minutes = -1; minutes <= 1; minutes++) {
        sched.unix_offset_ms = DATE_MS + minutes * MINUTE_MS;
        assert_int_equal(repairs_deadline(&sched), MINUTE_MS);
    }
    sched_free(&sched);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_victim_is_not_spared_when_its_room_passes_to_a_greater_pod),
        cmocka_unit_test(nor_when_the_lesser_pod_then_holds_room_elsewhere),
        cmocka_unit_test(
            a_gang_keeps_its_room_when_another_queues_pod_comes_to_hold_some_beside_it),
        cmocka_unit_test(a_short_gang_is_released_in_time_whatever_is_done_to_the_date),
    };
    return RUN_TESTS(tests, argc, argv);
}
