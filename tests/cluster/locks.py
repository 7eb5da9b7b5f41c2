"""Nodes with HAMi's plugin, and the two ways in which a pod comes to ask for their locks."""

import itertools
from datetime import UTC, datetime, timedelta

from testbed.api import NODES
from testbed.extender_client import ExtenderClient
from testbed.hami_plugin import LOCK, PHASE, annotation, full_name, lock_holder
from testbed.manifests import AGENT_ANNOTATION, HOSTNAME_LABEL, cards, gpu, pod, shared_node
from testbed.waiting import PATIENCE_SECONDS

from . import guests
from .scenario import node_of, nominated_node_of

SLICE = gpu(1000)
FREE = None


def plugin_node(name, card_count=1, **options):
    manifest = shared_node(name, cards(name, card_count), **options)
    del manifest["metadata"]["annotations"][AGENT_ANNOTATION]
    return manifest


def stamp(**age):
    return (datetime.now(UTC) - timedelta(**age)).strftime("%Y-%m-%dT%H:%M:%SZ")


def lock_for(name, **age):
    return f"{stamp(**age)},default,{name}"


def _holder(node):
    """The name of a pod, empty for a lock that names none, or FREE."""
    return lock_holder(node).removeprefix("default/") if annotation(node, LOCK) else FREE


class Locks:
    """Looks at the locks of a scenario's nodes. Subclasses bring pods to a scheduler."""

    FLAGS = ()

    def __init__(self, cluster):
        self.cluster = cluster
        self.allot = None
        self._submitted = set()

    def start(self, *flags, **options):
        self.allot = self.cluster.start(*self.FLAGS, *flags, **options)
        return self.allot

    def submit(self, name, limits=SLICE, *, nodes=("n",)):
        """Create a pod that may go to `nodes`, and do not wait for its bind."""
        self._submitted.add(name)
        self._submit(name, limits, list(nodes))

    def holder(self, node="n"):
        return _holder(self.cluster.api.get(f"{NODES}/{node}"))

    def holders(self, node="n"):
        """Every holder so far, in order."""
        versions = (event.object for event in self.cluster.node_recorder.history())
        holders = (_holder(each) for each in versions if each["metadata"]["name"] == node)
        return [holder for holder, _ in itertools.groupby(holders)]

    def turns(self, node="n"):
        """The holders, but for a pod that frees the lock and takes it straight back. One does so
        when its bind is refused for crossing the write that says why it had been waiting."""
        turns = []
        for holder in self.holders(node):
            if holder != FREE and turns[-2:] == [holder, FREE]:
                turns.pop()
            else:
                turns.append(holder)
        return turns

    def set(self, text, node="n"):
        self.cluster.annotate_node(node, {LOCK: text})

    def wait_until_free(self, node="n"):
        self.cluster.until_equal(lambda: self.holder(node), FREE)

    def wait_for_phase(self, name, phase):
        self.cluster.until_equal(lambda: annotation(self.cluster.pod(name), PHASE), phase)

    def place(self, name, limits=SLICE, **options):
        self.submit(name, limits, **options)
        return self.cluster.wait_until_bound(name)

    def line_up(self, name, limits=SLICE, **options):
        """Submit a pod that has to wait for a lock, and return once it does."""
        self.submit(name, limits, **options)
        self.cluster.until(self._all_have_room, f"{name} to wait for the lock")
        assert node_of(self.cluster.pod(name)) is None

    def _all_have_room(self):
        roomless = [
            each
            for each in self.cluster.unbound_pods()
            if each["metadata"]["name"] in self._submitted and not nominated_node_of(each)
        ]
        return self.allot.metric("allot_pods", state="reserved") >= len(roomless)

    def binds_without_the_lock(self):
        """The pods that were to be handed over, but whose node's lock did not name them."""
        events = self.cluster.node_recorder.history() + self.cluster.pod_recorder.history()
        nodes, bound, unlocked = {}, set(), []
        for event in sorted(events, key=lambda event: event.version):
            manifest, metadata = event.object, event.object["metadata"]
            if "containers" not in manifest["spec"]:
                nodes[metadata["name"]] = manifest
            elif node_of(manifest) and metadata["uid"] not in bound:
                bound.add(metadata["uid"])
                node = nodes.get(node_of(manifest))
                if node and _lacks_lock(manifest, node):
                    unlocked.append(metadata["name"])
        return unlocked


class NativeLocks(Locks):
    """allot schedules the pods by itself."""

    def retry(self, name):
        """allot does so unasked."""

    def wait_until_turned_away(self, name):
        self.cluster.wait_until_refused(name)

    def _submit(self, name, limits, nodes):
        among = {"key": HOSTNAME_LABEL, "operator": "In", "values": nodes}
        required = {"nodeSelectorTerms": [{"matchExpressions": [among]}]}
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
        self.cluster.create(pod(name, limits, affinity=affinity))


class ExtenderLocks(Locks):
    """Calls /filter and /bind once for each pod, as kube-scheduler would in one cycle."""

    FLAGS = ("--extender-only",)

    def __init__(self, cluster):
        super().__init__(cluster)
        self._binds = {}

    def retry(self, name):
        self._begin_cycle(self.cluster.pod(name), ["n"])

    def wait_until_turned_away(self, name):
        assert self.bind_error(name)

    def bind_error(self, name):
        """Wait for the answer of /bind. It is empty if the pod was bound."""
        return self._binds[name].result(PATIENCE_SECONDS)

    def _submit(self, name, limits, nodes):
        self._begin_cycle(guests.submit(self.cluster, name, limits), nodes)

    def _begin_cycle(self, manifest, nodes):
        client = ExtenderClient(self.allot.port)
        verdict = client.filter(manifest, *nodes)
        assert verdict["NodeNames"], verdict
        (node,) = verdict["NodeNames"]
        self._binds[manifest["metadata"]["name"]] = guests.in_background(
            client.bind, manifest, node
        )


def _lacks_lock(bound_pod, node):
    return (
        annotation(bound_pod, PHASE) == "allocating"
        and not annotation(node, AGENT_ANNOTATION)
        and lock_holder(node) != full_name(bound_pod)
    )
