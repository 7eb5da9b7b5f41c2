"""The chart and the image on a real kubelet, by the commands of docs/install.md."""

import contextlib
import json

import pytest

from testbed import hami, programs, volcano
from testbed.api import ApiError
from testbed.gpus import Gpus
from testbed.hami_plugin import PHASE
from testbed.in_cluster import hosting_node
from testbed.jobs import job, task
from testbed.manifests import gpu
from testbed.rights import OWN_NAMESPACE
from tests.release import manual

from .scenario import NodeScenario
from .tenants import GRANTEE, SLOTS, reporter, slices_of, tenant

OWN_PODS = f"/api/v1/namespaces/{OWN_NAMESPACE}/pods"
TRAINERS = ("train-main-0", "train-main-1")
# As the node sees it. It is under the kubelet's folder, as only that mount is shared.
GPUS = "/var/lib/kubelet/gpus"
# The agent's pod is told where the stand-in driver is. Nothing else differs from the manual.
STAND_IN = {
    "hostPaths": {"driverRoot": GPUS},
    "flags": {"sysfs-root": "/driver-root/sys"},
    "env": [{"name": "ALLOT_STAND_IN_GPUS", "value": "/driver-root"}],
}
WITH_STAND_IN = f"""{manual.AS_ONESELF}
helm() {{ command helm "$@" --set-json 'agent={json.dumps(STAND_IN)}'; }}"""


class Installation(NodeScenario):
    def __init__(self, node, folder, cleanup):
        super().__init__(node, folder, cleanup)
        self.gpus = Gpus(node.kubelet_folder / "gpus", loaded=False)
        self.gpus.driver_root = self.gpus.folder
        self.gpus.install()
        self.gpus.load()
        cleanup.callback(lambda: print(node.process.log_tail(), *self.own_logs().values(), sep="\n"))

    def follow(self, block, prelude=manual.AS_ONESELF):
        return manual.run(
            block,
            self.folder,
            prelude=prelude,
            PATH=manual.path_with(programs.helm(), programs.kubernetes()["kubectl"]),
            KUBECONFIG=self.plane.kubeconfig,
            NODE=self.node.name,
            CONTAINERD_ADDRESS=self.node.runtime_socket,
            CONTAINERD_SNAPSHOTTER="native",
        )

    def own_pods(self):
        return {each["metadata"]["name"]: each for each in self.api.items(OWN_PODS)}

    def own_logs(self):
        logs = {}
        for name, pod in self.own_pods().items():
            try:
                logs[name] = self.node.log(name, namespace=OWN_NAMESPACE)
            except ApiError:
                logs[name] = str(pod["status"])
        return logs

    def check_own_pods(self):
        """All are ready, each under its own account, and none has failed or lacked a right."""

        def ready_accounts():
            return sorted(
                (pod["spec"]["serviceAccountName"], status["ready"], status["restartCount"])
                for pod in self.own_pods().values()
                for status in pod["status"].get("containerStatuses", [])
            )

        roles = ("agent", "controller", "controller", "scheduler", "scheduler")
        self.until_equal(ready_accounts, [(f"allot-{role}", True, 0) for role in roles])
        assert [log for log in self.own_logs().values() if "HTTP 403" in log] == []

    def lives_of(self, *names):
        """What changes if a pod is replaced, restarted or given other cards."""
        pods = map(self.pod, names)
        return [(each["metadata"], each["status"]["containerStatuses"]) for each in pods]

    def wait_for_webhooks(self):
        def admitted(manifest, path):
            return self.api.post(f"{path}?dryRun=All", manifest)["spec"].get("schedulerName")

        pod, pods = tenant("probe", 1000, schedulerName=None), "/api/v1/namespaces/default/pods"
        self.until(lambda: admitted(pod, pods) == "allot", "the scheduler's webhook")
        jobs = f"/apis/{volcano.BATCH}/namespaces/default/jobs"
        self.until(lambda: admitted(job("probe"), jobs) == "allot", "the controller's webhook")


@pytest.fixture
def cluster(tmp_path):
    programs.helm()  # Any install must come while there is still a network.
    manual.run(manual.blocks_under("On a cluster")[0], tmp_path)
    with hosting_node() as node, contextlib.ExitStack() as cleanup:
        installation = Installation(node, tmp_path, cleanup)
        yield installation
        installation.check_promises()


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
