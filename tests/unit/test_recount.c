#include "support/fixture.h"
#include "support/recount.h"
#include "support/test.h"

TEST(the_recount_notices_a_planted_drift)
{
    struct sched sched;
    struct intent intent;
    struct err err;
    sched_init(&sched, (struct sched_options){0});
    sched_put(&sched, shared_node("n", "GPU-a,10,16000,100,T4,0,true:"), 0);
    sched_put(&sched, pod_with_limits("p", "nvidia.com/gpu: 1, nvidia.com/gpumem: 1000"), 0);
    assert_true(sched_place_step(&sched, 0, &intent));
    assert_true(recount_agrees(&sched.ledger, &err));
    intent.pod->node->booked[0].memory_mib--;
    assert_false(recount_agrees(&sched.ledger, &err));
    assert_contains(err.text, "GPU-a");
    sched_free(&sched);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_recount_notices_a_planted_drift),
    };
    return RUN_TESTS(tests, argc, argv);
}
