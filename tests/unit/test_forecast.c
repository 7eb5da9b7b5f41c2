/* What the forecast takes in, when it is made again, and nodes that it says nothing of. */
#include "support/fixture.h"
#include "support/test.h"

#define NOW_MS 0
#define MANY_SHAPES 600 /* More than are sampled. */

#define SLICE "cpu: 1, nvidia.com/gpu: 1, nvidia.com/gpumem: 300"
#define ANYWHERE "{}"
#define PLAIN_CARD "GPU-a,10,1000,100,T4,0,true:"
#define MIG_CARD                                                                                   \
    "[{\"id\": \"GPU-m\", \"count\": 7, \"devmem\": 1000, \"devcore\": 100, \"type\": \"A100\", "  \
    "\"health\": true, \"mode\": \"mig\", \"migProfiles\": [{\"name\": \"7g\", \"core\": 100, "    \
    "\"memoryMB\": 1000, \"placements\": [{\"start\": 0, \"size\": 8}]}]}]"

static void put_node(struct sched *sched, const char *name, const char *labels, const char *cards)
{
    sched_put(sched,
              decode(KIND_NODE,
                     "metadata: {name: %s, labels: %s, "
                     "annotations: {hami.io/node-nvidia-register: '%s'}}\n"
                     "status: {allocatable: {cpu: 16, memory: 64Gi, pods: 9, nvidia.com/gpu: 10}}",
                     name, labels, cards),
              NOW_MS);
}

static void put_pod(struct sched *sched, int number, const char *selector, const char *limits)
{
    sched_put(sched,
              decode(KIND_POD,
                     "metadata: {name: p%d, uid: p%d}\n"
                     "spec: {nodeSelector: %s, containers: [{name: c, resources: {limits: {%s}}}]}",
                     number, number, selector, limits),
              NOW_MS);
}

static const struct forecast *updated(struct sched *sched)
{
    forecast_update(&sched->tables.sketchbook.forecast, &sched->ledger);
    return &sched->tables.sketchbook.forecast;
}

static const char *place_next(struct sched *sched, const char *uid)
{
    struct intent intent;
    while (sched_place_step(sched, NOW_MS, &intent))
        continue;
    const struct node *node = ledger_pod(&sched->ledger, uid)->node;
    return node ? node->name : "none";
}

/* The two nodes are of one kind. */
static void start_with_two_pools(struct sched *sched)
{
    sched_init(sched, (struct sched_options){.offline = true});
    put_node(sched, "a", "{pool: a}", PLAIN_CARD);
    put_node(sched, "b", "{pool: b}", PLAIN_CARD);
}

TEST(shapes_that_no_node_suits_displace_no_others)
{
    for (int by_selector = 0; by_selector <= 1; by_selector++) {
        struct sched sched;
        start_with_two_pools(&sched);
        put_pod(&sched, 0, ANYWHERE, SLICE);
        for (int i = 1; i <= MANY_SHAPES; i++) {
            char *limits = text_printf("cpu: %dm, nvidia.com/gpu: %d", i, by_selector ? 1 : 8);
            put_pod(&sched, i, by_selector ? "{pool: absent}" : ANYWHERE, limits);
            put_pod(&sched, MANY_SHAPES + i, by_selector ? "{pool: absent}" : ANYWHERE, limits);
            free(limits);
        }
        const struct forecast *forecast = updated(&sched);
        assert_int_equal(forecast->samples.count, 1);
        assert_ptr_equal(forecast->samples.items[0].shape, ledger_pod(&sched.ledger, "p0")->shape);
        assert_true(forecast->prospects[0].final_waste[20] > 0.19);
        sched_free(&sched);
    }
}

TEST(pods_that_select_a_part_of_a_kind_are_foreseen)
{
    struct sched sched;
    start_with_two_pools(&sched);
    put_pod(&sched, 0, "{pool: b}", SLICE);
    const struct forecast *forecast = updated(&sched);
    assert_int_equal(forecast->lineup.kinds.count, 1);
    assert_float_equal(forecast->prospects[0].pressure, 1, 1e-6);
    sched_free(&sched);
}

TEST(beyond_the_most_pools_a_kind_goes_by_its_first_node)
{
    struct sched sched;
    start_with_two_pools(&sched);
    for (int i = 0; i < POOLS_MAX; i++) {
        char *selector = text_printf("{pool: absent%d}", i);
        put_pod(&sched, i, selector, SLICE);
        put_pod(&sched, POOLS_MAX + i, selector, SLICE);
        free(selector);
    }
    put_pod(&sched, 1000, "{pool: a}", SLICE);
    const struct forecast *forecast = updated(&sched);
    assert_int_equal(forecast->pools.by_key.count, POOLS_MAX);
    assert_int_equal(forecast->samples.count, 1);
    sched_free(&sched);
}

TEST(a_label_renews_the_forecast_only_if_it_changes_a_pool)
{
    struct sched sched;
    start_with_two_pools(&sched);
    put_pod(&sched, 0, "{pool: c}", SLICE);
    uint64_t edition = updated(&sched)->edition;
    assert_string_equal(place_next(&sched, "p0"), "none");

    put_node(&sched, "b", "{pool: b, upgrade: draining}", PLAIN_CARD);
    assert_int_equal(updated(&sched)->edition, edition);
    assert_int_equal(updated(&sched)->samples.count, 0);

    put_node(&sched, "b", "{pool: c}", PLAIN_CARD);
    assert_int_equal(updated(&sched)->edition, edition + 1);
    assert_int_equal(updated(&sched)->samples.count, 1);
    assert_string_equal(place_next(&sched, "p0"), "b");
    sched_free(&sched);
}

TEST(a_pod_without_cards_takes_a_mig_node_only_to_strand_no_card)
{
    struct sched sched;
    sched_init(&sched, (struct sched_options){.offline = true});
    put_node(&sched, "mig", "{}", MIG_CARD);
    put_node(&sched, "plain", "{pool: plain}", PLAIN_CARD);
    put_pod(&sched, 1, "{pool: plain}", SLICE);
    assert_string_equal(place_next(&sched, "p1"), "plain");
    const struct node *mig = map_get(&sched.ledger.nodes_by_name, "mig");
    assert_true(mig->spec->stocks[0].has_partitions);

    put_pod(&sched, 2, ANYWHERE, "cpu: 100m");
    assert_string_equal(place_next(&sched, "p2"), "plain");
    put_pod(&sched, 3, ANYWHERE, "cpu: 14900m");
    assert_string_equal(place_next(&sched, "p3"), "mig");
    sched_free(&sched);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_that_no_node_suits_displace_no_others),
        cmocka_unit_test(pods_that_select_a_part_of_a_kind_are_foreseen),
        cmocka_unit_test(beyond_the_most_pools_a_kind_goes_by_its_first_node),
        cmocka_unit_test(a_label_renews_the_forecast_only_if_it_changes_a_pool),
        cmocka_unit_test(a_pod_without_cards_takes_a_mig_node_only_to_strand_no_card),
    };
    return RUN_TESTS(tests, argc, argv);
}
