"""Keeping the operands as the policy says."""

import yaml

from testbed import nvidia, volcano
from testbed.api import ALL_PODS, NODES
from testbed.commands import allot
from testbed.faults import Stall, match
from testbed.nvidia import FEATURE, cluster_policy, gpu_node, nvidia_driver
from testbed.rights import OWN_NAMESPACE
from tests.cli.policies import EVERYTHING

from .scenario import (
    BARE,
    CONFIG_MAPS,
    DAEMON_SETS,
    OFF,
    POLICY,
    RBAC,
    RUNTIME_CLASSES,
    WRITES,
    conditions_of,
    name_of,
    upgrading,
)

TOOLKIT = f"{DAEMON_SETS}/nvidia-container-toolkit-daemonset"
WITH_TOOLKIT = BARE | {"toolkit": {}}


def config_map(name, **data):
    metadata = {"name": name, "namespace": OWN_NAMESPACE}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def pod_uids(cluster):
    return {each["metadata"]["uid"] for each in cluster.api.items(ALL_PODS)}


def dry_run(cluster):
    flags = ("--kubeconfig", cluster.plane.kubeconfig, "--namespace", OWN_NAMESPACE)
    return allot("operator", "--dry-run", *flags)[0]


def test_every_operand_is_accepted_and_a_restart_writes_nothing(cluster):
    """The dry run before and after must agree with what happens."""
    cluster.namespace(OWN_NAMESPACE)
    cluster.ensure(config_map("settings", a="1", b="2"))
    nodes = [gpu_node("n"), gpu_node("v", {"nvidia.com/gpu.workload.config": "vm-vgpu"})]
    cluster.create(*nodes, cluster_policy(**EVERYTHING))
    planned = list(yaml.safe_load_all(dry_run(cluster)))
    assert not cluster.operand_versions()

    first = cluster.start_operator()
    policy = cluster.wait_until_ready(1)
    assert "FieldsIgnored" not in conditions_of(policy)
    versions, pods = cluster.operand_versions(), pod_uids(cluster)
    assert sorted(path.rpartition("/")[2] for path in versions) == sorted(map(name_of, planned))
    assert len(cluster.daemon_sets()) == 16
    assert {line for line in dry_run(cluster).splitlines() if line.startswith("#")} == {
        "# unchanged"
    }
    labels = cluster.api.get(f"/api/v1/namespaces/{OWN_NAMESPACE}")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "privileged"

    cluster.kill(first)
    proxy = cluster.start_proxy()
    cluster.start_operator(via=proxy)
    cluster.create(gpu_node("canary", {f"{nvidia.DEPLOY}operands": "false"}))
    cluster.until(
        lambda: nvidia.PRESENT_LABEL in cluster.node("canary")["metadata"]["labels"], "a label"
    )
    assert [each.path for each in proxy.seen(WRITES)] == [f"{NODES}/canary"]
    assert (cluster.operand_versions(), pod_uids(cluster)) == (versions, pods)


def test_drift_is_repaired_and_what_is_switched_off_goes(cluster):
    cluster.bring_up([gpu_node("n")], WITH_TOOLKIT)
    role = f"{RBAC}/clusterroles/nvidia-driver"
    spec, rules = cluster.api.get(TOOLKIT)["spec"], cluster.api.get(role)["rules"]
    main = spec["template"]["spec"]["containers"][0]

    def tamper(pod_spec):
        cluster.api.patch(TOOLKIT, {"spec": {"template": {"spec": pod_spec}}}, "strategic-merge")
        cluster.until_equal(lambda: cluster.api.get(TOOLKIT)["spec"], spec)

    tamper({"containers": [{"name": main["name"], "image": "other"}]})
    tamper({"containers": [{"name": main["name"], "env": [{"name": "EXTRA", "value": "1"}]}]})
    tamper({"containers": [{"name": "intruder", "image": "other"}], "hostIPC": True})
    tamper({"hostPID": None})
    everything = {"apiGroups": ["*"], "resources": ["pods"], "verbs": ["get"]}
    cluster.api.patch(role, {"rules": [*rules, everything]})
    cluster.until_equal(lambda: cluster.api.get(role)["rules"], rules)
    cluster.api.delete(f"{RUNTIME_CLASSES}/nvidia")
    cluster.until(lambda: cluster.exists(f"{RUNTIME_CLASSES}/nvidia"), "the class to come back")

    cluster.plane.kubectl(
        "-n", OWN_NAMESPACE, "rollout", "restart", f"ds/{TOOLKIT.rpartition('/')[2]}"
    )
    cluster.change_policy(toolkit={"env": [{"name": "A", "value": "1"}]})
    cluster.wait_until_ready(1)
    assert "kubectl.kubernetes.io/restartedAt" in str(cluster.api.get(TOOLKIT)["spec"])
    cluster.change_policy(toolkit={"env": []})
    cluster.until_equal(
        lambda: cluster.api.get(TOOLKIT)["spec"]["template"]["spec"], spec["template"]["spec"]
    )

    cluster.change_policy(toolkit=OFF, driver=OFF)
    cluster.until_equal(
        lambda: [
            path for path in cluster.operand_versions() if "toolkit" in path or "driver" in path
        ],
        [],
    )
    cluster.until_equal(cluster.drivers, {})


def test_a_deleted_policy_gets_no_new_operands_on_the_word_of_a_stale_cache(cluster):
    proxy = cluster.start_proxy()
    cluster.bring_up([gpu_node("a")], BARE, via=proxy)
    proxy.inject(Stall(match("GET", nvidia.POLICIES, watch=True)))
    validator = f"{DAEMON_SETS}/nvidia-operator-validator"
    applies = proxy.seen(match("PATCH", validator))

    cluster.api.delete(POLICY)
    cluster.api.delete(DAEMON_SETS)

    cluster.wait_for_requests(proxy, match("GET", POLICY), 2)
    assert applies
    assert proxy.seen(match("PATCH", validator)) == applies


def test_each_system_and_each_kernel_gets_its_driver(cluster):
    nodes = [
        gpu_node("a"),
        gpu_node("b", kernel="6.8.0-50-generic"),
        gpu_node("c", system="rhel 9.4", kernel="5.14.0-427.el9_4.x86_64"),
    ]
    cluster.bring_up(nodes, BARE | {"driver": {"version": "580"}})
    assert cluster.driver_tags() == {
        "a": "580-ubuntu24.04",
        "b": "580-ubuntu24.04",
        "c": "580-rhel9",
    }

    cluster.change_policy(driver=OFF)
    cluster.until_equal(cluster.drivers, {})
    cluster.change_policy(driver={"enabled": True, "usePrecompiled": True})
    tags = {
        "a": "580-6.8.0-45-generic-ubuntu24.04",
        "b": "580-6.8.0-50-generic-ubuntu24.04",
        "c": "580-5.14.0-427.el9_4.x86_64-rhel9",
    }
    cluster.until_equal(cluster.driver_tags, tags)

    cluster.label_node("a", {f"{FEATURE}kernel-version.full": "6.8.0-50-generic"})
    cluster.until_equal(cluster.driver_tags, tags | {"a": tags["b"]})
    cluster.until_equal(lambda: len(cluster.daemon_sets()), 3)


def test_a_fault_holds_only_its_operand_and_the_status_says_what_is_wrong(cluster):
    operator = cluster.bring_up([gpu_node("n")], BARE)
    drivers = cluster.drivers()

    cluster.change_policy(
        driver={"certConfig": {"name": "late"}}, toolkit={"enabled": True, "turbo": 1}
    )
    policy = cluster.wait_for_verdict(
        "notReady", "ReconcileFailed", 'driver: there is no ConfigMap "late"'
    )
    assert conditions_of(policy)["Error"]["status"] == "True"
    assert conditions_of(policy)["FieldsIgnored"]["message"].endswith("spec.toolkit.turbo")
    assert policy["status"]["namespace"] == OWN_NAMESPACE
    cluster.wait_for_metric(operator, -2, "gpu_operator_reconciliation_status")
    cluster.until(lambda: cluster.exists(TOOLKIT), "the toolkit")
    assert cluster.drivers() == drivers

    cluster.create(config_map("late", **{"own.crt": "text"}))
    cluster.wait_for_verdict("notReady", "OperandNotReady", "nvidia-driver-daemonset-ubuntu24.04")
    cluster.api.delete(f"{CONFIG_MAPS}/late")
    cluster.change_policy(
        driver={"certConfig": None}, dcgmExporter={"enabled": True, "service": {"type": "Odd"}}
    )
    cluster.wait_for_verdict("notReady", "ReconcileFailed", "Service nvidia-dcgm-exporter", "Odd")
    cluster.until(lambda: cluster.exists(f"{DAEMON_SETS}/nvidia-dcgm-exporter"), "its DaemonSet")

    cluster.change_policy(dcgmExporter=OFF)
    cluster.create(
        gpu_node("nameless", {f"{FEATURE}system-os_release.ID": ""}), cluster_policy("later")
    )
    cluster.wait_for_verdict("notReady", "NFDLabelsMissing", "node nameless")
    cluster.wait_for_verdict("ignored", "Ignored", path=f"{nvidia.POLICIES}/later")
    cluster.api.delete(POLICY)
    cluster.wait_for_verdict("notReady", "NFDLabelsMissing", path=f"{nvidia.POLICIES}/later")


def test_nvidia_drivers_share_the_nodes_out(cluster):
    spec = upgrading("unused")
    spec["driver"]["useNvidiaDriverCRD"] = True
    cluster.create(
        nvidia_driver("usual", default=True, version="1"),
        nvidia_driver(
            "new", version="2", nodeSelector={"pool": "new"}, gds={"enabled": True, "odd": 1}
        ),
    )
    cluster.bring_up([gpu_node("a"), gpu_node("b", {"pool": "new"})], spec)
    cluster.until_equal(cluster.driver_tags, {"a": "1-ubuntu24.04", "b": "2-ubuntu24.04"})
    new = cluster.wait_for_verdict("ready", "Reconciled", path=f"{nvidia.DRIVERS}/new")
    assert conditions_of(new)["FieldsIgnored"]["message"].endswith("act on spec.gds.odd")
    assert len(cluster.drivers()["b"]["spec"]["containers"]) == 2

    cluster.create(nvidia_driver("another", version="3", nodeSelector={"pool": "new"}))
    rival = f"{nvidia.DRIVERS}/another"
    cluster.wait_for_verdict("notReady", "ConflictingNodeSelector", "node b", "new", path=rival)
    assert cluster.driver_tags()["b"] == "2-ubuntu24.04"
    cluster.api.delete(rival)

    cluster.change_policy(driver=OFF)
    cluster.wait_for_verdict("disabled", "Disabled", path=f"{nvidia.DRIVERS}/new")
    cluster.until_equal(cluster.drivers, {})


def test_service_monitors_come_when_their_kind_does(cluster):
    spec = BARE | {"dcgmExporter": {"serviceMonitor": {"enabled": True, "interval": "5s"}}}
    cluster.bring_up([gpu_node("n")], spec)
    ignored = conditions_of(cluster.api.get(POLICY))["FieldsIgnored"]["message"]
    assert "spec.dcgmExporter.serviceMonitor.enabled" in ignored

    definition = volcano.coscheduling_crd()
    definition["metadata"]["name"] = "servicemonitors.monitoring.coreos.com"
    definition["metadata"].pop("annotations", None)
    names = {"kind": "ServiceMonitor", "plural": "servicemonitors"}
    definition["spec"] |= {"group": "monitoring.coreos.com", "names": names}
    definition["spec"]["versions"][0]["name"] = "v1"
    cluster.create(definition)
    path = f"/apis/monitoring.coreos.com/v1/namespaces/{OWN_NAMESPACE}/servicemonitors"
    monitor = cluster.until(
        lambda: volcano.find(cluster.api, f"{path}/nvidia-dcgm-exporter"), "a monitor"
    )
    assert monitor["spec"]["endpoints"] == [{"port": "gpu-metrics", "interval": "5s"}]
    cluster.until(
        lambda: "FieldsIgnored" not in conditions_of(cluster.api.get(POLICY)), "the word to go"
    )
