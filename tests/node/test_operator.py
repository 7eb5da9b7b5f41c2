"""The operator brings a bare node up, on a real kubelet. NVIDIA's programs are shell scripts here,
which read and write the ready files as those do."""

import json

import pytest

from testbed import hami, nvidia
from tests.release import manual

from .installation import GPUS, installation
from .tenants import SLOTS, slices_of, tenant

READY_FILES = "/run/nvidia/validations"
PRELUDE = """
await() { until [ -e "$1" ]; do sleep 0.1; done; }
stay() { trap exit TERM; sleep 3600 & wait; }
"""
# The test ends the two long steps, by the files `built` and `installed`.
PROGRAMS = {
    "driver-manager": '[ "$1" = uninstall_driver ]',
    "nvidia-driver": f"""
        await {READY_FILES}/built
        mount -t tmpfs tmpfs /sys/module
        mkdir /sys/module/nvidia
        touch /sys/module/nvidia/refcnt
        stay""",
    "nvidia-smi": "true",
    "nvidia-toolkit": '[ "$IS_HOST_DRIVER,$RUNTIME" = false,containerd ]; stay',
    "nvidia-validator": f"""
        cd {READY_FILES}
        [ $COMPONENT != driver ] || await .driver-ctr-ready
        [ $COMPONENT != toolkit ] || await installed
        echo IS_HOST_DRIVER=false >$HOSTNAME
        mv $HOSTNAME $COMPONENT-ready""",
    "dcgm-exporter": "stay",
}
IMAGE = {"repository": "allot.test", "image": "nvidia", "version": "1"}
IMAGE_NAMES = ("allot.test/nvidia:1", "allot.test/nvidia:1-ubuntu24.04")
POLICY = {
    "hostPaths": {"rootFS": GPUS},
    "driver": IMAGE
    | {"manager": IMAGE, "startupProbe": {"initialDelaySeconds": 1, "periodSeconds": 1}},
    "toolkit": IMAGE
    | {
        "installDir": "/run/toolkit",
        "env": [
            {"name": "RUNTIME_CONFIG", "value": "/run/toolkit/config.toml"},
            {"name": "RUNTIME_DROP_IN_CONFIG", "value": "/run/toolkit/conf.d/nvidia.toml"},
        ],
    },
    "validator": IMAGE,
    "dcgmExporter": IMAGE | {"args": ["dcgm-exporter"]},
    "devicePlugin": {
        "args": [f"--nvidia-driver-root={GPUS}", f"--sysfs-root={GPUS}/sys"],
        "env": [{"name": "ALLOT_STAND_IN_GPUS", "value": GPUS}],
    },
}
VALUES = {
    "scheduler": {"replicas": 1},
    "controller": {"enabled": False},
    "operator": {"enabled": True, "replicas": 1, "clusterPolicy": {"create": True, "spec": POLICY}},
}
# Helm would wait for the policy to be ready, which is what the test holds up.
WITH_OPERATOR = f"""{manual.AS_ONESELF}
helm() {{ command helm "${{@/--wait/--wait=hookOnly}}" --values <(echo '{json.dumps(VALUES)}'); }}
kubectl() {{ echo "the node needs no label"; }}"""


@pytest.fixture
def cluster(tmp_path):
    with installation(tmp_path) as empty:
        yield empty


def running(cluster):
    """The container that runs in each operand's pod, be it an init container."""
    return {
        operand: status["name"]
        for pod in cluster.own_pods().values()
        if (operand := nvidia.operand_of(pod))
        for kind in ("initContainerStatuses", "containerStatuses")
        for status in pod["status"].get(kind, [])
        if "running" in status["state"]
    }


def test_the_operands_of_a_bare_node_come_up_in_order_and_a_pod_gets_a_card(cluster):
    card = cluster.gpus.add()
    (cluster.gpus.folder / "etc").mkdir()
    (cluster.gpus.folder / "etc" / "os-release").write_text('ID=ubuntu\nVERSION_ID="24.04"\n')
    cluster.node.add_images(IMAGE_NAMES, {name: PRELUDE + text for name, text in PROGRAMS.items()})
    ready_files = cluster.node.path(READY_FILES)

    cluster.follow(manual.blocks_under("On a cluster")[1], WITH_OPERATOR)
    cluster.create(tenant("work", 6000, schedulerName="allot"))
    stage = {
        "allot-detector": "detector",
        "driver": "nvidia-driver-ctr",
        "container-toolkit": "driver-validation",
        "operator-validator": "driver-validation",
        "device-plugin": "toolkit-validation",
        "dcgm-exporter": "toolkit-validation",
    }
    cluster.until_equal(lambda: running(cluster), stage)

    (ready_files / "built").touch()
    stage["container-toolkit"] = "nvidia-container-toolkit-ctr"
    stage["operator-validator"] = "toolkit-validation"
    cluster.until_equal(lambda: running(cluster), stage)
    assert "nodeName" not in cluster.pod("work")["spec"]

    (ready_files / "installed").touch()
    stage["operator-validator"] = "nvidia-operator-validator"
    stage |= {"device-plugin": "agent", "dcgm-exporter": "nvidia-dcgm-exporter"}
    cluster.until_equal(lambda: running(cluster), stage)
    cluster.wait_for_allocatable(SLOTS)
    assert slices_of(cluster, "work") == [hami.Grant(card.uuid, 6000, 0)]

    policy = f"{nvidia.POLICIES}/{nvidia.POLICY_NAME}"
    # The exporter's probe would begin only after 45 s.
    cluster.api.patch(policy, {"spec": {"dcgmExporter": {"enabled": False}}})
    del stage["dcgm-exporter"]
    cluster.until_equal(lambda: running(cluster), stage)
    cluster.until_equal(lambda: cluster.api.get(policy)["status"]["state"], "ready")
    statuses = [each["status"]["containerStatuses"][0] for each in cluster.own_pods().values()]
    assert {each["restartCount"] for each in statuses} == {0}
    assert [log for log in cluster.own_logs().values() if "HTTP 403" in log] == []
