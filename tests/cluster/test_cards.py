"""Which cards a pod gets, and how the Binding records them."""

import json
import time

import pytest

from testbed.hami import RECORD, Card, Encoding, Grant, grants_of
from testbed.manifests import GPU, cards, gpu, node, pod, shared_node

from .scenario import MIB, card_ids, node_of
from .traffic import BINDS, WRITES


@pytest.mark.parametrize("encoding", Encoding, ids=lambda encoding: encoding.name.lower())
def test_every_inventory_encoding_is_read(cluster, encoding):
    inventory = [Card("GPU-sick", healthy=False), Card("GPU-well", 15360, slots=4, cores=200)]
    cluster.create(shared_node("n", inventory, encoding=encoding))
    allot = cluster.start()

    assert card_ids(cluster.place(pod("p", gpu(1000)))) == ["GPU-well"]
    capacities = [
        allot.metric(f"allot_card_{figure}", node="n", card="GPU-well")
        for figure in ("memory_capacity_bytes", "slots_capacity", "cores_capacity", "healthy")
    ]
    assert capacities == [15360 * MIB, 4, 200, 1]


def test_one_write_carries_the_node_and_the_cards(cluster, proxy):
    cluster.create(shared_node("n"))
    cluster.start(via=proxy)
    started = int(time.time())
    created = cluster.api.create(pod("p", {}, gpu(10000, cores=25)))["metadata"]

    annotations = cluster.wait_until_bound("p")["metadata"]["annotations"]

    assert annotations[RECORD] == ";GPU-n-0,NVIDIA,10000,25:;"
    assert annotations["hami.io/vgpu-devices-to-allocate"] == annotations[RECORD]
    assert annotations["hami.io/vgpu-node"] == "n"
    assert annotations["hami.io/bind-phase"] == "allocating"
    for key in ("hami.io/vgpu-time", "hami.io/bind-time"):
        assert started <= int(annotations[key]) <= time.time()
    cluster.wait_for_event("p", "Scheduled")
    (bind,) = [request for request in proxy.seen(WRITES) if "/events" not in request.path]
    assert BINDS(bind)
    for precondition in ("uid", "resourceVersion"):
        assert bind.json()["metadata"][precondition] == created[precondition]


def test_stock_plugin_node_hands_out_whole_counted_cards(cluster):
    cluster.create(node("n", {GPU: 3}))
    cluster.start()

    assert "annotations" not in cluster.place(pod("two", gpu(count=2)))["metadata"]
    cluster.refuse(pod("two-more", gpu(count=2)), "less than 2 nvidia.com/gpu free")
    cluster.refuse(pod("slice", gpu(1000)))
    cluster.place(pod("one", gpu()))


def test_bare_count_takes_a_whole_card(cluster):
    cluster.create(shared_node("n"))
    cluster.start()

    assert grants_of(cluster.place(pod("whole", gpu()))) == [[Grant("GPU-n-0", 16000, 100)]]
    cluster.refuse(pod("tiny", gpu(1)))


def test_percentage_is_taken_of_each_cards_own_size(cluster):
    cluster.create(shared_node("n", [Card("GPU-small", 10000), Card("GPU-large", 20000)]))
    cluster.start()

    (grants,) = grants_of(cluster.place(pod("p", gpu(count=2, percent=25))))

    assert set(grants) == {Grant("GPU-small", 2500), Grant("GPU-large", 5000)}


def test_cards_of_mixed_size_are_not_pooled(cluster):
    cluster.create(shared_node("n", [Card("GPU-small", 10000), Card("GPU-large", 20000)]))
    cluster.start()

    assert card_ids(cluster.place(pod("first", gpu(18000)))) == ["GPU-large"]
    cluster.refuse(pod("second", gpu(12000)), "no card with 12000 MiB free (largest 10000)")


def test_containers_too_large_to_share_get_different_cards(cluster):
    cluster.create(shared_node("n", cards("n", 8, memory_mib=81920)))
    cluster.start()

    first, second = card_ids(cluster.place(pod("p", gpu(65536), gpu(65536))))

    assert first != second


def test_assignment_is_found_where_a_greedy_choice_fails(cluster):
    cluster.create(shared_node("n", [Card("GPU-small", 10000), Card("GPU-large", 12000)]))
    cluster.start()

    bound = cluster.place(pod("p", gpu(6000), gpu(6000), gpu(10000)))

    assert card_ids(bound) == ["GPU-large", "GPU-large", "GPU-small"]


def test_card_takes_no_more_tenants_than_it_has_slots(cluster):
    cluster.create(shared_node("n", [Card("GPU-a", slots=1), Card("GPU-sick", healthy=False)]))
    cluster.start()
    cluster.place(pod("first", gpu(1)))

    cluster.refuse(pod("second", gpu(1)))


def test_all_cores_means_a_card_of_ones_own(cluster):
    cluster.create(shared_node("n"))
    cluster.start()
    cluster.place(pod("tenant", gpu(1000)))

    cluster.refuse(pod("exclusive", gpu(1000, cores=100)), "no unused card")


def test_node_with_only_sick_cards_says_so(cluster):
    cluster.create(shared_node("n", cards("n", healthy=False)))
    cluster.start()

    cluster.refuse(pod("p", gpu(1000)), "no healthy card")


def test_type_and_uuid_filters_choose_the_card(cluster):
    t4, a100 = Card("GPU-t4", model="NVIDIA-Tesla T4"), Card("GPU-a100", model="NVIDIA A100")
    cluster.create(shared_node("n", [t4, a100]))
    cluster.start()
    filters = [
        ("use-gputype", "a100", a100),
        ("nouse-gputype", "A100", t4),
        ("use-gpuuuid", "GPU-other, GPU-a100", a100),
        ("nouse-gpuuuid", "GPU-a100", t4),
    ]

    for name, value, expected in filters:
        bound = cluster.place(pod(name, gpu(1000), annotations={f"nvidia.com/{name}": value}))
        assert card_ids(bound) == [expected.id], name


def test_numa_binding_keeps_a_containers_cards_together(cluster):
    inventory = [Card("GPU-a", numa=1), Card("GPU-b", numa=0), Card("GPU-c", numa=1)]
    cluster.create(shared_node("n", inventory))
    cluster.start()

    bound = cluster.place(pod("p", gpu(count=2), annotations={"nvidia.com/numa-bind": "true"}))

    assert sorted(card_ids(bound)) == ["GPU-a", "GPU-c"]


def test_topology_aware_pod_gets_the_best_linked_cards(cluster):
    inventory = cards("n", 4)
    ids, linked = [card.id for card in inventory], {"GPU-n-1", "GPU-n-3"}
    scores = [
        {"uuid": a, "score": {b: 220 if {a, b} == linked else 20 for b in ids if b != a}}
        for a in ids
    ]
    annotations = {"hami.io/node-nvidia-score": json.dumps(scores)}
    cluster.create(shared_node("n", inventory, annotations=annotations))
    cluster.start()

    policy = {"hami.io/gpu-scheduler-policy": "topology-aware"}

    assert set(card_ids(cluster.place(pod("p", gpu(count=2), annotations=policy)))) == linked


def test_pods_are_packed_unless_they_ask_to_be_spread(cluster):
    def place(name, annotations=None):
        bound = cluster.place(pod(name, gpu(1000), annotations=annotations))
        return node_of(bound), card_ids(bound)

    cluster.create(shared_node("a", cards("a", 2)), shared_node("b", cards("b", 2)))
    cluster.start()
    first_node, first_cards = place("first")

    assert place("packed") == (first_node, first_cards)
    same_node, other_cards = place("by-card", {"hami.io/gpu-scheduler-policy": "spread"})
    assert same_node == first_node
    assert other_cards != first_cards
    other_node, _ = place("by-node", {"hami.io/node-scheduler-policy": "spread"})
    assert other_node != first_node
