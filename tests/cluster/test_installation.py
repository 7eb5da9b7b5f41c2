"""allot works with the rights it ships with, and on the oldest Kubernetes it supports."""

from http import HTTPStatus

import pytest

from testbed import storage
from testbed.api import ApiError, collection_path, object_path
from testbed.control_plane import control_plane
from testbed.hami import INVENTORY
from testbed.hami_plugin import ASSIGNED_NODE, LOCK, SimulatedHamiPlugin
from testbed.manifests import gpu, pod, shared_node
from testbed.programs import OLDEST_MINOR
from tests.release.charts import preset, render

from .admission import DEPLOY, NAMESPACE, Webhook, shipped_account, workload
from .locks import NativeLocks, lock_for, plugin_node
from .scenario import card_ids, is_terminating, scenario
from .traffic import LEASE_WRITES, VOLUME_WRITES


def exercise_binds_and_reports(cluster):
    cluster.create(shared_node("n"), shared_node("broken", annotations={INVENTORY: "["}))
    assert card_ids(cluster.place(pod("first", gpu(10000)))) == ["GPU-n-0"]
    cluster.refuse(pod("second", gpu(10000)), "no card with 10000 MiB free")
    cluster.wait_for_event("first", "Scheduled")
    cluster.wait_for_event("second", "FailedScheduling")
    cluster.wait_for_event("broken", "NodeTrouble")


def exercise_eviction(cluster):
    """Takes the card from "first". No kubelet runs, so the test ends the victim."""
    preempting = cluster.priority_class(10, "PreemptLowerPriority")
    cluster.create(pod("urgent", gpu(10000), priorityClassName=preempting))
    cluster.until(lambda: is_terminating(cluster.pod("first")), "first to be evicted")
    cluster.delete_pod("first")
    cluster.wait_until_bound("urgent")


def exercise_volume_writes(cluster, proxy):
    """One claim is matched and one is to be provisioned. No controller runs to bind them."""
    cluster.create(
        storage.storage_class("local", storage.NO_PROVISIONER),
        storage.storage_class("dynamic"),
        storage.volume("disk", "local") | {"status": {"phase": "Available"}},
        storage.claim("matched", "local"),
        storage.claim("provisioned", "dynamic"),
        pod("stateful", volumes=storage.uses("matched", "provisioned")),
    )

    def accepted_writes():
        return {each.path for each in proxy.seen(VOLUME_WRITES) if each.status == HTTPStatus.OK}

    written = (storage.volume("disk"), storage.claim("provisioned"))
    cluster.until_equal(accepted_writes, {object_path(each) for each in written})


def exercise_node_lock(cluster):
    """The holder is looked up, the lock is taken over, and the pod gets its label."""
    cluster.create(plugin_node("locked", annotations={LOCK: lock_for("missing")}))
    with SimulatedHamiPlugin(cluster.api):
        NativeLocks(cluster).place("handed-over", nodes=["locked"])
    cluster.until_equal(
        lambda: cluster.pod("handed-over")["metadata"].get("labels"), {ASSIGNED_NODE: "locked"}
    )


def try_chart(cluster, minor):
    """The API server takes every object, and knows every field."""
    where = {"namespace": "default", "minor": minor}
    for manifest in (render(**where) | render(preset("gpu-operator"), **where)).values():
        cluster.api.post(f"{collection_path(manifest)}?dryRun=All&fieldValidation=Strict", manifest)


def test_only_the_charts_agent_needs_more_than_restricted_pod_security(cluster):
    strict = cluster.namespace("strict", **{"pod-security.kubernetes.io/enforce": "restricted"})
    objects = render() | render(preset("gpu-operator"))

    def admit(kind, name):
        manifest = pod("p", namespace=strict) | {
            "spec": objects[kind, name]["spec"]["template"]["spec"]
        }
        cluster.api.post(f"{collection_path(manifest)}?dryRun=All", manifest)

    for role in ("scheduler", "controller", "operator"):
        admit("Deployment", f"allot-{role}")
    with pytest.raises(ApiError, match="violates PodSecurity"):
        admit("DaemonSet", "allot-agent")


def test_shipped_roles_allow_everything_the_scheduler_does(cluster, proxy):
    account = shipped_account(cluster)
    cluster.plane.kubectl("apply", "--filename", DEPLOY / "flowschema.yaml")
    allot = cluster.start("--leader-elect", via=proxy, **account)

    exercise_binds_and_reports(cluster)
    exercise_eviction(cluster)
    exercise_volume_writes(cluster, proxy)
    exercise_node_lock(cluster)
    cluster.wait_for_requests(proxy, LEASE_WRITES)
    cluster.stop(allot)

    assert not cluster.lease(namespace=NAMESPACE)["spec"].get("holderIdentity")
    assert proxy.seen(lambda request: request.status == HTTPStatus.FORBIDDEN) == []


def test_pods_are_scheduled_on_the_oldest_supported_kubernetes(tmp_path):
    with (
        control_plane(OLDEST_MINOR) as plane,
        scenario(plane, tmp_path) as cluster,
        Webhook(cluster) as webhook,
    ):
        try_chart(cluster, OLDEST_MINOR)
        webhook.serve("--leader-elect")

        exercise_binds_and_reports(cluster)

        cluster.delete_pod("first")
        cluster.wait_until_bound("second")
        cluster.place(workload(gpu(1000)))
        exercise_node_lock(cluster)
