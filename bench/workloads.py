"""What the schedulers are given to place, and who takes part."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bench import gangs, spreading, usage
from bench.locks import LockFreer
from testbed import Json, rules, volcano
from testbed.allot import Allot
from testbed.api import NODES
from testbed.control_plane import ControlPlane
from testbed.extender_client import ExtenderClient
from testbed.hami_plugin import lock_holder
from testbed.manifests import (
    AGENT_ANNOTATION,
    GPU,
    GPU_MEMORY,
    SCHEDULER_NAME,
    ZONE_LABEL,
    cards,
    gpu,
    node,
    pod,
    shared_node,
)
from testbed.processes import Process

CARDS_PER_NODE = 8
CARD_MEMORY_MIB = 81920
CPU_AND_MEMORY = {"cpu": "1", "memory": "4Gi"}
ZONES = 4
REPLICAS_PER_GROUP = 100
REPLICA_SIZE = {"cpu": "500m", "memory": "4Gi"}

ALLOT = "allot"
KUBE_SCHEDULER = "kube-scheduler"
EXTENDER = "allot-extender"
BARE = "bare Bindings"  # It repeats what allot wrote, so it comes after that.
HEADLINE_RUNS = 5


class WrongResultError(Exception):
    """A scheduler's result promises more than the nodes have, or breaks the pods' rules."""


@contextlib.contextmanager
def start_extender(plane: ControlPlane) -> Iterator[Allot]:
    flags = ("--kubeconfig", plane.kubeconfig, "--extender-only")
    with Allot(plane.folder / "allot.log", *flags) as allot:
        allot.wait_until_ready()
        yield allot


@contextlib.contextmanager
def _through_kube_scheduler(plane: ControlPlane) -> Iterator[Process]:
    managed = [{"name": name, "ignoredByScheduler": True} for name in (GPU, GPU_MEMORY)]
    with start_extender(plane) as allot, LockFreer(plane.api) as locks:
        extender = ExtenderClient(allot.port).configuration(managedResources=managed)
        kube_scheduler = plane.start_kube_scheduler(SCHEDULER_NAME, [extender])
        yield allot
        usage.wait_until_quiet(kube_scheduler.pid)  # It writes the Events.
        allot.wait_until(
            lambda: not any(map(lock_holder, plane.api.items(NODES))), "every lock to be freed"
        )
    if strays := locks.bound_without_lock():
        raise WrongResultError(f"bound without their node's lock: {', '.join(strays)}")


# All answer to one scheduler name, so that they are given identical pods.
SCHEDULERS: dict[str, Callable[[ControlPlane], contextlib.AbstractContextManager[Process]]] = {
    ALLOT: lambda plane: Allot(plane.folder / "allot.log", "--kubeconfig", plane.kubeconfig),
    KUBE_SCHEDULER: lambda plane: plane.start_kube_scheduler(SCHEDULER_NAME),
    EXTENDER: _through_kube_scheduler,
}


@dataclass(frozen=True)
class Size:
    nodes: int
    pods: int


@dataclass(frozen=True)
class Workload:
    """Nodes and pods by index, and who is given them."""

    node: Callable[[int], Json]
    pod: Callable[[int, Size], Json]
    schedulers: tuple[str, ...] = (KUBE_SCHEDULER, ALLOT)
    broken_rules: Callable[[Sequence[Json], Sequence[Json]], list[str]] = lambda nodes, pods: []
    pod_groups: Callable[[int], Sequence[Json]] = lambda pods: []
    plain_twin: str | None = None  # The workload with the same pods in no gang.
    whole_twin: str | None = None  # The one for kube-scheduler, which cannot share a card.

    @property
    def is_headline(self) -> bool:
        """Such a one has more runs, and goals for CPU and memory beside that for the rate."""
        return BARE in self.schedulers


def node_name(index: int) -> str:
    return f"node-{index}"


def _stock_plugin_node(index: int) -> Json:
    return node(node_name(index), {GPU: CARDS_PER_NODE})


def _shared_node(index: int) -> Json:
    """It also offers its cards' memory, for kube-scheduler alone to count."""
    name = node_name(index)
    manifest = shared_node(name, cards(name, CARDS_PER_NODE, memory_mib=CARD_MEMORY_MIB))
    manifest["status"]["allocatable"][GPU_MEMORY] = str(CARDS_PER_NODE * CARD_MEMORY_MIB)
    return manifest


def _locking_node(index: int) -> Json:
    """With HAMi's plugin."""
    manifest = _shared_node(index)
    del manifest["metadata"]["annotations"][AGENT_ANNOTATION]
    return manifest


def _whole_gpu_pod(index: int, _: Size) -> Json:
    return pod(f"pod-{index}", {**CPU_AND_MEMORY, **gpu()})


def _gang_member(index: int, _: Size) -> Json:
    return volcano.member(f"pod-{index}", gangs.name_of(index), {**CPU_AND_MEMORY, **gpu()})


def _half_card_pod(index: int, _: Size) -> Json:
    return pod(f"pod-{index}", {**CPU_AND_MEMORY, **gpu(CARD_MEMORY_MIB // 2)})


def _zoned_node(index: int) -> Json:
    return node(
        node_name(index), {GPU: CARDS_PER_NODE}, labels={ZONE_LABEL: f"zone-{index % ZONES}"}
    )


def _replica(index: int, size: Size) -> Json:
    """Groups take turns, so that no scheduler gains from a run of equal pods.

    A group needs at most half of the nodes, and a replica takes no GPU, so that a node which
    fills up cannot leave a group short. Every pod then fits, whatever the order.
    """
    replicas = max(1, min(REPLICAS_PER_GROUP, size.nodes // 2))
    group = {spreading.GROUP_LABEL: f"group-{index % math.ceil(size.pods / replicas)}"}
    return pod(
        f"pod-{index}",
        REPLICA_SIZE,
        labels=group,
        affinity=rules.pod_anti_affinity(rules.pod_term(group)),
        topologySpreadConstraints=[rules.spread(group, ZONE_LABEL, spreading.MAX_SKEW)],
    )


WORKLOADS = {
    "whole-gpus": Workload(_stock_plugin_node, _whole_gpu_pod, (KUBE_SCHEDULER, ALLOT, BARE)),
    "half-cards": Workload(_shared_node, _half_card_pod, (ALLOT, BARE), whole_twin="whole-gpus"),
    "gangs": Workload(
        _stock_plugin_node,
        _gang_member,
        schedulers=(ALLOT,),
        pod_groups=gangs.groups,
        plain_twin="whole-gpus",
    ),
    "spread-replicas": Workload(_zoned_node, _replica, broken_rules=spreading.broken_rules),
    "locked-slices": Workload(_locking_node, _half_card_pod, schedulers=(KUBE_SCHEDULER, EXTENDER)),
}
