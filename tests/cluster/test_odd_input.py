"""Numbers and annotations are checked, and a bad one harms only its own pod or node."""

import pytest

from testbed.hami import INVENTORY, RECORD, Grant, encode_record, grants_of
from testbed.manifests import GPU_MEMORY, HOSTNAME_LABEL, gpu, node, pod, shared_node

from .scenario import booked_mib, node_of


def test_memory_in_bytes_is_refused_with_a_hint_about_units(cluster):
    cluster.create(shared_node("n"))
    cluster.start()
    cluster.place(pod("filler", gpu(16000)))

    cluster.refuse(pod("bytes", gpu("16Gi")), GPU_MEMORY, "16Gi", "MiB", reason="InvalidRequest")
    cluster.place_canary()


def test_memory_that_the_server_abbreviates_is_booked_in_full(cluster):
    cluster.create(shared_node("n"))
    cluster.start()

    bound = cluster.place(pod("thousand", gpu(1000)))

    assert bound["spec"]["containers"][0]["resources"]["limits"][GPU_MEMORY] == "1k"
    assert grants_of(bound) == [[Grant("GPU-n-0", 1000)]]


def test_zero_percent_of_memory_means_a_whole_card(cluster):
    cluster.create(shared_node("n"))
    allot = cluster.start()
    cluster.place(pod("filler", gpu(16000)))

    cluster.refuse(pod("zero", gpu(percent=0)))

    cluster.delete_pod("filler")
    cluster.wait_until_bound("zero")
    assert booked_mib(allot, "n") == 16000


@pytest.mark.parametrize("record", ["GPU-a-0,NVIDIA,lots", None], ids=["garbled", "missing"])
@pytest.mark.parametrize("cure", ["repair", "deletion"])
def test_unreadable_card_record_closes_only_its_node(cluster, record, cure):
    on_a = {"nodeSelector": {HOSTNAME_LABEL: "a"}}
    cluster.create(shared_node("a"), shared_node("b"))
    allot = cluster.start()
    intact = cluster.place(pod("holder", gpu(10000), **on_a))["metadata"]["annotations"][RECORD]
    cluster.stop(allot)
    cluster.annotate_pod("holder", {RECORD: record})
    allot = cluster.start()

    cluster.refuse(pod("pinned", gpu(4000), **on_a), "unreadable card record")
    assert allot.metric("allot_node_fault", node="a", fault="record") == 1
    assert cluster.wait_for_event("a", "NodeTrouble")["type"] == "Warning"
    assert node_of(cluster.place(pod("elsewhere", gpu(10000)))) == "b"
    cluster.place(pod("no-gpu", **on_a))

    if cure == "repair":
        cluster.annotate_pod("holder", {RECORD: intact})
    else:
        cluster.delete_pod("holder")
    cluster.wait_until_bound("pinned")
    assert allot.metric("allot_node_fault", node="a", fault="record") is None


@pytest.mark.parametrize("inventory", ['[{"id":"GPU-x","count":10,"devm', "GPU-x,10,160"])
def test_only_the_node_with_a_truncated_inventory_is_reported(cluster, inventory):
    broken = shared_node("broken", annotations={INVENTORY: inventory})
    cluster.create(broken, shared_node("normal"), node("plain"))
    allot = cluster.start()

    assert node_of(cluster.place(pod("first", gpu(10000)))) == "normal"
    cluster.refuse(pod("second", gpu(10000)), "unreadable card inventory")

    faults = [dict(key.labels) for key in allot.scrape() if key.name == "allot_node_fault"]
    assert faults == [{"node": "broken", "fault": "inventory"}]
    event = cluster.wait_for_event("broken", "NodeTrouble")
    assert (event["type"], event["metadata"]["namespace"]) == ("Warning", "default")
    assert INVENTORY in event["message"]
    assert cluster.events("normal", "NodeTrouble") + cluster.events("plain", "NodeTrouble") == []


def test_record_copied_from_another_pod_is_replaced(cluster):
    cluster.create(shared_node("n"))
    cluster.start()
    copied = {RECORD: encode_record([Grant("GPU-elsewhere", 1)]), "hami.io/vgpu-node": "elsewhere"}

    bound = cluster.place(pod("copy", gpu(4000), annotations=copied))

    assert grants_of(bound) == [[Grant("GPU-n-0", 4000)]]
    assert bound["metadata"]["annotations"]["hami.io/vgpu-node"] == "n"
