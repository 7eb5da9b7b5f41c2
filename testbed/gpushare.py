"""gpushare's resources, its record on a pod, and its list of a node's unhealthy cards."""

from typing import NamedTuple

from testbed import Json
from testbed.manifests import node

MEMORY = "aliyun.com/gpu-mem"
COUNT = "aliyun.com/gpu-count"
AGENTS_INVENTORY = "allot.dev/gpushare-cards"
PREFIX = "/gpushare-scheduler"
INDEX = "ALIYUN_COM_GPU_MEM_IDX"
POD_AMOUNT = "ALIYUN_COM_GPU_MEM_POD"
CARD_AMOUNT = "ALIYUN_COM_GPU_MEM_DEV"
ASSIGNED = "ALIYUN_COM_GPU_MEM_ASSIGNED"
ASSUME_TIME = "ALIYUN_COM_GPU_MEM_ASSUME_TIME"


class Share(NamedTuple):
    """A pod's part of one card, in the plugin's unit."""

    card: int
    amount: int


def gpushare_node(name: str, count: int = 1, size: int = 16) -> Json:
    return node(name, {MEMORY: count * size, COUNT: count})


def unhealthy_cards(node_name: str, indexes: str) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": f"unhealthy-gpu-{node_name}", "namespace": "kube-system"},
        "data": {"gpus": indexes},
    }


def record(share: Share) -> dict[str, str]:
    """The annotations of a pod that the plugin has served."""
    return {INDEX: str(share.card), POD_AMOUNT: str(share.amount), ASSIGNED: "true"}


def share_of(pod: Json) -> Share | None:
    """What a pod's record says, if it has a readable one."""
    annotations = pod["metadata"].get("annotations", {})
    try:
        return Share(int(annotations[INDEX]), int(annotations.get(POD_AMOUNT, 0)))
    except (KeyError, ValueError):
        return None
