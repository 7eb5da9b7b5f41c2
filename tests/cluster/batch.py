"""Scenarios in a cluster that has Volcano's kinds: gangs, queues and network domains."""

import contextlib

from testbed import volcano
from testbed.api import ALL_PODS, object_path, pod_path
from testbed.control_plane import WORKLOAD_CONTROLLERS
from testbed.faults import match
from testbed.manifests import HOSTNAME_LABEL, gpu, node, pod

from .scenario import Scenario, empty, is_terminating, node_of, remove_all, scheduled_condition

WORKLOADS = (
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/replicasets",
    "/apis/apps/v1/statefulsets",
    "/apis/apps/v1/controllerrevisions",
    "/apis/batch/v1/jobs",
)
CARD = gpu()
GROUP_WATCHES = match("GET", volcano.POD_GROUPS, watch=True)


def card_nodes(count, cards_each=1):
    return [node(f"n{index}", gpu(count=cards_each)) for index in range(count)]


def cordon_knowingly(cluster, name):
    """Return once allot has seen it, as it has a node that was made afterwards."""
    cluster.cordon(name)
    cluster.create(node("marker"))
    cluster.place(pod("on-marker", nodeSelector={HOSTNAME_LABEL: "marker"}))


@contextlib.contextmanager
def batch_scenario(plane, folder):
    """The kinds stay installed afterwards, and come back here if a test has removed them."""
    volcano.install_crds(plane.api)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(empty_batch, plane)
        cluster = BatchScenario(plane, folder, cleanup)
        yield cluster
        cluster.check_promises()


def empty_batch(plane):
    """By now allot and the controllers have stopped, so nothing comes back."""
    empty(plane)
    empty_workloads(plane.api)
    for path in volcano.COLLECTIONS:
        remove_all(plane.api, path)


def empty_workloads(api):
    """A Job's pods have finalizers, and so outlast a plain deletion."""
    for path in (*WORKLOADS, ALL_PODS):
        remove_all(api, path)


def group_condition(group, kind):
    conditions = group.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


class BatchScenario(Scenario):
    def start_controllers(self):
        """Those of Deployments, StatefulSets and Jobs, until the test ends."""
        manager = self.plane.start_controller_manager((*WORKLOAD_CONTROLLERS, "statefulset"))
        return self._cleanup.enter_context(manager)

    def conf_flags(self, text):
        """Write the scheduler's configuration. A later call replaces the file in one step."""
        file, draft = self.folder / "scheduler.conf", self.folder / "scheduler.conf.new"
        draft.write_text(text)
        draft.replace(file)
        return ("--scheduler-conf", file)

    # Changing the cluster

    def create(self, *manifests):
        """A Queue's state is a second write, so a running allot may see it open first."""
        for manifest in manifests:
            super().create(manifest)
            if manifest["kind"] in ("Queue", "HyperNode") and "status" in manifest:
                self.api.patch(f"{object_path(manifest)}/status", {"status": manifest["status"]})

    def patch_group(self, name, namespace="default", **spec):
        self.api.patch(volcano.pod_group_path(name, namespace), {"spec": spec})

    def patch_queue(self, name, **spec):
        self.api.patch(volcano.queue_path(name), {"spec": spec})

    def set_queue_state(self, name, state):
        self.api.patch(f"{volcano.queue_path(name)}/status", {"status": {"state": state}})

    def set_members_phase(self, name, phase, namespace="default"):
        """Report on the bound pods of a gang, as their kubelets would."""
        for each in filter(node_of, self.members(name, namespace)):
            self.api.patch(f"{_path_of(each)}/status", {"status": {"phase": phase}})

    def delete_gang(self, name, namespace="default"):
        for each in self.members(name, namespace):
            self.api.delete(_path_of(each))
        self.api.delete(volcano.pod_group_path(name, namespace))

    # Looking

    def group(self, name, namespace="default"):
        return self.api.get(volcano.pod_group_path(name, namespace))

    def phase(self, name, namespace="default"):
        return self.group(name, namespace).get("status", {}).get("phase")

    def queues(self):
        return {each["metadata"]["name"]: each for each in self.api.items(volcano.QUEUES)}

    def members(self, name, namespace="default"):
        pods = self.api.items(f"/api/v1/namespaces/{namespace}/pods")
        return [each for each in pods if volcano.group_of(each) == name]

    def placement(self, name, namespace="default"):
        """The node of each member that is bound and is not being deleted, by the pod's name."""
        return {
            each["metadata"]["name"]: node_of(each)
            for each in self.members(name, namespace)
            if node_of(each) and not is_terminating(each)
        }

    # Waiting

    def wait_for_phase(self, name, phase, namespace="default"):
        self.until_equal(lambda: {name: self.phase(name, namespace)}, {name: phase})
        return self.group(name, namespace)

    def wait_for_queue(self, name, **status):
        """Wait until a Queue exists and its status has these fields, and return it."""

        def if_as_expected():
            current = self.queues().get(name, {})
            return current if status.items() <= current.get("status", {}).items() else None

        return self.until(
            if_as_expected, lambda: f"queue {name} to have {status}: {self.queues().get(name)}"
        )

    def wait_until_gang_bound(self, name, count=None, namespace="default"):
        """Wait for at least `count` members, or all that exist, and return their `placement`."""

        def if_bound():
            placed = self.placement(name, namespace)
            wanted = len(self.members(name, namespace)) if count is None else count
            return placed if len(placed) >= wanted else None

        def unbound():
            waiting = (each for each in self.members(name, namespace) if not node_of(each))
            return {each["metadata"]["name"]: scheduled_condition(each) for each in waiting}

        return self.until(if_bound, lambda: f"gang {name} to be bound: {unbound()}")

    def wait_until_gang_refused(self, name, *fragments, namespace="default"):
        """Wait until a PodGroup says why it waits, with no member bound. Returns the condition."""

        def condition():
            return group_condition(self.group(name, namespace), "Unschedulable")

        def if_explained():
            current = condition()
            assert self.placement(name, namespace) == {}, f"gang {name} should wait"
            says_all = all(fragment in current.get("message", "") for fragment in fragments)
            return current if current.get("status") == "True" and says_all else None

        return self.until(if_explained, lambda: f"gang {name} to say {fragments}: {condition()}")

    def wait_until_released(self, *names):
        """No kubelet runs, so evicted pods stay."""
        self.until(
            lambda: all(is_terminating(self.pod(n)) for n in names), f"{names} to be evicted"
        )

    def place_gang(self, manifests):
        """Create a `volcano.gang`, and return its placement once all of it is bound."""
        self.create(*manifests)
        group = manifests[0]["metadata"]
        return self.wait_until_gang_bound(group["name"], namespace=group["namespace"])

    def refuse_gang(self, manifests, *fragments):
        """Create a `volcano.gang`, and return its condition once it says why it waits."""
        self.create(*manifests)
        group = manifests[0]["metadata"]
        return self.wait_until_gang_refused(group["name"], *fragments, namespace=group["namespace"])


def _path_of(pod):
    return pod_path(pod["metadata"]["name"], pod["metadata"]["namespace"])
