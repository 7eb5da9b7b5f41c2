"""Asks each scheduler where a world's trial pods may go, leaving the world as it was.

A scheduler is always started after the objects it needs exist. That is the only way to know that
it has seen them all, as each kind reaches it on a watch of its own.
"""

import copy
import itertools
import queue
from typing import NamedTuple

from testbed import storage
from testbed.api import ALL_PODS, object_path
from testbed.extender import VetoingExtender
from testbed.manifests import SCHEDULER_NAME, container
from testbed.waiting import PATIENCE_SECONDS
from testbed.watch import Follower

from ..scenario import LONG_GRACE_SECONDS, node_of, nominated_node_of, scheduled_condition
from .node_rules import RUNTIME_CLASS
from .world import NAMESPACE_LABELS, pin_resource


class Verdict(NamedTuple):
    allowed: bool
    reason: str


def build(cluster, world):
    for name, labels in NAMESPACE_LABELS.items():
        cluster.namespace(name, **labels)
    cluster.ensure(RUNTIME_CLASS)
    cluster.create(*world.nodes, *world.objects)
    for manifest in world.deleted:  # A grace period or a finalizer keeps each in being.
        cluster.api.delete(object_path(manifest), LONG_GRACE_SECONDS)


def _submit(cluster, trial, manifest):
    """Create a trial's pod, and play the ephemeral volume controller for it."""
    metadata = cluster.api.create(manifest)["metadata"]
    if trial.ephemeral_claim:
        claim = copy.deepcopy(trial.ephemeral_claim)
        claim["metadata"]["name"] = storage.ephemeral_claim_name(metadata["name"])
        if trial.owns_claim:
            owner = {"apiVersion": "v1", "kind": "Pod", "controller": True}
            owner |= {"name": metadata["name"], "uid": metadata["uid"]}
            claim["metadata"]["ownerReferences"] = [owner]
        cluster.create(claim)


def _explanation(manifest):
    condition = scheduled_condition(manifest)
    return condition and f"{condition.get('reason', 'Bound')}: {condition.get('message', '')}"


def ask_kube_scheduler(cluster, world):
    """Verdicts by (pod, node). The extender keeps every pod out, so all are tried at once."""
    for trial in world.trials:
        _submit(cluster, trial, trial.pod)

    def explanations():
        found = {each["metadata"]["name"]: _explanation(each) for each in cluster.unbound_pods()}
        return found if all(found.values()) else None

    with (
        VetoingExtender() as extender,
        cluster.plane.start_kube_scheduler(SCHEDULER_NAME, [extender.configuration]) as scheduler,
    ):
        reasons = scheduler.wait_until(explanations, "kube-scheduler to try every pod")
    for trial in world.trials:
        cluster.api.delete(object_path(trial.pod))
    return {
        (name, node): Verdict(node in extender.feasible_nodes.get(name, ()), reason)
        for (name, reason), node in itertools.product(reasons.items(), world.node_names)
    }


def ask_allot(cluster, world):
    """Verdicts by (pod, node). Each is for a copy of the pod that only that node can take."""
    changes = queue.SimpleQueue()
    with Follower(cluster.api, ALL_PODS, changes.put):
        hearing = _Hearing(cluster, world, changes)
        verdicts = {
            (trial.name, node): hearing.judge(trial, node)
            for trial, node in itertools.product(world.trials, world.node_names)
        }
        hearing.adjourn()
    return verdicts


def _pinned(trial, node_name):
    manifest = copy.deepcopy(trial.pod)
    manifest["metadata"]["name"] += f"-on-{node_name}"
    manifest["spec"]["containers"].append(container("pin", {pin_resource(node_name): 1}))
    return manifest


class _Hearing:
    """Tries one pod at a time. allot sees a pod's deletion before the next pod, on one watch."""

    def __init__(self, cluster, world, changes):
        self._cluster = cluster
        self._world = world
        self._changes = changes
        self._allot = None

    def judge(self, trial, node_name):
        manifest = _pinned(trial, node_name)
        if trial.ephemeral_claim:
            self.adjourn()
        _submit(self._cluster, trial, manifest)
        self._allot = self._allot or self._cluster.start()
        judged = self._wait_for_decision(manifest["metadata"]["name"])
        if nominated_node_of(judged):
            self.adjourn()
            self._undo_volume_writes(judged)
        self._cluster.api.delete(object_path(manifest))
        chosen = node_of(judged) or nominated_node_of(judged)
        assert chosen in (None, node_name)
        return Verdict(chosen is not None, _explanation(judged))

    def adjourn(self):
        if self._allot:
            self._cluster.kill(self._allot)
            self._allot = None

    def _wait_for_decision(self, name):
        while True:
            try:
                changed = self._changes.get(timeout=PATIENCE_SECONDS).object
            except queue.Empty:
                raise TimeoutError(f"no decision on {name}:\n{self._allot.log_tail()}") from None
            if changed["metadata"]["name"] == name and scheduled_condition(changed):
                return changed

    def _undo_volume_writes(self, judged):
        """The new annotation changes each object's version, which voids a write still under way."""
        volumes = judged["spec"]["volumes"]
        claims = {each.get("persistentVolumeClaim", {}).get("claimName") for each in volumes}
        for original in self._world.objects:
            metadata = original["metadata"]
            is_free = (
                original["kind"] == "PersistentVolume" and original["spec"]["storageClassName"]
            )
            is_used = original["kind"] == "PersistentVolumeClaim" and metadata["name"] in claims
            if is_free or is_used:
                annotations = metadata.get("annotations", {}) | {"after": judged["metadata"]["uid"]}
                fields = {"/spec": original["spec"], "/metadata/annotations": annotations}
                self._cluster.api.overwrite(object_path(original), fields)
