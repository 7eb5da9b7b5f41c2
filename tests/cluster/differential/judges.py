"""Asks each scheduler where a world's trial pods may go, leaving the world as it was.

A scheduler is always started after the objects it needs exist, as each kind reaches it on a watch
of its own.
"""

import copy
import itertools
import queue
from typing import NamedTuple

from testbed import storage
from testbed.api import ALL_PODS, object_path
from testbed.extender import VetoingExtender
from testbed.manifests import SCHEDULER_NAME, container, pod
from testbed.waiting import PATIENCE_SECONDS, wait_until
from testbed.watch import Follower

from ..scenario import LONG_GRACE_SECONDS, node_of, nominated_node_of, scheduled_condition
from .node_rules import RUNTIME_CLASS
from .world import NAMESPACE_LABELS, pin_resource

GATED = "SchedulingGated"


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
    cases = list(itertools.product(world.trials, world.node_names))
    for trial, node in cases:
        if trial.ephemeral_claim:  # The claim needs its pod, and must be there before allot is.
            _submit(cluster, trial, _gated(_pinned(trial, node)))
    changes = queue.SimpleQueue()
    with Follower(cluster.api, ALL_PODS, changes.put):
        allot = cluster.start()
        hearing = _Hearing(cluster, world, changes, allot)
        verdicts = {(trial.name, node): hearing.judge(trial, node) for trial, node in cases}
        cluster.stop(allot)
    return verdicts


def _pinned(trial, node_name):
    manifest = copy.deepcopy(trial.pod)
    manifest["metadata"]["name"] += f"-on-{node_name}"
    manifest["spec"]["containers"].append(container("pin", {pin_resource(node_name): 1}))
    return manifest


def _gated(manifest):
    manifest["spec"]["schedulingGates"] = [{"name": "example.com/turn"}]
    return manifest


def _is_decided(manifest):
    condition = scheduled_condition(manifest)
    return bool(condition) and condition.get("reason") != GATED


class _Hearing:
    """Tries one pod at a time. allot sees a pod's deletion before the next pod, on one watch."""

    def __init__(self, cluster, world, changes, allot):
        self._cluster = cluster
        self._world = world
        self._changes = changes
        self._allot = allot

    def judge(self, trial, node_name):
        manifest = _pinned(trial, node_name)
        if trial.ephemeral_claim:
            self._cluster.api.patch(object_path(manifest), {"spec": {"schedulingGates": None}})
        else:
            self._cluster.create(manifest)
        judged = self._decide_and_delete(manifest)
        if nominated_node_of(judged):
            self._restore_volumes(judged)
        chosen = node_of(judged) or nominated_node_of(judged)
        assert chosen in (None, node_name)
        return Verdict(chosen is not None, _explanation(judged))

    def _decide_and_delete(self, manifest):
        name = manifest["metadata"]["name"]
        while True:
            try:
                changed = self._changes.get(timeout=PATIENCE_SECONDS).object
            except queue.Empty:
                raise TimeoutError(f"no decision on {name}:\n{self._allot.log_tail()}") from None
            if changed["metadata"]["name"] == name and _is_decided(changed):
                self._cluster.api.delete(object_path(manifest))
                return changed

    def _restore_volumes(self, judged):
        """allot must have seen the pod go before, and must have seen all that is undone after.

        A volume and its claim that are made last are the proof of that, each for its own watch.
        """
        marker = self._world.new_name("marker")
        assert self._misses(marker)
        self._undo_volume_writes(judged)
        claim = storage.claim(marker, volumeName=marker)
        claim["metadata"]["annotations"] = {storage.BIND_COMPLETED: "yes"}
        self._cluster.create(storage.volume(marker), claim)
        wait_until(lambda: not self._misses(marker), f"allot to see {marker}")

    def _misses(self, claim_name):
        """Whether allot tells a new pod that the claim, or its volume, does not exist."""
        probe = pod(self._world.new_name("probe"), volumes=storage.uses(claim_name))
        self._cluster.create(probe)
        return claim_name in _explanation(self._decide_and_delete(probe))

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
