"""Rolling upgrades of the driver."""

import pytest

from testbed import nvidia
from testbed.api import ALL_PODS, NODES, pod_path
from testbed.faults import Hold, HoldReply, Stall, match
from testbed.manifests import disruption_budget
from testbed.nvidia import STATE_LABEL, gpu_node
from testbed.rights import OWN_NAMESPACE

from .history import History, is_cordoned
from .scenario import (
    SKIP,
    name_of,
    start_tenants,
    tenant,
    tenants_left,
    upgrading,
    wait_until_upgraded,
)

USUAL_WAY = [
    "upgrade-done",
    "upgrade-required",
    "cordon-required",
    "wait-for-jobs-required",
    "pod-deletion-required",
    "pod-restart-required",
    "validation-required",
    "uncordon-required",
    "upgrade-done",
]
GROUP_ANNOTATION = "scheduling.k8s.io/group-name"
FAILED = "upgrade-failed"
NODE_PATCH = match("PATCH", f"{NODES}/.*")


def entering(state):
    return lambda request: (
        NODE_PATCH(request) and f'"{STATE_LABEL}":"{state}"' in request.body.decode()
    )


def failure_of(manifest):
    return manifest["metadata"]["annotations"]["allot.dev/upgrade-failure"]


def test_fifty_nodes_with_a_budget_a_broken_node_and_a_kill_in_every_state(cluster):
    names = [f"n{index:02}" for index in range(50)]
    guarded, broken, closed, skipped = names[:4]
    patience = {"timeoutSeconds": 2}
    rules = {"maxParallelUpgrades": 7, "maxUnavailable": "15%", "podDeletion": patience}
    proxy = cluster.start_proxy()
    spec = upgrading("1", **rules, drain={"enable": True, "timeoutSeconds": 3600})
    operator = cluster.bring_up(list(map(gpu_node, names)), spec, via=proxy)
    cluster.cordon(closed)
    cluster.label_node(skipped, {SKIP: "true"})
    cluster.kubelets.crashing.add(broken)
    start_tenants(
        cluster,
        tenant("guarded", guarded, labels={"app": "guarded"}),
        tenant("no-gpu", names[40], gpus=0),
        *(tenant(f"on-{name}", name) for name in names[40:]),
    )
    cluster.create(disruption_budget("budget", {"app": "guarded"}, allowed=0))
    traps = [
        proxy.inject(HoldReply(entering(state), times=1))
        for state in {*USUAL_WAY, "drain-required", FAILED}
    ]

    cluster.change_policy(driver={"version": "2"})
    while traps:
        sprung = cluster.until(
            lambda: [each for each in traps if each.hits and each.hits[0].status], "a new state"
        )
        cluster.kill(operator)
        for trap in sprung:
            trap.lift()
            traps.remove(trap)
        operator = cluster.start_operator(via=proxy)
    for first in range(4, len(names), 10):  # In pieces, so that each wait is short.
        wait_until_upgraded(cluster, names[first : first + 10])
    # Only an operator that has been refused knows why, so the drain may not run out before that.
    cluster.wait_for_state(guarded, "drain-required")
    cluster.kill(operator)
    operator = cluster.start_operator(via=proxy)
    cluster.until(lambda: "cannot evict Pod guarded" in operator.log(), "a refusal")
    cluster.change_policy(driver={"upgradePolicy": {"drain": patience}})

    assert "disruption budget" in failure_of(cluster.wait_for_state(guarded, FAILED))
    assert "CrashLoopBackOff" in failure_of(cluster.wait_for_state(broken, FAILED))
    cluster.wait_for_verdict("notReady", "DriverNotReady", f"node {guarded}", "pod default/guarded")
    assert tenants_left(cluster) == {"guarded", "no-gpu"}
    for count, series in {47: "done", 2: "failed", 1: "pending"}.items():
        cluster.wait_for_metric(operator, count, f"gpu_operator_nodes_upgrades_{series}")

    cluster.kubelets.start(cluster.drivers()[broken])
    cluster.api.delete("/apis/policy/v1/namespaces/default/poddisruptionbudgets/budget")
    cluster.change_policy(driver={"upgradePolicy": {"drain": {"timeoutSeconds": None}}})
    cluster.label_node(guarded, {STATE_LABEL: "upgrade-required"})
    cluster.label_node(skipped, {SKIP: None})
    wait_until_upgraded(cluster, names)
    cluster.wait_for_verdict("ready", "Reconciled")

    history = History(cluster)
    assert history.most_under_way == rules["maxParallelUpgrades"]
    assert history.most_cordoned <= 8
    assert history.unsafe_restarts == set()
    assert all(history.states[name] == USUAL_WAY for name in names[4:40])
    assert [name_of(each) for each in cluster.api.items(NODES) if is_cordoned(each)] == [closed]
    assert "allot.dev/upgrade" not in str(
        [each["metadata"]["annotations"] for each in cluster.api.items(NODES)]
    )
    deleted = {each.path for each in proxy.seen(match("DELETE"))}
    assert len(deleted) == len(names)
    assert all("/pods/nvidia-driver-" in path for path in deleted)


def test_idle_nodes_go_first_and_a_gangs_nodes_together(cluster):
    names = ["a", "b", "c", "d", "e", "f", "g"]
    cluster.bring_up(
        list(map(gpu_node, names)), upgrading("1", maxParallelUpgrades=3, maxUnavailable=3)
    )
    members = [tenant(f"member-{on}", on, annotations={GROUP_ANNOTATION: "gang"}) for on in "ace"]
    start_tenants(cluster, *members, tenant("lone", "b"))
    cluster.label_node("a", {SKIP: "false"})

    cluster.change_policy(driver={"version": "2"})
    wait_until_upgraded(cluster, names)

    history = History(cluster)
    assert [set(history.beginnings[:3]), history.beginnings[3]] == [set("dfg"), "b"]
    assert all(history.cordoned_at_exit[name_of(each)] >= set("ace") for each in members)
    assert history.most_under_way == 3
    assert history.unsafe_restarts == set()


def test_a_busy_node_does_not_go_first_for_being_labelled_first(cluster):
    proxy = cluster.start_proxy()
    cluster.bring_up([gpu_node("busy"), gpu_node("idle")], upgrading("1"), via=proxy)
    start_tenants(cluster, tenant("work", "busy"))
    slow = proxy.inject(Hold(match("PATCH", f"{NODES}/idle"), times=1))

    cluster.change_policy(driver={"version": "2"})
    cluster.wait_for_state("busy", "upgrade-required")
    cluster.create(gpu_node("canary"))
    cluster.wait_for_state("canary", "upgrade-done")
    slow.lift()

    wait_until_upgraded(cluster, ["busy", "idle"])
    assert History(cluster).beginnings == ["idle", "busy"]


def test_nodes_that_are_out_for_any_cause_count_as_unavailable(cluster):
    rules = {"maxParallelUpgrades": 0, "maxUnavailable": 2}
    operator = cluster.bring_up(list(map(gpu_node, "abcd")), upgrading("1", **rules))
    cluster.set_node_status("a", conditions=[{"type": "Ready", "status": "Unknown"}])
    cluster.cordon("b")

    cluster.change_policy(driver={"version": "2"})
    wait_until_upgraded(cluster, "b")
    cluster.wait_for_metric(operator, 3, "gpu_operator_nodes_upgrades_pending")
    assert operator.metric("gpu_operator_nodes_upgrades_available") == 0
    assert History(cluster).beginnings == ["b"]

    cluster.set_node_status("a", conditions=[{"type": "Ready", "status": "True"}])
    wait_until_upgraded(cluster, "abcd")
    assert History(cluster).most_cordoned == 2


def test_it_waits_for_jobs_and_asks_before_it_loses_anything(cluster):
    waiting = {"podSelector": "kind in (batch, long), !canary"}
    rules = {"maxParallelUpgrades": 0, "maxUnavailable": "100%", "waitForCompletion": waiting}
    cluster.bring_up(list(map(gpu_node, "abc")), upgrading("1", **rules))
    start_tenants(
        cluster,
        tenant("job", "a", labels={"kind": "batch"}),
        tenant("bare", "b", owned=False),
        tenant(
            "scratch",
            "c",
            volumes=[{"name": "s", "emptyDir": {}}],
            labels={"kind": "long", "canary": ""},
        ),
        tenant("beside", "c"),
    )

    cluster.change_policy(driver={"version": "2"})
    assert "default/bare has no controller" in failure_of(cluster.wait_for_state("b", FAILED))
    assert "podDeletion.deleteEmptyDir is off" in failure_of(cluster.wait_for_state("c", FAILED))
    assert cluster.states()["a"] == "wait-for-jobs-required"
    assert tenants_left(cluster) == {"job", "bare", "scratch", "beside"}
    cluster.set_pod_status("job", phase="Succeeded")
    wait_until_upgraded(cluster, "a")

    drain = {"enable": True, "force": True, "deleteEmptyDir": True}
    spared = {"nvidia.com/gpu-driver-upgrade-drain.skip": "true"}
    start_tenants(cluster, tenant("cpu", "b", gpus=0), tenant("spared", "b", gpus=0, labels=spared))
    cluster.change_policy(driver={"upgradePolicy": {"drain": drain}})
    for name in "bc":
        cluster.label_node(name, {STATE_LABEL: "upgrade-required"})
    wait_until_upgraded(cluster, "bc")
    assert tenants_left(cluster) == {"job", "spared"}


def test_only_a_change_of_what_is_installed_or_a_request_evicts(cluster):
    cluster.bring_up([gpu_node("n")], upgrading("2"))
    start_tenants(cluster, tenant("work", "n"))

    def restart_by(change):
        before = name_of(cluster.drivers()["n"])
        change()
        cluster.until(
            lambda: before not in map(name_of, cluster.api.items(ALL_PODS)), "the driver to go"
        )
        wait_until_upgraded(cluster, "n")

    restart_by(lambda: cluster.change_policy(daemonsets={"annotations": {"owner": "ops"}}))
    assert tenants_left(cluster) == {"work"}
    restart_by(
        lambda: cluster.annotate_node("n", {"nvidia.com/gpu-driver-upgrade-requested": "true"})
    )
    assert tenants_left(cluster) == set()
    assert History(cluster).beginnings == ["n", "n"]


def test_a_failed_node_tries_the_next_version_and_is_opened_if_upgrades_are_switched_off(cluster):
    cluster.bring_up(list(map(gpu_node, "ab")), upgrading("1"))
    cluster.kubelets.crashing.add("a")
    cluster.change_policy(driver={"version": "bad"})
    cluster.wait_for_state("a", FAILED)
    assert "CrashLoopBackOff" in cluster.wait_for_event("a", "DriverUpgradeFailed")["message"]
    cluster.wait_for_state("b", "upgrade-required")

    cluster.kubelets.crashing = {"b"}
    cluster.change_policy(driver={"version": "2"})
    wait_until_upgraded(cluster, "a")
    assert is_cordoned(cluster.wait_for_state("b", FAILED))

    cluster.change_policy(driver={"upgradePolicy": {"autoUpgrade": False}})
    assert not is_cordoned(cluster.wait_for_state("b", None))


def test_a_failed_node_tries_again_when_another_nvidia_driver_takes_it(cluster):
    spec = upgrading("unused")
    spec["driver"]["useNvidiaDriverCRD"] = True
    cluster.create(nvidia.nvidia_driver("usual", default=True, version="1"))
    cluster.bring_up([gpu_node("a", {"zone": "z"}), gpu_node("stays", {SKIP: "true"})], spec)
    cluster.kubelets.crashing.add("a")
    cluster.api.patch(f"{nvidia.DRIVERS}/usual", {"spec": {"version": "bad"}})
    cluster.wait_for_state("a", FAILED)

    cluster.create(nvidia.nvidia_driver("zonal", version="2", nodeSelector={"zone": "z"}))

    cluster.until_equal(cluster.driver_tags, {"a": "2-ubuntu24.04", "stays": "1-ubuntu24.04"})


@pytest.mark.parametrize(
    ("state", "reason"),
    [("validation-required", "validator's pod"), ("pod-restart-required", "no driver pod")],
)
def test_a_node_that_stands_still_fails_with_a_reason(cluster, state, reason):
    cluster.bring_up([gpu_node("n")], upgrading("1"))
    cluster.kubelets.binds = False
    for each in cluster.api.items(ALL_PODS):
        if nvidia.is_driver(each) == (state == "pod-restart-required"):
            cluster.api.delete(pod_path(name_of(each), OWN_NAMESPACE))

    long_ago = {"allot.dev/upgrade-since": f"{state} 2020-01-01T00:00:00Z"}
    cluster.patch_node(
        "n",
        metadata={"labels": {STATE_LABEL: state}, "annotations": long_ago},
        spec={"unschedulable": True},
    )

    assert reason in failure_of(cluster.wait_for_state("n", FAILED))


def test_a_bad_rule_stops_upgrades_and_is_named(cluster):
    cluster.bring_up([gpu_node("n")], upgrading("1"))

    cluster.change_policy(
        driver={"version": "2", "upgradePolicy": {"drain": {"podSelector": "a in b"}}}
    )
    cluster.wait_for_verdict(
        "notReady", "ReconcileFailed", 'upgradePolicy.drain.podSelector: "a in b"'
    )
    cluster.change_policy(driver={"upgradePolicy": {"drain": None, "maxUnavailable": "half"}})
    cluster.wait_for_verdict("notReady", "ReconcileFailed", 'upgradePolicy.maxUnavailable: "half"')
    assert History(cluster).beginnings == []

    cluster.change_policy(driver={"upgradePolicy": {"maxUnavailable": None}})
    wait_until_upgraded(cluster, "n")


def test_a_dead_operators_late_write_cannot_exceed_the_limit(cluster):
    """Its successor would rather have another node, as the first has become busy."""
    proxy = cluster.start_proxy()
    operator = cluster.bring_up(list(map(gpu_node, "ab")), upgrading("1"), via=proxy)
    late = proxy.inject(Hold(entering("cordon-required"), times=1))
    cluster.kubelets.crashing = set("ab")
    cluster.change_policy(driver={"version": "2"})
    request = cluster.wait_for_hits(late)
    cluster.kill(operator)
    start_tenants(cluster, tenant("work", request.path.rpartition("/")[2]))

    cluster.start_operator()
    cluster.until(lambda: FAILED in cluster.states().values(), "a node to keep the place")
    late.lift()
    cluster.until(lambda: request.status, "the late write to arrive")

    assert History(cluster).most_under_way == 1


def test_a_pod_that_a_slow_watch_hides_does_not_lose_its_driver(cluster):
    proxy = cluster.start_proxy()
    cluster.bring_up([gpu_node("n")], upgrading("1"), via=proxy)
    slow = proxy.inject(Stall(match("GET", ALL_PODS, watch=True)))
    start_tenants(cluster, tenant("hidden", "n"))

    cluster.change_policy(driver={"version": "2"})
    cluster.until(lambda: "allot.dev/retiring" in str(cluster.drivers()), "the driver to be marked")
    slow.lift()

    wait_until_upgraded(cluster, "n")
    assert History(cluster).unsafe_restarts == set()
