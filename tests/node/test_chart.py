"""The chart and the image on a real kubelet, by the commands of docs/install.md."""

import json

import pytest

from testbed import hami, volcano
from testbed.api import ApiError
from testbed.hami_plugin import PHASE
from testbed.jobs import job, task
from testbed.manifests import gpu
from tests.release import manual

from .installation import GPUS, installation
from .tenants import GRANTEE, SLOTS, reporter, slices_of, tenant

TRAINERS = ("train-main-0", "train-main-1")
# The agent's pod is told where the stand-in driver is. Nothing else differs from the manual.
STAND_IN = {
    "hostPaths": {"driverRoot": GPUS},
    "flags": {"sysfs-root": "/driver-root/sys"},
    "env": [{"name": "ALLOT_STAND_IN_GPUS", "value": "/driver-root"}],
}
WITH_STAND_IN = f"""{manual.AS_ONESELF}
helm() {{ command helm "$@" --set-json 'agent={json.dumps(STAND_IN)}'; }}"""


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
    cluster.follow(manual.blocks_under("On a cluster")[1], WITH_STAND_IN)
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
