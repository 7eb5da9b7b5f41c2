/* When a victim that has been sent for is spared after all. */
#include "support/fixture.h"
#include "support/test.h"

static struct object *ranked_pod(const char *name, int priority, const char *node_name)
{
    return decode(KIND_POD,
                  "{metadata: {name: %s, uid: %s, namespace: default},"
                  " spec: {priority: %d, nodeName: '%s', containers:"
                  " [{name: c, resources: {limits: {cpu: 1}}}]}, status: {nominatedNodeName: a}}",
                  name, name, priority, node_name);
}

TEST(a_victim_is_not_spared_when_its_room_passes_to_a_greater_pod)
{
    struct sched sched;
    struct intent intent;
    sched_init(&sched, (struct sched_options){.preemption = true});
    sched_put(&sched,
              decode(KIND_NODE, "{metadata: {name: a}, status: {allocatable: {cpu: 1, pods: 9}}}"),
              0);
    sched_put(&sched, ranked_pod("victim", 0, "a"), 0);
    sched_put(&sched, ranked_pod("lesser", 1, ""), 0);
    while (sched_place_step(&sched, 0, &intent))
        continue;
    sched_put(&sched, ranked_pod("greater", 2, ""), 0);
    while (sched_place_step(&sched, 0, &intent))
        continue;
    assert_null(ledger_pod(&sched.ledger, "lesser")->node);
    assert_string_equal(evictions_find(&sched.evictions, "victim")->beneficiary, "lesser");

    assert_true(sched_keeps_evicting(&sched, "victim"));
    sched_remove(&sched, KIND_POD, "lesser", 0);
    assert_false(sched_keeps_evicting(&sched, "victim"));
    sched_free(&sched);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_victim_is_not_spared_when_its_room_passes_to_a_greater_pod),
    };
    return RUN_TESTS(tests, argc, argv);
}
