"""What the schedulers are given to place, and who takes part."""

from collections.abc import Callable
from dataclasses import dataclass

from testbed import Json
from testbed.allot import Allot
from testbed.control_plane import ControlPlane
from testbed.manifests import GPU, SCHEDULER_NAME, cards, gpu, node, pod, shared_node
from testbed.processes import Process

CARDS_PER_NODE = 8
CARD_MEMORY_MIB = 81920
CPU_AND_MEMORY = {"cpu": "1", "memory": "4Gi"}

ALLOT = "allot"
KUBE_SCHEDULER = "kube-scheduler"

# Both answer to one scheduler name, so that they are given identical pods.
SCHEDULERS: dict[str, Callable[[ControlPlane], Process]] = {
    ALLOT: lambda plane: Allot(plane.folder / "allot.log", "--kubeconfig", plane.kubeconfig),
    KUBE_SCHEDULER: lambda plane: plane.start_kube_scheduler(SCHEDULER_NAME),
}


@dataclass(frozen=True)
class Workload:
    """Nodes and pods by index. The goals apply wherever both schedulers take part."""

    node: Callable[[int], Json]
    pod: Callable[[int], Json]
    schedulers: tuple[str, ...] = (KUBE_SCHEDULER, ALLOT)


def _stock_plugin_node(index: int) -> Json:
    return node(f"node-{index}", {GPU: CARDS_PER_NODE})


def _shared_node(index: int) -> Json:
    name = f"node-{index}"
    return shared_node(name, cards(name, CARDS_PER_NODE, memory_mib=CARD_MEMORY_MIB))


def _whole_gpu_pod(index: int) -> Json:
    return pod(f"pod-{index}", {**CPU_AND_MEMORY, **gpu()})


def _half_card_pod(index: int) -> Json:
    return pod(f"pod-{index}", {**CPU_AND_MEMORY, **gpu(CARD_MEMORY_MIB // 2)})


WORKLOADS = {
    "whole-gpus": Workload(_stock_plugin_node, _whole_gpu_pod),
    "half-cards": Workload(_shared_node, _half_card_pod, schedulers=(ALLOT,)),
}
