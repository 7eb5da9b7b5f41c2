"""The chart and the image on a real kubelet, by the commands of docs/install.md."""

import json
import shlex

import pytest
import yaml

from testbed import hami, volcano
from testbed.api import ApiError
from testbed.hami_plugin import PHASE
from testbed.jobs import job, task
from testbed.manifests import gpu
from tests.release import manual

from .installation import GPUS, USUAL_ROLES, installation
from .tenants import GRANTEE, SLOTS, reporter, slices_of, tenant

TRAINERS = ("train-main-0", "train-main-1")
# The agent's pod is told where the stand-in driver is. Nothing else differs from the manual.
STAND_IN = {
    "hostPaths": {"driverRoot": GPUS},
    "flags": {"sysfs-root": "/driver-root/sys"},
    "env": [{"name": "ALLOT_STAND_IN_GPUS", "value": "/driver-root"}],
}
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def with_values(**values):
    """A prelude for the manual's commands, after which Helm also sets these."""
    options = shlex.join(f"--set-json={key}={json.dumps(each)}" for key, each in values.items())
    return f'{manual.AS_ONESELF}\nhelm() {{ command helm "$@" {options}; }}'


@pytest.fixture
def cluster(tmp_path):
    with installation(tmp_path) as empty:
        yield empty


def training(signal):
    """Each pod has a slice, and runs until the file `signal` is in the node's GPUS folder."""
    container = reporter(gpu(6000), then=f"until [ -e /node/{signal} ]; do sleep 0.2; done")
    container["volumeMounts"] = [{"name": "node", "mountPath": "/node"}]
    spec = {"containers": [container], "volumes": [{"name": "node", "hostPath": {"path": GPUS}}]}
    return job("train", task("main", len(TRAINERS), pod_spec=spec))


def test_a_job_of_slices_outlives_an_upgrade_and_a_pod_outlives_the_release(cluster):
    """One story, as a node takes seconds to start."""
    card = cluster.gpus.add()
    cluster.follow(manual.blocks_under("On a cluster")[1], with_values(agent=STAND_IN))
    cluster.wait_for_allocatable(SLOTS)
    cluster.check_own_pods()
    cluster.wait_for_webhooks()

    cluster.create(training("done"))
    cluster.wait_for_job("train", "Running", running=len(TRAINERS))
    for name in TRAINERS:
        assert slices_of(cluster, name) == [hami.Grant(card.uuid, 6000, 0)]
        assert cluster.pod(name)["metadata"]["annotations"][PHASE] == "success"
    with pytest.raises(ApiError, match="only allot may write"):
        cluster.annotate_pod(TRAINERS[0], {GRANTEE: "forged"})

    before, old_pods = cluster.lives_of(*TRAINERS), set(cluster.own_pods())
    cluster.follow(*manual.blocks_under("Upgrading"))
    cluster.until(lambda: old_pods.isdisjoint(cluster.own_pods()), "the old version to be gone")
    cluster.check_own_pods()
    cluster.wait_for_webhooks()
    assert cluster.lives_of(*TRAINERS) == before

    # The new scheduler has the old one's books: this fits only once the Job has ended.
    cluster.refuse(tenant("late", 6000, schedulerName=None), "no card with 6000 MiB free")
    (cluster.gpus.folder / "done").touch()
    cluster.wait_for_job("train", "Completed", succeeded=len(TRAINERS), retryCount=0)
    assert slices_of(cluster, "late") == [hami.Grant(card.uuid, 6000, 0)]

    cluster.wait_for_pod_phase("late", "Running")
    before = cluster.lives_of("late")
    cluster.follow(*manual.blocks_under("Uninstalling"))
    cluster.until_equal(cluster.own_pods, {})
    assert cluster.lives_of("late") == before
    assert cluster.job_phase("train") == "Completed"
    assert cluster.find(volcano.queue_path("default"))


def install_a_peers_crd(cluster):
    """It differs from the chart's, and Helm 3 has made it. Returns its path."""
    crd = yaml.safe_load((manual.CHART / "crds" / "command.yaml").read_text())
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "The peer's."
    cluster.api.post(f"{CRDS}?fieldManager=helm", crd)
    return f"{CRDS}/{crd['metadata']['name']}"


def test_the_presets_take_over_and_the_operator_takes_the_agents_place(cluster):
    card, peers_crd = cluster.gpus.add(), install_a_peers_crd(cluster)
    peers_spec = cluster.api.get(peers_crd)["spec"]
    loading, _, labelling = manual.blocks_under("On a cluster")[1].splitlines()
    script = "\n".join([loading, labelling, *manual.blocks_under("Taking over")])

    cluster.follow(script, with_values(agent=STAND_IN, logLevel="debug"))

    cluster.wait_for_allocatable(SLOTS)
    cluster.check_own_pods()
    cluster.wait_for_webhooks("volcano")
    assert cluster.api.get(peers_crd)["spec"] == peers_spec
    cluster.create(tenant("waited", 6000, schedulerName="hami-scheduler"))
    cluster.wait_for_pod_phase("waited", "Running")
    assert slices_of(cluster, "waited") == [hami.Grant(card.uuid, 6000, 0)]

    # The detector is shown a host with no GPU, so that no image of NVIDIA's is called for.
    host = cluster.gpus.folder / "bare"
    (host / "sys/bus/pci/devices").mkdir(parents=True)
    (host / "etc").mkdir()
    (host / "etc/os-release").write_text("ID=debian\nVERSION_ID=12\n")
    policy = {"operator.clusterPolicy.spec": {"hostPaths": {"rootFS": f"{GPUS}/bare"}}}
    before = cluster.lives_of("waited")

    cluster.follow(*manual.blocks_under("With the operator"), with_values(**policy))

    cluster.check_own_pods([*USUAL_ROLES[1:], "operator", "operator", "detector"])
    assert "allot.dev/detected" in cluster.own_node()["metadata"]["labels"]
    cluster.follow(*manual.blocks_under("Uninstalling"))
    cluster.check_own_pods(["detector"])
    assert cluster.find("/apis/nvidia.com/v1/clusterpolicies/cluster-policy")
    assert cluster.lives_of("waited") == before
