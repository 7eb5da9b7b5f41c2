/* Kubernetes' request formula, and HAMi's inventory and record. */
#include "dialect/hami_record.h"
#include "support/fixture.h"
#include "support/test.h"

#define CPU(amount) "resources: {requests: {cpu: " #amount "}}"
#define SIDECAR "restartPolicy: Always, "

TEST(a_pod_takes_what_kubernetes_formula_gives)
{
    static const struct {
        const char *rule, *pod;
        int64_t milli;
    } cases[] = {
        {"containers add up", "spec: {containers: [{" CPU(1) "}, {" CPU(0.1) "}]}", 1100},
        {"a limit stands in for a request", "spec: {containers: [{resources: {limits: {cpu: 2}}}]}",
         2000},
        {"a request of 0 beats a limit",
         "spec: {containers: [{resources: {limits: {cpu: 2}, requests: {cpu: 0}}}]}", 0},
        {"init containers take turns",
         "spec: {initContainers: [{" CPU(3) "}, {" CPU(2) "}], containers: [{" CPU(1) "}]}", 3000},
        {"a sidecar stays",
         "spec: {initContainers: [{" SIDECAR CPU(2) "}], containers: [{" CPU(1) "}]}", 3000},
        {"an init container runs beside earlier sidecars",
         "spec: {initContainers: [{" SIDECAR CPU(2) "}, {" CPU(3) "}], containers: [{}]}", 5000},
        {"but not beside later ones",
         "spec: {initContainers: [{" CPU(3) "}, {" SIDECAR CPU(2) "}], containers: [{}]}", 3000},
        {"a pod-level request replaces the sum, and overhead comes on top",
         "spec: {" CPU(4) ", overhead: {cpu: 250m}, containers: [{" CPU(1) "}]}", 4250},
        {"a pod-level limit stands in when no container names the resource",
         "spec: {resources: {limits: {cpu: 4}}, containers: [{}]}", 4000},
        {"a shrinking container keeps its old size until the kubelet acts",
         "{spec: {containers: [{name: a, " CPU(1) "}]},"
                                                  " status: {containerStatuses: [{name: a, " CPU(
                                                      3) "}]}}",
         3000},
        {"a growing one has its new size at once",
         "{spec: {containers: [{name: a, " CPU(5) "}]},"
                                                  " status: {containerStatuses: [{name: a, " CPU(
                                                      3) "}]}}",
         5000},
        {"unless that is infeasible",
         "{spec: {containers: [{name: a, " CPU(
             5) "}]},"
                " status: {conditions: [{type: PodResizePending, reason: Infeasible}],"
                " containerStatuses: [{name: a, " CPU(2) ", allocatedResources: {cpu: 3}}]}}",
         3000},
        {"sums saturate", "spec: {containers: [{" CPU(8E) "}, {" CPU(8E) "}]}", INT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pod *pod = as_pod(decode(KIND_POD, "%s", cases[i].pod));
        if (pod->object.fault || resources_get(pod->shape->requests, "cpu") != cases[i].milli)
            fail_msg("broken rule: %s", cases[i].rule);
        object_free(&pod->object);
    }
}

TEST(the_three_inventory_encodings_read_alike)
{
    static const char *const encodings[] = {
        "GPU-a,10,15360,100,NVIDIA-Tesla T4,0,true:GPU-b,5,81920,200,A100,1,false:",
        "GPU-b,5,81920,200,A100,1,false,1,hami-core:"
        "GPU-a,10,15360,100,NVIDIA-Tesla T4,0,true,0,hami-core:",
        "[{\"id\":\"GPU-b\",\"index\":1,\"count\":5,\"devmem\":81920,\"devcore\":200,\"numa\":1,"
        "\"type\":\"A100\"}, {\"id\":\"GPU-a\",\"count\":10,\"devmem\":15360,\"devcore\":100,"
        "\"type\":\"NVIDIA-Tesla T4\",\"health\":true,\"custominfo\":{\"x\":[]}}]",
    };
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        struct node_spec *node = (struct node_spec *)shared_node("n", encodings[i]);
        assert_int_equal(node->card_count, 2);
        const struct card *a = &node->cards[0];
        const struct card *b = &node->cards[1];
        assert_string_equal(a->type, "NVIDIA-Tesla T4");
        assert_true(a->healthy && a->index == 0 && a->numa == 0);
        assert_true(share_equal(a->capacity, (struct share){10, 15360, 100}));
        assert_string_equal(b->id, "GPU-b");
        assert_true(!b->healthy && b->index == 1 && b->numa == 1);
        assert_true(share_equal(b->capacity, (struct share){5, 81920, 200}));
        object_free(&node->object);
    }
}

TEST(a_malformed_inventory_says_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"GPU-a,10,15360,100,T4,0,true", "no card ends in a colon"},
        {"GPU-a,10,15360:", "card 1 has 3 fields"},
        {"GPU-a,10,16Gi,100,T4,0,true:", "devmem \"16Gi\" is not a whole number"},
        {"GPU-a,-1,1,100,T4,0,true:", "count \"-1\""},
        {"GPU-a,1,4294967296,100,T4,0,true:", "devmem \"4294967296\""},
        {"GPU-a,1,1,100,T4,0,maybe:", "health \"maybe\""},
        {"GPU-a,1,1,1,T4,0,true:GPU-a,1,1,1,T4,0,true:", "card 2, id \"GPU-a\" is listed twice"},
        {"[{\"id\":\"a;b\"}]", "id \"a;b\""},
        {"[{\"id\":\"GPU-a\",\"devmem\":[1]}]", "devmem is a list"},
        {"[7]", "id \"\" is empty"},
        {"[{\"id\":\"GPU-a\"", "the JSON ends"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct node_spec *node = (struct node_spec *)shared_node("n", cases[i][0]);
        assert_int_equal(node->stocks[0].inventory, INVENTORY_UNREADABLE);
        assert_contains(node_inventory_fault(node), "annotations[hami.io/node-nvidia-register]");
        assert_contains(node_inventory_fault(node), cases[i][1]);
        object_free(&node->object);
    }
}

/* An init container with one card, a container with none, and one with two. */
static struct pod *pod_with_record(const char *record)
{
    return as_pod(
        decode(KIND_POD,
               "metadata: {annotations: {hami.io/vgpu-devices-allocated: '%s'}}\n"
               "spec: {nodeName: n, initContainers: [{name: i, resources: {limits: "
               "{nvidia.com/gpu: 1}}}],\n"
               "  containers: [{name: a}, {name: b, resources: {limits: {nvidia.com/gpu: 2}}}]}",
               record));
}

TEST(every_version_of_the_record_is_read_and_the_newest_written)
{
    static const char *const cases[][2] = {
        {"A,NVIDIA,9,0:;;A,NVIDIA,5,25:B,NVIDIA,5,25:;", NULL},
        {"A,NVIDIA,9,0:;A,NVIDIA,5,25:B,NVIDIA,5,25:;;", NULL},
        {"A,NVIDIA,9,0,extra:;,,0,0:;A,NVIDIA,5,25:B,NVIDIA,5,25:;", NULL},
        {"A,NVIDIA,9,0:;;A[0-3],NVIDIA,5,25:B,NVIDIA,5,25:;",
         "A,NVIDIA,9,0:;;A[0-3],NVIDIA,5,25:B,NVIDIA,5,25:;"},
        {"A,NVIDIA,5,25:B,NVIDIA,5,25:;", ";;A,NVIDIA,5,25:B,NVIDIA,5,25:;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pod *pod = pod_with_record(cases[i][0]);
        struct buf written = {0};
        hami_record_format(pod, &written);
        assert_string_equal(written.bytes, text_or(cases[i][1], cases[0][0]));
        assert_int_equal(pod->holding.charge_count, 2);
        assert_true(share_equal(pod->holding.charges[0].share,
                                (struct share){1, strstr(cases[i][0], ",9,") ? 9 : 5, 25}));
        buf_free(&written);
        object_free(&pod->object);
    }
}

TEST(a_record_that_does_not_cover_the_request_is_unreadable)
{
    static const char *const cases[][2] = {
        {"garbled", "\"garbled\" is not id,vendor,MiB,cores"},
        {"A,NVIDIA,-5,0:B,NVIDIA,5,0:;", "\"A,NVIDIA,-5,0\""},
        {"A,NVIDIA,5,0:;", "1 cards for container b, which asks for 2"},
        {";;", "cards for 0 containers"},
        {"A,N,1,0:;A,N,1,0:;A,N,1,0:;", "cards for 3 containers"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pod *pod = pod_with_record(cases[i][0]);
        assert_contains(pod->record_fault, cases[i][1]);
        assert_int_equal(pod->holding.grants.count, 0);
        object_free(&pod->object);
    }
}

TEST(books_recover_from_a_sum_that_saturated)
{
    struct ledger ledger = {0};
    ledger_put(&ledger, shared_node("n", ""));
    static const char *const sizes[] = {"1Gi", "7Ei", "7Ei"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        ledger_put(&ledger, decode(KIND_POD,
                                   "{metadata: {uid: p%zu}, spec: {nodeName: n, containers: "
                                   "[{resources: {requests: {memory: %s}}}]}}",
                                   i, sizes[i]));
    const struct node *node = map_get(&ledger.nodes_by_name, "n");
    assert_true(node_free(node, "memory") < 0);
    ledger_remove(&ledger, KIND_POD, "p1");
    ledger_remove(&ledger, KIND_POD, "p2");
    assert_int_equal(node_free(node, "memory"), INT64_C(1023) << 30);
    ledger_free(&ledger);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_takes_what_kubernetes_formula_gives),
        cmocka_unit_test(the_three_inventory_encodings_read_alike),
        cmocka_unit_test(a_malformed_inventory_says_what_is_wrong),
        cmocka_unit_test(every_version_of_the_record_is_read_and_the_newest_written),
        cmocka_unit_test(a_record_that_does_not_cover_the_request_is_unreadable),
        cmocka_unit_test(books_recover_from_a_sum_that_saturated),
    };
    return RUN_TESTS(tests, argc, argv);
}
