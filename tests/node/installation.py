"""A real node on which the chart and the image are installed."""

import contextlib
import re

from testbed import programs, volcano
from testbed.api import ApiError
from testbed.gpus import Gpus
from testbed.in_cluster import hosting_node
from testbed.jobs import job
from testbed.rights import OWN_NAMESPACE
from tests.release import manual

from .scenario import NodeScenario
from .tenants import tenant

OWN_PODS = f"/api/v1/namespaces/{OWN_NAMESPACE}/pods"
# As the node sees it: in a folder that the tests can reach, and that every agent's pod mounts.
GPUS = "/var/lib/kubelet/pod-resources/gpus"
USUAL_ROLES = ("agent", "controller", "controller", "scheduler", "scheduler")
TOKEN = re.compile(r"eyJ[\w-]+\.eyJ")  # How a ServiceAccount's begins.


@contextlib.contextmanager
def installation(folder):
    programs.helm()  # Any install must come while there is still a network.
    manual.image()
    with hosting_node() as node, contextlib.ExitStack() as cleanup:
        cluster = Installation(node, folder, cleanup)
        yield cluster
        cluster.check_promises()


class Installation(NodeScenario):
    def __init__(self, node, folder, cleanup):
        super().__init__(node, folder, cleanup)
        self.gpus = Gpus(node.pod_resources / "gpus", loaded=False)
        self.gpus.driver_root = self.gpus.folder
        self.gpus.install()
        self.gpus.load()
        cleanup.callback(
            lambda: print(node.process.log_tail(), *self.own_logs().values(), sep="\n")
        )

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

    def check_own_pods(self, roles=USUAL_ROLES):
        """Each is ready under its account. None has failed, lacked a right or logged a token."""

        def ready_accounts():
            return sorted(
                (pod["spec"]["serviceAccountName"], status["ready"], status["restartCount"])
                for pod in self.own_pods().values()
                for status in pod["status"].get("containerStatuses", [])
            )

        self.until_equal(ready_accounts, [(f"allot-{role}", True, 0) for role in sorted(roles)])
        logs = self.own_logs().values()
        assert [log for log in logs if "HTTP 403" in log or TOKEN.search(log)] == []

    def lives_of(self, *names):
        """What changes if a pod is replaced, restarted or given other cards."""
        pods = map(self.pod, names)
        return [(each["metadata"], each["status"]["containerStatuses"]) for each in pods]

    def wait_for_webhooks(self, name="allot"):
        def admitted(manifest, path):
            return self.api.post(f"{path}?dryRun=All", manifest)["spec"].get("schedulerName")

        pod, pods = tenant("probe", 1000, schedulerName=None), "/api/v1/namespaces/default/pods"
        self.until(lambda: admitted(pod, pods) == name, "the scheduler's webhook")
        jobs = f"/apis/{volcano.BATCH}/namespaces/default/jobs"
        self.until(lambda: admitted(job("probe"), jobs) == name, "the controller's webhook")
