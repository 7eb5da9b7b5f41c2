"""A node can lose capacity at any time, also below what its pods hold."""

import pytest

from testbed.api import NODES
from testbed.hami import INVENTORY, Card, encode_inventory
from testbed.manifests import GPU, cards, gpu, node, pod, shared_node

from .scenario import booked_mib, card_ids, node_of

GIB = 1 << 30


@pytest.mark.parametrize(
    ("resource", "held", "shrunk"), [(GPU, 2, 0), ("cpu", 2, 1), ("memory", 2 * GIB, GIB)]
)
def test_node_short_of_one_resource_refuses_only_pods_that_need_it(cluster, resource, held, shrunk):
    cluster.create(node("n", {resource: 2 * held}))
    allot = cluster.start()
    cluster.place(pod("holder", {resource: held}))

    cluster.set_allocatable("n", resource, shrunk)
    labels = {"node": "n", "resource": resource}
    cluster.wait_for_metric(allot, held - shrunk, "allot_node_shortfall", **labels)
    assert allot.metric("allot_node_booked", **labels) == held
    cluster.refuse(pod("needs-it", {resource: held}), f"{resource} free")
    cluster.place(pod("does-not", {"ephemeral-storage": "1Gi"}))

    cluster.set_allocatable("n", resource, 2 * held)
    cluster.wait_until_bound("needs-it")
    assert allot.metric("allot_node_shortfall", **labels) is None
    assert node_of(cluster.pod("holder")) == "n"


def test_slices_stay_booked_while_the_device_plugin_restarts(cluster):
    cluster.create(shared_node("n"))
    allot = cluster.start()
    cluster.place(pod("holder", gpu(10000)))

    cluster.set_gpus("n", 0)
    cluster.wait_for_metric(allot, 1, "allot_node_shortfall", node="n", resource=GPU)
    cluster.refuse(pod("small", gpu(4000)))
    assert booked_mib(allot, "n") == 10000

    cluster.set_gpus("n", 10)
    cluster.wait_until_bound("small")


@pytest.mark.parametrize("disturbance", ["label change", "restart"])
def test_pod_that_no_longer_fits_its_node_is_still_counted(cluster, disturbance):
    cluster.create(node("n", {GPU: 8}))
    allot = cluster.start()
    cluster.place(pod("holder", gpu(count=8)))

    cluster.set_gpus("n", 6)
    cluster.patch_node("n", metadata={"labels": {"changed": "yes"}})
    if disturbance == "restart":
        allot = cluster.restart(allot)

    newcomer = pod("newcomer", gpu(count=6), nodeSelector={"changed": "yes"})
    cluster.refuse(newcomer, "less than 6 nvidia.com/gpu free")
    assert allot.metric("allot_node_shortfall", node="n", resource=GPU) == 2


def test_card_that_shrinks_below_its_bookings_takes_no_more(cluster):
    cluster.create(shared_node("n"))
    allot = cluster.start()
    cluster.place(pod("holder", gpu(10000)))

    cluster.annotate_node("n", {INVENTORY: encode_inventory(cards("n", memory_mib=8192))})
    capacity = "allot_card_memory_capacity_bytes"
    cluster.wait_for_metric(allot, 8 * GIB, capacity, node="n", card="GPU-n-0")

    cluster.refuse(pod("tiny", gpu(1)), "no card with 1 MiB free")
    assert booked_mib(allot, "n") == 10000


def test_waiting_pod_binds_when_its_node_recovers(cluster):
    healthy = shared_node("n")
    cluster.create(healthy)
    allot = cluster.start()
    cluster.annotate_node("n", {INVENTORY: None})
    cluster.set_node_status(
        "n", conditions=[{"type": "Ready", "status": "False"}], allocatable={GPU: "0"}
    )
    cluster.until(
        lambda: not allot.metric("allot_node_allocatable", node="n", resource=GPU), "the outage"
    )
    cluster.refuse(pod("patient", gpu(10000)), "not ready")

    cluster.annotate_node("n", healthy["metadata"]["annotations"])
    cluster.set_node_status("n", **healthy["status"])

    assert card_ids(cluster.wait_until_bound("patient")) == ["GPU-n-0"]


def test_unhealthy_and_withdrawn_cards_are_not_offered(cluster):
    cluster.create(shared_node("n", cards("n", 2)))
    allot = cluster.start()

    first_is_sick = [Card("GPU-n-0", healthy=False), Card("GPU-n-1")]
    cluster.annotate_node("n", {INVENTORY: encode_inventory(first_is_sick)})
    cluster.wait_for_metric(allot, 0, "allot_card_healthy", node="n", card="GPU-n-0")
    assert card_ids(cluster.place(pod("first", gpu(4000)))) == ["GPU-n-1"]

    cluster.annotate_node("n", {INVENTORY: encode_inventory([])})
    cluster.until(
        lambda: not allot.metric("allot_card_healthy", node="n", card="GPU-n-1"), "the withdrawal"
    )
    cluster.refuse(pod("second", gpu(4000)), "0/1 nodes")


def test_pods_are_counted_again_when_their_node_is_recreated(cluster):
    cluster.create(shared_node("n"))
    allot = cluster.start()
    cluster.place(pod("holder", gpu(10000)))

    cluster.api.delete(f"{NODES}/n")
    cluster.wait_for_metric(allot, None, "allot_node_allocatable", node="n", resource="cpu")
    cluster.create(shared_node("n"))

    cluster.refuse(pod("second", gpu(10000)), "no card with 10000 MiB free")
