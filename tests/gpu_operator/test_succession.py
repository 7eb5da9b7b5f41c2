"""Passing drivers from one DaemonSet to another, from NVIDIA's operator above all."""

from testbed import nvidia
from testbed.allot import OPERATOR
from testbed.api import ALL_PODS
from testbed.nvidia import cluster_policy, gpu_node, nvidia_driver
from testbed.rights import OWN_NAMESPACE

from .history import History
from .scenario import (
    BARE,
    DAEMON_SETS,
    POLICY,
    SKIP,
    start_tenants,
    tenant,
    tenants_left,
    upgrading,
    wait_until_upgraded,
)


def former_driver(
    policy, priority_class="system-node-critical", *, image="driver:former", vms=False
):
    """As NVIDIA's operator has it: one DaemonSet for all systems."""
    labels = {"app": "nvidia-driver-daemonset", "app.kubernetes.io/component": "nvidia-driver"}
    labels = {"app": "nvidia-vgpu-manager-daemonset"} if vms else labels
    operand = "vgpu-manager" if vms else "driver"
    owner = {key: policy[key] for key in ("apiVersion", "kind")} | {"controller": True}
    owner |= {key: policy["metadata"][key] for key in ("name", "uid")}
    containers = [{"name": "nvidia-driver-ctr", "image": image}]
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": labels["app"], "namespace": OWN_NAMESPACE, "ownerReferences": [owner]},
        "spec": {
            "selector": {"matchLabels": {"app": labels["app"]}},
            "template": {
                "metadata": {"labels": labels},
                "spec": {
                    "nodeSelector": {nvidia.DEPLOY + operand: "true"},
                    "containers": containers,
                    "priorityClassName": priority_class,
                },
            },
        },
    }


def test_drivers_pass_from_one_daemon_set_to_the_next_node_by_node(cluster):
    """From NVIDIA's operator to the policy's own, to an NVIDIADriver, and to another. The real
    scheduler holds each new pod off until the old one has gone."""
    cluster.kubelets.binds = False
    cluster.start_kube_scheduler("default-scheduler")
    cluster.namespace(OWN_NAMESPACE)
    labels = {f"{nvidia.DEPLOY}driver": "true", SKIP: "true"}
    cluster.create(gpu_node("a", labels), gpu_node("b", labels), cluster_policy(**upgrading("2")))
    cluster.create(former_driver(cluster.api.get(POLICY)))
    cluster.until_equal(cluster.driver_tags, {"a": "former", "b": "former"})
    start_tenants(cluster, tenant("work", "a"))

    cluster.start_operator()
    cluster.until(lambda: not cluster.exists(f"{DAEMON_SETS}/nvidia-driver-daemonset"), "it to go")
    cluster.until_equal(cluster.states, dict.fromkeys("ab", "upgrade-required"))
    assert cluster.driver_tags() == {"a": "former", "b": "former"}
    for name in "ab":
        cluster.label_node(name, {SKIP: None})
    wait_until_upgraded(cluster, "ab")

    cluster.create(nvidia_driver("usual", default=True, version="3"))
    cluster.change_policy(driver={"useNvidiaDriverCRD": True})
    wait_until_upgraded(cluster, "ab", "3-ubuntu24.04")
    cluster.create(nvidia_driver("own", version="2", nodeSelector={"kubernetes.io/hostname": "b"}))
    wait_until_upgraded(cluster, "b")

    history = History(cluster)
    assert (history.most_under_way, history.unsafe_restarts) == (1, set())
    assert sorted(history.beginnings) == list("aabbb")


def test_a_successor_that_could_preempt_the_running_driver_is_held_back(cluster):
    lower = "system-cluster-critical"
    cluster.namespace(OWN_NAMESPACE)
    cluster.create(gpu_node("a", {f"{nvidia.DEPLOY}driver": "true"}), cluster_policy(**BARE))
    cluster.create(former_driver(cluster.api.get(POLICY), lower))
    cluster.until_equal(cluster.driver_tags, {"a": "former"})

    cluster.start_operator()
    cluster.wait_for_verdict("notReady", "ReconcileFailed", "might preempt", f"class is {lower}")
    assert [name for name in cluster.daemon_sets() if "driver" in name] == [
        "nvidia-driver-daemonset"
    ]

    cluster.change_policy(daemonsets={"priorityClassName": lower})
    successor = f"{DAEMON_SETS}/nvidia-driver-daemonset-ubuntu24.04"
    cluster.until(lambda: cluster.exists(successor), "the new DaemonSet")


def test_a_takeover_keeps_the_drivers_that_the_policy_asks_for(cluster):
    cluster.kubelets.binds = False
    cluster.start_kube_scheduler("default-scheduler")
    cluster.namespace(OWN_NAMESPACE)
    manager = {"enabled": True, "repository": "r", "version": "1"}
    spec = upgrading("1") | {"sandboxWorkloads": {"enabled": True}, "vgpuManager": manager}
    for_vms = {f"{nvidia.DEPLOY}vgpu-manager": "true", "nvidia.com/gpu.workload.config": "vm-vgpu"}
    cluster.create(
        gpu_node("a", {f"{nvidia.DEPLOY}driver": "true"}),
        gpu_node("v", for_vms),
        cluster_policy(**spec),
    )
    policy = cluster.api.get(POLICY)
    cluster.create(
        former_driver(policy, image="nvcr.io/nvidia/driver:1-ubuntu24.04"),
        former_driver(policy, image="r/vgpu-manager:1-ubuntu24.04", vms=True),
    )
    start_tenants(cluster, tenant("work", "a"))

    def running():
        pods = cluster.api.items(ALL_PODS, fieldSelector="status.phase=Running")
        return {each["metadata"]["uid"] for each in pods}

    cluster.until_equal(lambda: len(running()), 3)
    before = running()
    cluster.start_operator()
    cluster.wait_until_ready(1)
    assert before <= running()
    assert History(cluster).beginnings == []

    cluster.change_policy(driver={"version": "2"})
    wait_until_upgraded(cluster, "a")
    assert (tenants_left(cluster), History(cluster).unsafe_restarts) == (set(), set())


def test_an_operator_for_another_namespace_does_nothing(cluster):
    cluster.stop(cluster.bring_up([gpu_node("a")], BARE))
    cluster.create(gpu_node("late"))

    operator = cluster.start(
        "--namespace=other", role=OPERATOR, user={"token": cluster.plane.tokens["admin"]}
    )
    policy = cluster.wait_for_verdict(
        "notReady", "ReconcileFailed", f'operands are in "{OWN_NAMESPACE}"'
    )
    cluster.stop(operator)

    assert policy["status"]["namespace"] == OWN_NAMESPACE
    assert not cluster.exists("/api/v1/namespaces/other")
    assert nvidia.deployed(cluster.node("late")) == {}
