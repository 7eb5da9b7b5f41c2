"""What the schedulers are given to place, and who takes part."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench import spreading
from testbed import Json, rules
from testbed.allot import Allot
from testbed.control_plane import ControlPlane
from testbed.manifests import GPU, SCHEDULER_NAME, ZONE_LABEL, cards, gpu, node, pod, shared_node
from testbed.processes import Process

CARDS_PER_NODE = 8
CARD_MEMORY_MIB = 81920
CPU_AND_MEMORY = {"cpu": "1", "memory": "4Gi"}
ZONES = 4
REPLICAS_PER_GROUP = 100
REPLICA_SIZE = {"cpu": "500m", "memory": "4Gi"}

ALLOT = "allot"
KUBE_SCHEDULER = "kube-scheduler"

# Both answer to one scheduler name, so that they are given identical pods.
SCHEDULERS: dict[str, Callable[[ControlPlane], Process]] = {
    ALLOT: lambda plane: Allot(plane.folder / "allot.log", "--kubeconfig", plane.kubeconfig),
    KUBE_SCHEDULER: lambda plane: plane.start_kube_scheduler(SCHEDULER_NAME),
}


@dataclass(frozen=True)
class Size:
    nodes: int
    pods: int


@dataclass(frozen=True)
class Workload:
    """Nodes and pods by index. The goals apply wherever both schedulers take part."""

    node: Callable[[int], Json]
    pod: Callable[[int, Size], Json]
    schedulers: tuple[str, ...] = (KUBE_SCHEDULER, ALLOT)
    has_cost_goals: bool = False  # For CPU and memory, beside the goal for the rate.
    broken_rules: Callable[[Sequence[Json], Sequence[Json]], list[str]] = lambda nodes, pods: []


def _stock_plugin_node(index: int) -> Json:
    return node(f"node-{index}", {GPU: CARDS_PER_NODE})


def _shared_node(index: int) -> Json:
    name = f"node-{index}"
    return shared_node(name, cards(name, CARDS_PER_NODE, memory_mib=CARD_MEMORY_MIB))


def _whole_gpu_pod(index: int, _: Size) -> Json:
    return pod(f"pod-{index}", {**CPU_AND_MEMORY, **gpu()})


def _half_card_pod(index: int, _: Size) -> Json:
    return pod(f"pod-{index}", {**CPU_AND_MEMORY, **gpu(CARD_MEMORY_MIB // 2)})


def _zoned_node(index: int) -> Json:
    return node(
        f"node-{index}", {GPU: CARDS_PER_NODE}, labels={ZONE_LABEL: f"zone-{index % ZONES}"}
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
    "whole-gpus": Workload(_stock_plugin_node, _whole_gpu_pod, has_cost_goals=True),
    "half-cards": Workload(_shared_node, _half_card_pod, schedulers=(ALLOT,)),
    "spread-replicas": Workload(_zoned_node, _replica, broken_rules=spreading.broken_rules),
}
