"""Each role's daily work in one form, so that one test can put all roles through a fault.

A duty has a bystander, which nothing may harm, and chores. Each chore begins with a removal, which
is the kind of news that a role can miss for good. Its subject can be replaced by a namesake.
"""

from testbed import jobs, nvidia, rights
from testbed.allot import AGENT, CONTROLLER, OPERATOR, SCHEDULER
from testbed.api import ALL_PODS, NODES, pod_path
from testbed.faults import match
from testbed.gpus import T4, Gpus
from testbed.hami import INVENTORY, RECORD
from testbed.manifests import cards, gpu, node, pod, shared_node

from .scenario import leader_election, node_of
from .traffic import BINDS


class Duty:
    role: str
    collection: str  # Where the role learns of its chores.
    is_elected = True

    def __init__(self, cluster):
        self.cluster = cluster
        self.proxy = cluster.start_proxy()
        self.lists = match("GET", self.collection, watch=False)
        self.watches = match("GET", self.collection, watch=True)
        self.chores = 0
        self._bystander = None
        self.furnish()

    def launch(self, *flags, via=None, lease=None):
        """Starts one more replica, and does not wait for it."""
        election = (lease or leader_election()) if self.is_elected else ()
        config = self.cluster.kubeconfig(via=via, role=self.role)
        return self.cluster.launch(
            f"--kubeconfig={config}",
            *election,
            *self.flags(),
            *flags,
            role=self.role,
            env=self.env(),
        )

    def flags(self):
        return ()

    def env(self):
        return {}

    def settle(self):
        """Wait until a first replica has dealt with what was furnished."""
        self._bystander = self.cluster.until(self.bystander, f"the {self.role}'s bystander")
        self.wait_until_done()

    def assign(self):
        self.chores += 1
        self.make_chore()

    def wait_until_done(self):
        self.cluster.until(self.is_done, f"the {self.role} to do chore {self.chores}")

    def check(self):
        assert self._bystander, "the duty never began"
        assert self.bystander() == self._bystander


class Scheduling(Duty):
    """Each chore is a pod for the card that the one before it held."""

    role = SCHEDULER
    collection = ALL_PODS
    is_deed = staticmethod(BINDS)

    def furnish(self):
        self.cluster.create(
            shared_node("shared", cards("shared", 2)), pod("resident", gpu()), pod("turn-0", gpu())
        )

    def bystander(self):
        resident = self.cluster.pod("resident")
        metadata = resident["metadata"]
        return node_of(resident) and (
            metadata["uid"],
            metadata["annotations"][RECORD],
            metadata.get("deletionTimestamp"),
        )

    def make_chore(self):
        self.cluster.delete_pod(f"turn-{self.chores - 1}")
        self.cluster.create(pod(f"turn-{self.chores}", gpu()))

    def replace_subject(self):
        self.cluster.delete_pod(f"turn-{self.chores}")
        self.cluster.create(pod(f"turn-{self.chores}", gpu()))

    def is_done(self):
        return node_of(self.cluster.pod(f"turn-{self.chores}"))


class Controlling(Duty):
    """Each chore is a Job's pod to make again. The bystander is a Job that any event would end."""

    role = CONTROLLER
    collection = ALL_PODS
    is_deed = staticmethod(match("POST", ".*/pods"))
    POD = "busy-main-0"

    def furnish(self):
        self._deleted = set()
        touchy = [jobs.policy("TerminateJob", "*")]
        self.cluster.create(
            jobs.job("touchy", schedulerName="another", policies=touchy),
            jobs.job("busy", schedulerName="another"),
        )

    def settle(self):
        self.cluster.admit_job("touchy")
        self.cluster.run_pods("touchy-main-0")
        self.cluster.wait_for_job("touchy", "Running", running=1)
        super().settle()

    def bystander(self):
        versions = [self.cluster.job("touchy"), self.cluster.pod("touchy-main-0")]
        return [each["metadata"]["resourceVersion"] for each in versions]

    def make_chore(self):
        self._deleted.add(self.cluster.pod(self.POD)["metadata"]["uid"])
        self.cluster.delete_pod(self.POD)

    def replace_subject(self):
        self.cluster.api.delete(jobs.job_path("busy"))
        self.cluster.create(jobs.job("busy", schedulerName="another"))

    def wait_until_done(self):
        self.cluster.admit_job("busy")  # It may be a new one.
        super().wait_until_done()

    def is_done(self):
        """It plays the garbage collector, for the pod of a Job that has been replaced."""
        if not (made := self.cluster.find(pod_path(self.POD))):
            return False
        (owner,) = made["metadata"]["ownerReferences"]
        is_orphan = owner["uid"] != self.cluster.job("busy")["metadata"]["uid"]
        if is_orphan:
            self.make_chore()
        return not is_orphan

    def check(self):
        super().check()
        made = {each["metadata"]["uid"] for each in self.cluster.versions_of(self.POD)}
        assert len(made - self._deleted) == 1


class Publishing(Duty):
    """Each chore is another of the node's labels to put back. The agent has no kubelet here."""

    role = AGENT
    collection = NODES
    is_elected = False
    is_deed = staticmethod(match("PATCH", f"{NODES}/own"))
    LABELS = ("count", "family", "memory", "mode", "product")

    def furnish(self):
        self._gpus = Gpus(self.cluster.folder / "gpus")
        self._gpus.add(T4)
        self.cluster.create(node("own", unschedulable=True))

    def flags(self):
        folders = ("state-dir", "device-plugin-dir", "pod-resources-socket")
        paths = [f"--{flag}={self.cluster.folder / flag}" for flag in folders]
        return *paths, "--node-name=own", "--enforce-limits=false", *self._gpus.flags

    def env(self):
        return self._gpus.env

    def bystander(self):
        return self._metadata().get("annotations", {}).get(INVENTORY)

    def make_chore(self):
        self.cluster.patch_node("own", metadata={"labels": {self._label(): None}})

    def replace_subject(self):
        self.cluster.delete_node("own")
        self.cluster.create(node("own", unschedulable=True))

    def is_done(self):
        return self._label() in self._metadata()["labels"]

    def _label(self):
        return f"nvidia.com/gpu.{self.LABELS[self.chores % len(self.LABELS)]}"

    def _metadata(self):
        return self.cluster.api.get(f"{NODES}/own")["metadata"]


class Operating(Duty):
    """Each chore is another operand's label to put back on a GPU node. The bystanders are another
    node and the driver's DaemonSet, which stays from test to test with its policy."""

    role = OPERATOR
    collection = NODES
    is_deed = staticmethod(match("PATCH", f"{NODES}/joiner"))
    OPERANDS = ("device-plugin", "container-toolkit", "dcgm-exporter", "operator-validator")
    DAEMON_SETS = f"/apis/apps/v1/namespaces/{rights.OWN_NAMESPACE}/daemonsets"

    def furnish(self):
        nvidia.install_crds(self.cluster.api)
        self.cluster.ensure(nvidia.cluster_policy())
        self.cluster.create(nvidia.gpu_node("settled"), nvidia.gpu_node("joiner"))

    def flags(self):
        return (f"--namespace={rights.OWN_NAMESPACE}",)

    def bystander(self):
        daemon_sets = self.cluster.api.items(self.DAEMON_SETS)
        drivers = [each for each in daemon_sets if nvidia.is_driver(each["spec"]["template"])]
        settled = self.cluster.api.get(f"{NODES}/settled")
        versions = [each["metadata"]["resourceVersion"] for each in (settled, *drivers)]
        return drivers and nvidia.deployed(settled) and versions

    def make_chore(self):
        label = nvidia.DEPLOY + self._operand()
        self.cluster.patch_node("joiner", metadata={"labels": {label: None}})

    def replace_subject(self):
        self.cluster.delete_node("joiner")
        self.cluster.create(nvidia.gpu_node("joiner"))

    def is_done(self):
        return self._operand() in nvidia.deployed(self.cluster.api.get(f"{NODES}/joiner"))

    def _operand(self):
        return self.OPERANDS[self.chores % len(self.OPERANDS)]


DUTIES = (Scheduling, Controlling, Publishing, Operating)
