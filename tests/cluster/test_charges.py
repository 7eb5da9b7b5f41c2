"""What a pod is charged, on its cards, its node and its namespace's quota, and for how long."""

import pytest

from testbed.api import pod_path
from testbed.kubelet import running_status
from testbed.manifests import (
    GPU_CORES,
    GPU_MEMORY,
    cards,
    container,
    gpu,
    node,
    pod,
    quota,
    shared_node,
    sidecar,
)

from .scenario import LONG_GRACE_SECONDS, booked_mib

QUOTAS = "/api/v1/namespaces/default/resourcequotas"
OVER_QUOTA = {"reason": "QuotaExceeded"}


def quota_booked_mib(allot):
    return allot.metric(
        "allot_quota_booked", namespace="default", vendor="NVIDIA", resource="memory_mib"
    )


def pod_with_large_init_container():
    return pod("with-init", gpu(8000), initContainers=[container("init", gpu(12000))])


def test_terminating_pod_keeps_its_card_across_a_restart(cluster):
    cluster.create(shared_node("n"))
    allot = cluster.start()
    cluster.place(pod("leaving", gpu(10000)))
    cluster.delete_pod("leaving", LONG_GRACE_SECONDS)

    cluster.restart(allot)
    cluster.refuse(pod("next", gpu(10000)), "no card with 10000 MiB free")

    cluster.delete_pod("leaving")
    cluster.wait_until_bound("next")


def test_init_container_is_charged_instead_of_the_smaller_main_one(cluster):
    cluster.create(shared_node("n"), quota("memory", {GPU_MEMORY: 12000}))
    allot = cluster.start()

    cluster.place(pod_with_large_init_container())

    assert (booked_mib(allot, "n"), quota_booked_mib(allot)) == (12000, 12000)
    cluster.restart(allot)


def test_init_container_counts_against_the_quota(cluster):
    cluster.create(shared_node("n"), quota("memory", {GPU_MEMORY: 10000}))
    cluster.start()

    cluster.refuse(pod_with_large_init_container(), "quota", **OVER_QUOTA)


def test_sidecar_is_charged_for_the_whole_life_of_its_pod(cluster):
    cluster.create(shared_node("n"))
    allot = cluster.start()
    bound = cluster.place(pod("first", gpu(8000), initContainers=[sidecar("side", gpu(6000))]))
    cluster.set_pod_status("first", **running_status(bound))

    cluster.refuse(pod("second", gpu(4000)), "no card with 4000 MiB free (largest 2000)")

    assert booked_mib(cluster.restart(allot), "n") == 14000


@pytest.mark.parametrize("phase", ["Succeeded", "Failed"])
def test_finished_pod_releases_card_and_quota_together_and_once(cluster, phase):
    cluster.create(shared_node("n"), quota("memory", {GPU_MEMORY: 10000}))
    allot = cluster.start()
    cluster.place(pod("first", gpu(10000)))

    cluster.set_pod_status("first", phase=phase)
    cluster.place(pod("second", gpu(10000)))

    cluster.delete_pod("first")
    cluster.refuse(pod("third", gpu(4000)), "quota", **OVER_QUOTA)
    assert (booked_mib(allot, "n"), quota_booked_mib(allot)) == (10000, 10000)


def test_zero_quota_blocks_its_own_namespace_only(cluster):
    cluster.create(shared_node("n"), quota("none", {GPU_MEMORY: 0}))
    cluster.start()

    cluster.refuse(pod("blocked", gpu(1)), "quota", **OVER_QUOTA)
    cluster.place(pod("free", gpu(1), namespace=cluster.namespace("other")))


def test_smallest_of_several_quotas_applies_until_it_is_deleted(cluster):
    limits = {"loose": 12000, "tight": 6000, "very-loose": 20000}
    cluster.create(shared_node("n"), *(quota(name, {GPU_MEMORY: n}) for name, n in limits.items()))
    allot = cluster.start()
    cluster.refuse(pod("p", gpu(10000)), "quota", **OVER_QUOTA)

    cluster.api.delete(f"{QUOTAS}/tight")

    cluster.wait_until_bound("p")
    assert (
        allot.metric(
            "allot_quota_limit", namespace="default", vendor="NVIDIA", resource="memory_mib"
        )
        == 12000
    )


def test_core_quota_counts_every_card_of_a_pod(cluster):
    cluster.create(shared_node("n", cards("n", 2)), quota("cores", {GPU_CORES: 70}))
    allot = cluster.start()
    cluster.place(pod("first", gpu(1000, count=2, cores=30)))

    cluster.refuse(pod("second", gpu(1000, cores=20)), "quota", **OVER_QUOTA)
    assert (
        allot.metric("allot_quota_booked", namespace="default", vendor="NVIDIA", resource="cores")
        == 60
    )


@pytest.mark.parametrize(
    "resources",
    [{"cpu": "1500m"}, {"memory": "3Gi"}, {"ephemeral-storage": "5G"}, {"example.com/dongle": 2}],
    ids=lambda resources: next(iter(resources)),
)
def test_node_resource_is_handed_out_once(cluster, resources):
    cluster.create(node("n", resources))
    cluster.start()
    cluster.place(pod("first", resources))

    cluster.refuse(pod("second", resources), *resources)

    cluster.delete_pod("first")
    cluster.wait_until_bound("second")


def test_node_takes_no_more_pods_than_it_allows(cluster):
    cluster.create(node("n", {"pods": 1}))
    cluster.start()
    cluster.place(pod("first"))

    cluster.refuse(pod("second"), "0/1 nodes")


def test_pod_level_requests_are_charged(cluster):
    cluster.create(node("n", {"cpu": 4}))
    cluster.start()
    cluster.place(pod("first", {"cpu": 1}, resources={"requests": {"cpu": "3"}}))

    cluster.refuse(pod("second", {"cpu": 2}), "less than 2 cpu free")


def test_pod_of_another_scheduler_is_charged_but_never_placed(cluster):
    foreign = {"schedulerName": "default-scheduler"}
    cluster.create(node("n", {"cpu": 4}), pod("unplaced", **foreign))
    cluster.create(pod("resident", {"cpu": 3}, nodeName="n", **foreign))
    cluster.start()

    cluster.refuse(pod("ours", {"cpu": 2}), "less than 2 cpu free")

    cluster.place_canary()
    assert len(cluster.versions_of("unplaced")) == 1


def test_pod_resized_downward_is_charged_until_the_kubelet_has_done_it(cluster):
    def cpu(amount):
        return {"requests": {"cpu": amount}, "limits": {"cpu": amount}}

    def report_resources(amount):
        status = running_status(cluster.pod("resized"))
        status["containerStatuses"][0] |= {
            "resources": cpu(amount),
            "allocatedResources": {"cpu": amount},
        }
        cluster.set_pod_status("resized", **status)

    cluster.create(node("n", {"cpu": 4}))
    cluster.start()
    cluster.place(pod("resized", {"cpu": 3}))
    report_resources("3")

    smaller = {"spec": {"containers": [{"name": "main-0", "resources": cpu("1")}]}}
    cluster.api.patch(f"{pod_path('resized')}/resize", smaller, style="strategic-merge")
    cluster.refuse(pod("next", {"cpu": 2}), "less than 2 cpu free")

    report_resources("1")
    cluster.wait_until_bound("next")
