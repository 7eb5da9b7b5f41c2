/* The default policy and its shortcuts, on clusters large enough for trees of several levels. */
#include "base/number.h"
#include "base/rng.h"
#include "sched/preempt.h"
#include "support/fixture.h"
#include "support/shortcuts.h"
#include "support/test.h"

#define DEEP_NODES 270 /* Three levels. */
#define CROWDED_NODES 20
#define NOW_MS 0

static const char *const wishes[] = {
    "cpu: 6",
    "cpu: 4, nvidia.com/gpu: 1",
    "cpu: 9, memory: 20Gi, nvidia.com/gpu: 2",
    "cpu: 20, nvidia.com/gpu: 4",
    "cpu: 1, nvidia.com/gpu: 1, nvidia.com/gpumem: 3000",
    "cpu: 2, nvidia.com/gpu: 1, nvidia.com/gpumem: 13000",
    "nvidia.com/gpu: 1, nvidia.com/gpumem: 30000",
    "nvidia.com/gpu: 2, nvidia.com/gpumem-percentage: 33",
    "nvidia.com/gpu: 1, nvidia.com/gpumem: 1000, nvidia.com/gpucores: 60",
};

static const char *const rules[] = {
    "priority: 0",
    "priority: 0",
    "priority: 5, preemptionPolicy: Never",
    "nodeSelector: {pool: p1}",
    "nodeSelector: {pool: p2}",
    "tolerations: [{key: spot, operator: Exists}]",
};

#define ANY_OF(rng, array) (array)[rng_next(rng) % COUNT_OF(array)]

/* One in four only counts its cards. */
static struct object *random_node(struct rng *rng, int64_t number)
{
    static const char *const taints[] = {"", "", "", "{key: spot, effect: NoSchedule}",
                                         "{key: spot, effect: PreferNoSchedule}"};
    int cards = 2 << rng_between(rng, 0, 1);
    int mib = 16000 << rng_between(rng, 0, 1);
    bool lists = rng_between(rng, 0, 3);
    struct buf inventory = {0};
    for (int card = 0; card < cards; card++)
        buf_printf(&inventory, "GPU-%d,3,%d,100,T4,0,%s:", card, mib,
                   rng_between(rng, 0, 9) ? "true" : "false");
    int pool = (int)rng_between(rng, 0, 2);
    const char *taint = ANY_OF(rng, taints);
    struct object *node =
        decode(KIND_NODE,
               "metadata: {name: n%d, labels: {pool: p%d}, annotations: {%s: '%s'}}\n"
               "spec: {taints: [%s]}\n"
               "status: {allocatable: {cpu: %d, memory: 64Gi, pods: 9, nvidia.com/gpu: %d}}",
               (int)number, pool, lists ? "hami.io/node-nvidia-register" : "unread",
               buf_text(&inventory), taint, 8 * cards, lists ? 3 * cards : cards);
    buf_free(&inventory);
    return node;
}

static struct object *random_pod(struct rng *rng, int64_t number)
{
    const char *rule = ANY_OF(rng, rules);
    return decode(KIND_POD,
                  "metadata: {name: p%d, uid: p%d}\n"
                  "spec: {%s, containers: [{name: main, resources: {limits: {%s}}}]}",
                  (int)number, (int)number, rule, ANY_OF(rng, wishes));
}

/* Returns how many lines were tried. */
static size_t place_all(struct sched *sched)
{
    struct intent intent;
    size_t steps = 0;
    while (sched_place_step(sched, NOW_MS, &intent))
        steps++;
    return steps;
}

static void remove_numbered(struct sched *sched, enum kind kind, int64_t number)
{
    char *key = text_printf("%c%d", kind == KIND_POD ? 'p' : 'n', (int)number);
    sched_remove(sched, kind, key, NOW_MS);
    free(key);
}

static void churn(uint64_t seed, int64_t nodes, int64_t steps, int64_t node_odds)
{
    struct rng rng = {seed};
    struct sched sched;
    struct err err;
    sched_init(&sched, (struct sched_options){.preemption = true, .offline = true});
    for (int64_t i = 0; i < nodes; i++)
        sched_put(&sched, random_node(&rng, i), NOW_MS);
    for (int64_t step = 0; step < steps; step++) {
        if (!rng_between(&rng, 0, node_odds))
            sched_put(&sched, random_node(&rng, rng_between(&rng, 0, nodes)), NOW_MS);
        if (!rng_between(&rng, 0, 2 * node_odds))
            remove_numbered(&sched, KIND_NODE, rng_between(&rng, 0, nodes));
        remove_numbered(&sched, KIND_POD, rng_between(&rng, max64(0, step - 6 * nodes), step));
        sched_put(&sched, random_pod(&rng, step), NOW_MS);
        if (!shortcuts_agree(&sched, &err))
            fail_msg("seed %d, step %d: %s", (int)seed, (int)step, err.text);
        place_all(&sched);
    }
    sched_free(&sched);
}

TEST(rankings_of_many_nodes_agree_with_a_plain_search)
{
    churn(1, DEEP_NODES, 500, 100);
}

TEST(on_a_crowded_cluster_no_line_sleeps_through_its_chance)
{
    for (uint64_t seed = 1; seed <= 3; seed++)
        churn(seed, CROWDED_NODES, 300, 10);
}

static void put_slices(struct sched *sched, int first, int count, int mib)
{
    for (int i = first; i < first + count; i++)
        sched_put(sched,
                  decode(KIND_POD,
                         "metadata: {name: p%d, uid: p%d}\n"
                         "spec: {containers: [{name: main, resources: {limits: "
                         "{cpu: 1, nvidia.com/gpu: 1, nvidia.com/gpumem: %d}}}]}",
                         i, i, mib),
                  NOW_MS);
}

static void start_with_one_node(struct sched *sched)
{
    sched_init(sched, (struct sched_options){.offline = true});
    sched_put(sched, shared_node("a", "GPU-a,10,1000,100,T4,0,true:GPU-b,10,1000,100,T4,0,true:"),
              NOW_MS);
}

static const double *final_waste(struct sched *sched)
{
    forecast_update(&sched->tables.sketchbook.forecast, &sched->ledger);
    return sched->tables.sketchbook.forecast.prospects[0].final_waste;
}

TEST(a_successor_learns_the_same_from_the_same_pods)
{
    struct sched veteran;
    struct sched successor;
    start_with_one_node(&veteran);
    put_slices(&veteran, 0, 10, 100);
    assert_true(final_waste(&veteran)[20] < 0.01);
    for (int i = 0; i < 10; i++)
        remove_numbered(&veteran, KIND_POD, i);
    put_slices(&veteran, 10, 5, 300);
    put_slices(&veteran, 15, 5, 450);
    assert_true(final_waste(&veteran)[20] > 0.19);

    start_with_one_node(&successor);
    put_slices(&successor, 15, 5, 450);
    put_slices(&successor, 10, 5, 300);
    assert_memory_equal(final_waste(&veteran), final_waste(&successor),
                        (WHOLE_PERCENT + 1) * sizeof(double));
    sched_free(&veteran);
    sched_free(&successor);
}

static const char *card_of(const struct sched *sched, const char *uid)
{
    return ledger_pod(&sched->ledger, uid)->holding.grants.items[0].card_id;
}

/* On the fuller card it would leave 150, which none of these pods can use. */
TEST(a_slice_keeps_out_of_a_hole_that_others_fill_better)
{
    struct sched sched;
    start_with_one_node(&sched);
    put_slices(&sched, 0, 1, 550);
    put_slices(&sched, 1, 1, 300);
    put_slices(&sched, 2, 1, 450);
    put_slices(&sched, 3, 1, 700);
    place_all(&sched);
    assert_string_equal(card_of(&sched, "p0"), card_of(&sched, "p2"));
    assert_string_equal(card_of(&sched, "p1"), card_of(&sched, "p3"));
    sched_free(&sched);
}

TEST(lines_that_cannot_fit_are_not_tried_while_others_come_and_go)
{
    struct sched sched;
    start_with_one_node(&sched);
    put_slices(&sched, 0, 2, 600);
    for (int i = 2; i < 100; i++)
        put_slices(&sched, i, 1, 500 + 10 * i);
    place_all(&sched);
    for (int i = 100; i < 110; i++) {
        put_slices(&sched, i, 1, 400);
        assert_int_equal(place_all(&sched), 1);
        remove_numbered(&sched, KIND_POD, i);
        assert_int_equal(place_all(&sched), 0);
    }
    remove_numbered(&sched, KIND_POD, 0);
    place_all(&sched);
    assert_non_null(ledger_pod(&sched.ledger, "p2")->node);
    sched_put(&sched, shared_node("b", "GPU-c,10,200000,100,T4,0,true:"), NOW_MS);
    place_all(&sched);
    assert_non_null(ledger_pod(&sched.ledger, "p3")->node);
    sched_free(&sched);
}

static void put_ranked(struct sched *sched, const char *name, int priority, int mib)
{
    sched_put(sched,
              decode(KIND_POD,
                     "metadata: {name: %s, uid: %s}\n"
                     "spec: {priority: %d, containers: [{name: main, resources: {limits: "
                     "{nvidia.com/gpu: 1, nvidia.com/gpumem: %d}}}]}",
                     name, name, priority, mib),
              NOW_MS);
    place_all(sched);
}

TEST(a_line_sleeps_until_the_pods_that_it_may_evict_hold_enough)
{
    struct sched sched;
    sched_init(&sched, (struct sched_options){.preemption = true, .sharing.preempt = true});
    sched_put(&sched, shared_node("a", "GPU-a,10,1000,100,T4,0,true:"), NOW_MS);
    put_ranked(&sched, "high", 9, 500);
    put_ranked(&sched, "low", 0, 400);
    put_ranked(&sched, "middle", 5, 700);
    const struct node *node = ledger_pod(&sched.ledger, "low")->node;
    assert_int_equal(preempt_most_room(5, 5, node).card_mib, 500);
    assert_int_equal(extent_of_node(node).card_mib, 100);

    const struct waiter *waiter = map_get(&sched.backlog.waiters, "middle");
    put_ranked(&sched, "small", 0, 50);
    assert_non_null(waiter->line->in_bay.list);
    sched_remove(&sched, KIND_POD, "high", NOW_MS);
    sleepers_rouse(&sched.sleepers, &sched.ledger);
    assert_null(waiter->line->in_bay.list);
    sched_free(&sched);
}

TEST(many_lines_on_many_nodes_leave_no_reason_stale_for_long)
{
    struct ledger ledger = {.nodes.count = 5000};
    struct backlog backlog = {.lines.count = 100};
    const struct reports reports = {&ledger, .backlog = &backlog};
    assert_int_equal(reports_sleepers_pause_ms(&reports), 20 * SECOND_MS);
    backlog.lines.count = 10000;
    assert_int_equal(reports_sleepers_pause_ms(&reports), 5 * MINUTE_MS);
}

static void put_group(struct sched *sched, int least, int64_t now_ms)
{
    sched_put(sched, decode(KIND_POD_GROUP, "metadata: {name: g}\nspec: {minMember: %d}", least),
              now_ms);
}

/* The one node holds four of its five pods. */
static void start_with_a_gang_too_large(struct sched *sched)
{
    start_with_one_node(sched);
    sched->options.offline = false;
    put_group(sched, 5, NOW_MS);
    for (int i = 0; i < 5; i++)
        sched_put(
            sched,
            decode(
                KIND_POD,
                "metadata: {name: g%d, annotations: {scheduling.k8s.io/group-name: g}, uid: g%d}\n"
                "spec: {containers: [{name: main, resources: {limits: "
                "{nvidia.com/gpu: 1, nvidia.com/gpumem: 400}}}]}",
                i, i),
            NOW_MS);
    place_all(sched);
    assert_true(sleepers_have_teams(&sched->sleepers));
}

TEST(a_gang_too_large_is_not_tried_while_others_come_and_go)
{
    struct sched sched;
    struct intent intent;
    start_with_a_gang_too_large(&sched);
    put_slices(&sched, 0, 1, 100);
    assert_int_equal(place_all(&sched), 1);
    remove_numbered(&sched, KIND_POD, 0);
    assert_int_equal(place_all(&sched), 0);

    /* Its verdict is brought up to date once, and then all is quiet. */
    assert_int_equal(sched_place_deadline(&sched), SECOND_MS);
    assert_true(sched_place_step(&sched, SECOND_MS, &intent));
    assert_int_equal(sched_place_deadline(&sched), NEVER);
    sched_free(&sched);
}

TEST(a_gang_too_large_starts_at_once_with_another_node_or_a_lower_minimum)
{
    for (int by_node = 0; by_node <= 1; by_node++) {
        struct sched sched;
        start_with_a_gang_too_large(&sched);
        if (by_node)
            sched_put(&sched, shared_node("b", "GPU-c,10,400,100,T4,0,true:"), NOW_MS);
        else
            put_group(&sched, 4, NOW_MS);
        place_all(&sched);
        assert_non_null(ledger_pod(&sched.ledger, "g0")->node);
        sched_free(&sched);
    }
}

TEST(the_judge_notices_a_stale_sketch)
{
    struct sched sched;
    struct err err;
    start_with_one_node(&sched);
    put_slices(&sched, 0, 1, 600);
    sketchbook_update(&sched.tables.sketchbook, &sched.ledger);
    sched.tables.sketchbook.sketches[0].room.card_mib = 0;
    assert_false(shortcuts_agree(&sched, &err));
    assert_contains(err.text, "names the wrong node");
    sched_free(&sched);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rankings_of_many_nodes_agree_with_a_plain_search),
        cmocka_unit_test(on_a_crowded_cluster_no_line_sleeps_through_its_chance),
        cmocka_unit_test(a_successor_learns_the_same_from_the_same_pods),
        cmocka_unit_test(a_slice_keeps_out_of_a_hole_that_others_fill_better),
        cmocka_unit_test(lines_that_cannot_fit_are_not_tried_while_others_come_and_go),
        cmocka_unit_test(a_line_sleeps_until_the_pods_that_it_may_evict_hold_enough),
        cmocka_unit_test(many_lines_on_many_nodes_leave_no_reason_stale_for_long),
        cmocka_unit_test(a_gang_too_large_is_not_tried_while_others_come_and_go),
        cmocka_unit_test(a_gang_too_large_starts_at_once_with_another_node_or_a_lower_minimum),
        cmocka_unit_test(the_judge_notices_a_stale_sketch),
    };
    return RUN_TESTS(tests, argc, argv);
}
