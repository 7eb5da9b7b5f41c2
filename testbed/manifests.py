"""Builders for the nodes, pods and quotas of tests and benchmarks."""

from collections.abc import Mapping, Sequence
from typing import Any

from testbed import Json
from testbed.hami import INVENTORY, Card, Encoding, encode_inventory

SCHEDULER_NAME = "allot"
GPU = "nvidia.com/gpu"
GPU_MEMORY = "nvidia.com/gpumem"
GPU_MEMORY_PERCENT = "nvidia.com/gpumem-percentage"
GPU_CORES = "nvidia.com/gpucores"
AGENT_ANNOTATION = "allot.dev/agent"
HOSTNAME_LABEL = "kubernetes.io/hostname"
ZONE_LABEL = "topology.kubernetes.io/zone"
NODE_SIZE = {"cpu": "64", "memory": "512Gi", "ephemeral-storage": "1Ti", "pods": "110"}

Resources = Mapping[str, int | str]


def quantities(resources: Resources) -> dict[str, str]:
    return {name: str(amount) for name, amount in resources.items()}


def node(
    name: str,
    resources: Resources | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    **spec: object,
) -> Json:
    """A Ready node. With `nvidia.com/gpu` in `resources`, it is one with NVIDIA's stock plugin."""
    allocatable = NODE_SIZE | quantities(resources or {})
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME_LABEL: name, **(labels or {})}},
        "spec": spec,
        "status": {
            "capacity": allocatable,
            "allocatable": allocatable,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def cards(node_name: str, count: int = 1, **fields: Any) -> list[Card]:
    """Equal cards, with the ids GPU-<node>-0, GPU-<node>-1 and so on."""
    return [Card(f"GPU-{node_name}-{index}", **fields) for index in range(count)]


def shared_node(
    name: str,
    inventory: Sequence[Card] | None = None,
    *,
    encoding: Encoding = Encoding.JSON,
    annotations: Mapping[str, str] | None = None,
    **node_options: Any,
) -> Json:
    """A node whose cards can be sliced. Unless told otherwise it has one, of 16000 MiB."""
    inventory = cards(name) if inventory is None else inventory
    manifest = node(name, {GPU: sum(card.slots for card in inventory)}, **node_options)
    manifest["metadata"]["annotations"] = {
        INVENTORY: encode_inventory(inventory, encoding),
        AGENT_ANNOTATION: "simulated",
        **(annotations or {}),
    }
    return manifest


def gpu(
    memory: int | str | None = None,
    *,
    count: int = 1,
    percent: int | None = None,
    cores: int | None = None,
) -> Resources:
    """A container's request for `count` cards, whole unless a share is given."""
    request = {GPU: count, GPU_MEMORY: memory, GPU_MEMORY_PERCENT: percent, GPU_CORES: cores}
    return {name: amount for name, amount in request.items() if amount is not None}


def container(name: str, limits: Resources) -> Json:
    """The API server copies the limits to the requests."""
    return {"name": name, "image": "never-pulled", "resources": {"limits": quantities(limits)}}


def sidecar(name: str, limits: Resources) -> Json:
    return container(name, limits) | {"restartPolicy": "Always"}


def pod(
    name: str,
    *limits: Resources,
    namespace: str = "default",
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    **spec: object,
) -> Json:
    """A pod for allot, with a container for each of `limits`. Other keywords go in its spec."""
    containers = [container(f"main-{index}", each) for index, each in enumerate(limits or [{}])]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": dict(labels or {}),
            "annotations": dict(annotations or {}),
        },
        "spec": {"schedulerName": SCHEDULER_NAME, "containers": containers, **spec},
    }


def disruption_budget(name: str, labels: Mapping[str, str], allowed: int) -> Json:
    """With the status that the disruption controller would give it."""
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": dict(labels)}, "maxUnavailable": allowed},
        "status": {"observedGeneration": 1, "disruptionsAllowed": allowed},
    }


def quota(name: str, limits: Resources, namespace: str = "default") -> Json:
    hard = {f"limits.{resource}": amount for resource, amount in quantities(limits).items()}
    return {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"hard": hard},
    }
