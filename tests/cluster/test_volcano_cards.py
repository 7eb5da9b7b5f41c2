"""What Volcano's device plugins find on the pods that allot binds, and how those stay counted."""

import time

import pytest

from testbed import audit, hami
from testbed.api import ALL_PODS, NODES
from testbed.hami import Grant
from testbed.manifests import (
    GPU,
    SCHEDULER_NAME,
    cards,
    container,
    gpu,
    pod,
    quantities,
    shared_node,
)
from testbed.volcano import (
    OLDER_GPU_MEMORY,
    OLDER_GPU_NUMBER,
    OLDER_GPU_RECORD,
    VGPU_INVENTORY,
    VGPU_MEMORY,
    VGPU_NUMBER,
    VGPU_RECORD,
    gang,
    older_gpu_node,
    older_indexes_of,
    queue,
    vgpu,
    vgpu_grants_of,
    vgpu_node,
    vgpu_record,
)

from .admission import Webhook, workload
from .scenario import booked_mib, node_of
from .traffic import binds_of

VGPU_TIME = "volcano.sh/vgpu-time"
SERVED = str(2**64 - 1)  # What the plugin makes of that time once it has picked the pod.
NANOSECONDS_PER_SECOND = 10**9


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


def binding_annotations(cluster, proxy, manifest):
    uid = cluster.place(manifest)["metadata"]["uid"]
    (bind,) = proxy.seen(binds_of(manifest["metadata"]["name"]))
    annotations = bind.json()["metadata"]["annotations"]
    assert annotations.pop("allot.dev/granted-to") == uid
    return annotations


def bound_in_order(cluster):
    """Each pod as it was when it got its node."""
    first_seen = {}
    for event in cluster.pod_recorder.history():
        if node_of(event.object):
            first_seen.setdefault(event.object["metadata"]["name"], event.object)
    return list(first_seen.values())


def test_binding_carries_what_the_vgpu_plugin_reads(cluster, proxy):
    cluster.create(vgpu_node("n", cards("n", 2)))
    cluster.start(via=proxy)
    manifest = pod("p", {}, vgpu(3000, count=2, cores=20), {}, vgpu(percent=25))
    manifest["spec"]["initContainers"] = [container("first", {})]
    began = int(time.time())

    annotations = binding_annotations(cluster, proxy, manifest)

    for key in (VGPU_TIME, "volcano.sh/bind-time"):
        assert began <= int(annotations.pop(key)) <= time.time()
    record = "GPU-n-0,NVIDIA,3000,20:GPU-n-1,NVIDIA,3000,20:;GPU-n-0,NVIDIA,4000,0:"
    assert annotations == {
        VGPU_RECORD: record,
        "volcano.sh/devices-to-allocate": record,
        "volcano.sh/vgpu-node": "n",
        "volcano.sh/bind-phase": "allocating",
    }
    assert list(cluster.api.get(f"{NODES}/n")["metadata"]["annotations"]) == [VGPU_INVENTORY]


@pytest.mark.parametrize(
    ("card_mib", "limits", "indexes"),
    [
        pytest.param(16000, {OLDER_GPU_MEMORY: 4000}, "0", id="memory"),
        pytest.param(0, {OLDER_GPU_NUMBER: 2}, "0,1", id="whole cards"),
    ],
)
def test_binding_carries_what_the_older_plugin_reads(cluster, proxy, card_mib, limits, indexes):
    cluster.create(older_gpu_node("n", 2, card_mib))
    cluster.start(via=proxy)
    began = int(time.time())

    annotations = binding_annotations(cluster, proxy, pod("p", limits))

    stamp = int(annotations.pop("volcano.sh/predicate-time"))
    assert began <= stamp / NANOSECONDS_PER_SECOND <= time.time()
    assert annotations == {OLDER_GPU_RECORD: indexes}


def test_vgpu_plugin_can_tell_the_order_of_a_burst_even_across_a_restart(cluster):
    """It serves the waiting pod with the lowest time, which counts whole seconds."""
    record = vgpu_record([Grant("GPU-n-0", 1000)]) | {VGPU_TIME: SERVED}
    cluster.create(vgpu_node("n"), pod("served", vgpu(1000), annotations=record, nodeName="n"))
    allot = cluster.start()
    cluster.place_gang(gang("burst", 6, vgpu(1000)))

    cluster.restart(allot)
    cluster.place(pod("late", vgpu(1000)))

    cluster.until_equal(lambda: len(bound_in_order(cluster)), 8)
    times = [
        int(each["metadata"]["annotations"][VGPU_TIME]) for each in bound_in_order(cluster)[1:]
    ]
    assert times == sorted(set(times))
    assert times[-1] <= time.time() + len(times)


def test_pods_of_both_schedulers_stay_counted_over_a_restart(cluster):
    record = vgpu_record([Grant("GPU-n-0", 6000, 30)])
    part, whole = {OLDER_GPU_MEMORY: 9000}, {OLDER_GPU_NUMBER: 1}
    cluster.create(
        vgpu_node("n"),
        older_gpu_node("m", 2),
        pod("old", {}, vgpu(6000, cores=30), annotations=record, nodeName="n"),
        pod("old-whole", whole, annotations={OLDER_GPU_RECORD: "0"}, nodeName="m"),
    )
    allot = cluster.start()
    cluster.place(pod("new", vgpu(6000)))
    assert older_indexes_of(cluster.place(pod("new-part", part))) == [1]
    # The plugin empties its own copy of the record as it serves the containers.
    served = {"volcano.sh/devices-to-allocate": "", "volcano.sh/bind-phase": "success"}
    cluster.annotate_pod("new", served | {VGPU_TIME: SERVED})

    allot = cluster.restart(allot)

    assert booked_mib(allot, "n") == 12000
    cluster.refuse(pod("extra", vgpu(6000)), "6000 MiB free")
    cluster.refuse(pod("extra-part", part))
    cluster.delete_pod("old")
    cluster.set_pod_status("old-whole", phase="Succeeded")
    cluster.wait_until_bound("extra")
    assert older_indexes_of(cluster.wait_until_bound("extra-part")) == [0]


def test_recount_sees_overbooking_in_both_dialects(cluster):
    cluster.create(vgpu_node("n"), older_gpu_node("m", 2))
    record, index = vgpu_record([Grant("GPU-n-0", 9000)]), {OLDER_GPU_RECORD: "1"}
    for name in "ab":
        cluster.create(
            pod(f"{name}-vgpu", vgpu(9000), annotations=record, nodeName="n"),
            pod(f"{name}-older", {OLDER_GPU_MEMORY: 9000}, annotations=index, nodeName="m"),
        )

    findings = audit.overbooked(cluster.api.items(NODES), cluster.api.items(ALL_PODS))

    assert [each.endswith("has 18000 booked of 16000") for each in findings] == [True, True]


def test_waiting_pods_start_when_their_cards_are_mended(cluster):
    unhealthy = "volcano.sh/gpu-unhealthy-ids"
    cluster.create(vgpu_node("n", cards("n", healthy=False)), older_gpu_node("m"))
    cluster.annotate_node("m", {unhealthy: "0"})
    cluster.start()
    cluster.refuse(pod("p", vgpu(1000)), "healthy")
    cluster.refuse(pod("q", {OLDER_GPU_NUMBER: 1}), "healthy")

    cluster.annotate_node("n", {VGPU_INVENTORY: "GPU-n-0,10:"})
    assert VGPU_INVENTORY in cluster.wait_for_event("n", "NodeTrouble")["message"]
    cluster.annotate_node("n", vgpu_node("n")["metadata"]["annotations"])
    cluster.annotate_node("m", {unhealthy: None})

    cluster.wait_until_bound("p")
    cluster.wait_until_bound("q")


def test_node_that_changes_plugins_keeps_its_tenants(cluster):
    cluster.create(vgpu_node("n"))
    allot = cluster.start()
    cluster.place(pod("old", vgpu(10000)))
    cluster.refuse(pod("small", gpu(6000)), "has no GPUs")

    cluster.annotate_node("n", shared_node("n")["metadata"]["annotations"])
    cluster.set_node_status("n", allocatable={GPU: "10", VGPU_NUMBER: "0", VGPU_MEMORY: "0"})

    assert hami.grants_of(cluster.wait_until_bound("small")) == [[Grant("GPU-n-0", 6000)]]
    assert booked_mib(allot, "n") == 16000


def test_gangs_of_slices_in_all_dialects_share_one_cap(cluster):
    cluster.create(shared_node("a"), vgpu_node("b", cards("b", 2)), older_gpu_node("c"))
    cluster.create(queue("team", capability={GPU: 1}))
    cluster.start()
    spread = {"annotations": {"volcano.sh/vgpu-podgroup-policy": "spread"}}

    cluster.place_gang(gang("hami", 2, gpu(2000), queue="team"))
    cluster.place_gang(gang("vgpu", 2, vgpu(4000), queue="team", pod_options=spread))
    cluster.refuse_gang(gang("older", 2, {OLDER_GPU_MEMORY: 4000}, queue="team"), "queue team")

    assert [vgpu_grants_of(each) for each in cluster.members("vgpu")] == [
        [[Grant("GPU-b-0", 4000)]],
        [[Grant("GPU-b-1", 4000)]],
    ]
    cluster.until_equal(
        lambda: cluster.queues()["team"].get("status", {}).get("allocated", {}).get(GPU), "750m"
    )
    cluster.delete_gang("hami")
    assert set(cluster.wait_until_gang_bound("older").values()) == {"c"}


def test_webhook_routes_volcano_s_pods_and_leaves_their_requests_alone(cluster):
    config = cluster.folder / "device-config.yaml"
    config.write_text("nvidia: {overwriteEnv: true}")
    hidden = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "none"}]
    with Webhook(cluster) as webhook:
        webhook.serve("--device-config-file", config)

        for limits in (vgpu(), vgpu(512, cores=20), {OLDER_GPU_MEMORY: 1}, {OLDER_GPU_NUMBER: 1}):
            spec = webhook.admit(workload(limits, {}))["spec"]
            asks, other = spec["containers"]
            assert spec["schedulerName"] == SCHEDULER_NAME
            assert asks["resources"]["limits"] == quantities(limits)
            assert (asks.get("env"), other.get("env")) == (None, hidden)

        assert "write 16384" in webhook.denial_of(workload(vgpu("16Gi")))
        assert webhook.denial_of(workload(vgpu("16Gi"), schedulerName="volcano")) is None
