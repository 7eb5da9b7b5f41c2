"""Finding GPU nodes, and labelling them."""

import platform
import threading
from concurrent.futures import ThreadPoolExecutor

from testbed import nvidia
from testbed.allot import DETECTOR
from testbed.api import ALL_PODS, NODES
from testbed.faults import match
from testbed.manifests import node
from testbed.nvidia import DEPLOY, FEATURE, GPU_LABEL, cluster_policy, deployed, gpu_node
from testbed.rights import OWN_NAMESPACE, token_of
from tests.cluster.scenario import node_of

from .scenario import BARE, DAEMON_SETS, RBAC, name_of

FOR_CONTAINERS = {
    "driver",
    "container-toolkit",
    "operator-validator",
    "device-plugin",
    "gpu-feature-discovery",
    "dcgm",
    "dcgm-exporter",
    "node-status-exporter",
    "client",
}
WORKLOAD = "nvidia.com/gpu.workload.config"


def wait_for_operands(cluster, name, operands):
    cluster.until_equal(lambda: set(deployed(cluster.node(name))), operands)
    return cluster.node(name)


def test_nodes_join_and_change_while_the_operator_is_killed_again_and_again(cluster):
    """Fifty nodes of eight cards."""
    names = [f"gpu-{index:02}" for index in range(50)]
    cluster.create(gpu_node(names[0]), cluster_policy(**BARE | {"toolkit": {}}))
    stopping = threading.Event()

    def relabel():
        for turn in range(2000):
            cluster.label_node(names[0], {"turn": str(turn)})
            if stopping.wait(0.05):
                return

    with ThreadPoolExecutor() as pool:
        changing = pool.submit(relabel)
        try:
            for first in range(1, len(names), 10):
                batch = [gpu_node(name) for name in names[first : first + 10]]
                joining = pool.submit(cluster.api.create_all, batch)
                operator = cluster.start_operator()
                joining.result()
                cluster.kill(operator)
            operator = cluster.start_operator()
            cluster.wait_until_ready(len(names))
        finally:
            stopping.set()
        changing.result()

    assert all(set(deployed(each)) == FOR_CONTAINERS for each in cluster.api.items(NODES))
    running = {(node_of(each), nvidia.operand_of(each)) for each in cluster.api.items(ALL_PODS)}
    operands = ("driver", "container-toolkit", "operator-validator")
    assert running == {(name, operand) for name in names for operand in operands}
    assert not [event for event in cluster.pod_recorder.history() if event.type == "DELETED"]
    assert operator.metric("gpu_operator_gpu_nodes_total") == len(names)
    cluster.wait_for_metric(operator, 1, "gpu_operator_reconciliation_status")


def test_labels_follow_the_hardware_and_honour_overrides(cluster):
    proxy = cluster.start_proxy()
    cluster.create(
        node("cpu"),
        gpu_node("plain"),
        gpu_node("own-driver", {f"{DEPLOY}driver": "pre-installed", f"{DEPLOY}dcgm": ""}),
        gpu_node("splittable", {"nvidia.com/gpu.product": "NVIDIA-H100-80GB"}),
        gpu_node(
            "guest", {"nvidia.com/mig.capable": "true", "nvidia.com/vgpu.host-driver-version": "1"}
        ),
        gpu_node("excluded", {f"{DEPLOY}operands": "false"}),
        cluster_policy(driver={"upgradePolicy": {"autoUpgrade": True}}),
    )
    cluster.start_operator(via=proxy)
    cluster.wait_until_ready(4)
    cluster.wait_for_verdict("ready", "Reconciled", "what hardware they have, such as cpu")

    all_true = dict.fromkeys(FOR_CONTAINERS, "true")
    assert {name_of(each): deployed(each) for each in cluster.api.items(NODES)} == {
        "cpu": {},
        "plain": all_true,
        "own-driver": all_true | {"driver": "pre-installed"},
        "splittable": all_true | {"mig-manager": "true"},
        "guest": all_true,
        "excluded": {"operands": "false"},
    }
    assert (
        cluster.node("splittable")["metadata"]["labels"]["nvidia.com/mig.config"] == "all-disabled"
    )
    assert set(cluster.drivers()) == {"plain", "splittable", "guest"}
    written = sorted(each.path for each in proxy.seen(match("PATCH", f"{NODES}/.*")))
    assert written == sorted(f"{NODES}/{name}" for name in cluster.states() if name != "cpu")

    cluster.label_node("plain", {GPU_LABEL: None})
    gone = wait_for_operands(cluster, "plain", set())
    assert gone["metadata"]["labels"][nvidia.PRESENT_LABEL] == "false"
    assert nvidia.upgrade_state(gone) is None
    cluster.label_node("guest", {f"{DEPLOY}operands": "false"})
    wait_for_operands(cluster, "guest", {"operands"})
    cluster.until_equal(lambda: set(cluster.drivers()), {"splittable"})

    cluster.label_node("plain", {f"{FEATURE}pci-0302_10de.present": "true"})
    back = wait_for_operands(cluster, "plain", FOR_CONTAINERS)
    assert back["metadata"]["labels"][nvidia.PRESENT_LABEL] == "true"


def test_operands_follow_the_workload_label_once_sandboxes_are_on(cluster):
    nodes = [gpu_node("whole", {WORKLOAD: "vm-passthrough"}), gpu_node("odd", {WORKLOAD: "what"})]
    cluster.bring_up(nodes, BARE)
    assert set(deployed(cluster.node("whole"))) == FOR_CONTAINERS

    cluster.change_policy(
        sandboxWorkloads={"enabled": True, "defaultWorkload": "vm-vgpu"},
        vgpuManager={"enabled": True, "repository": "example.com/own", "version": "1.0"},
    )

    def running():
        pods = cluster.api.items(ALL_PODS)
        return {(node_of(each), nvidia.operand_of(each)) for each in pods}

    both = ("sandbox-validator", "sandbox-device-plugin")
    cluster.until_equal(
        running,
        {("whole", operand) for operand in ("vfio-manager", *both)}
        | {("odd", operand) for operand in ("vgpu-manager", "vgpu-device-manager", *both)},
    )
    cluster.wait_for_verdict("ready", "Reconciled")


def write_device(sysfs, address, vendor, kind):
    folder = sysfs / "bus" / "pci" / "devices" / address
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vendor").write_text(f"{vendor}\n")
    (folder / "class").write_text(f"{kind}\n")


def test_the_detector_stands_in_for_feature_discovery_until_that_arrives(cluster, tmp_path):
    sysfs, release = tmp_path / "sys", tmp_path / "os-release"
    write_device(sysfs, "0000:00:01.0", "0x8086", "0x030000")
    write_device(sysfs, "0000:00:02.0", "0x10de", "0x068000")
    write_device(sysfs, "0000:00:03.0", "0x10de", "0x030200")
    release.write_bytes(b'\xef\xbb\xbfID="rocky"\r\nID_LIKE="rhel"\r\nVERSION_ID=\'9.5\'\r\n')
    cluster.create(node("n", labels={"kubernetes.io/os": "linux"}), cluster_policy(**BARE))
    cluster.start_operator()
    cluster.wait_for_verdict("ready", "NFDLabelsMissing")
    assert cluster.daemon_sets()["allot-detector"]["status"]["numberReady"] == 1

    cluster.until(lambda: cluster.exists(f"{RBAC}/clusterrolebindings/allot-detector"), "its role")
    cluster.start(
        *("--node-name=n", f"--sysfs-root={sysfs}", f"--os-release={release}", "--interval=50ms"),
        role=DETECTOR,
        user={"token": token_of(cluster.plane, "allot-detector", OWN_NAMESPACE)},
    )
    cluster.until_equal(cluster.driver_tags, {"n": "595.91.07-rocky9"})
    kernel = cluster.node("n")["metadata"]["labels"][f"{FEATURE}kernel-version.full"]
    assert kernel == platform.release().replace("+", "")

    write_device(sysfs, "0000:00:03.0", "0x15b3", "0x020000")
    cluster.wait_for_verdict("ready", "NoGPUNodes")
    wait_for_operands(cluster, "n", set())
    assert cluster.exists(f"{DAEMON_SETS}/allot-detector")

    cluster.annotate_node("n", {nvidia.DISCOVERY_MARK: "cpu-model.id"})
    cluster.until(lambda: not cluster.exists(f"{DAEMON_SETS}/allot-detector"), "the detector to go")
