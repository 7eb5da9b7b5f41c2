"""What nodes offer and pods hold, counted from scratch.

It shares no code with allot, and so can judge allot's books.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from testbed import Json, gpushare, hami
from testbed.manifests import GPU_CORES, GPU_MEMORY, GPU_MEMORY_PERCENT

MILLICORES_PER_CPU = 1000
MIB_PER_GIB = 1024
QUANTITY = re.compile(r"([\d.]+(?:[eE][-+]?\d+)?)(\w*)")
SCALES: dict[str, int | Fraction] = {
    "": 1,
    "m": Fraction(1, 1000),
    **{unit: 1000**power for power, unit in enumerate("kMGTPE", start=1)},
    **{f"{unit}i": 1024**power for power, unit in enumerate("KMGTPE", start=1)},
}
# These describe a slice. They are charged to cards, through the pod's record.
SLICE_RESOURCES = (GPU_MEMORY, GPU_MEMORY_PERCENT, GPU_CORES)
GPUSHARE_UNITS = "memory_units"
FINISHED_PHASES = ("Succeeded", "Failed")


class Account(NamedTuple):
    """One resource of a node (CPU in millicores), or of one of its cards."""

    node: str
    resource: str
    card: str | None = None


Books = Counter[Account]


def parse_quantity(text: str) -> Fraction:
    quantity = QUANTITY.fullmatch(text)
    if quantity is None:
        raise ValueError(f"malformed quantity: {text}")
    return Fraction(quantity[1]) * SCALES[quantity[2]]


def total(books: Iterable[Books]) -> Books:
    result = Books()
    for each in books:
        result.update(each)
    return result


def capacity(node: Json) -> Books:
    name = node["metadata"]["name"]
    books = _node_books(name, node["status"].get("allocatable", {}))
    inventory = node["metadata"].get("annotations", {}).get(hami.INVENTORY, "")
    for card in hami.decode_inventory(inventory):
        books.update(_card_books(name, card.id, card.memory_mib, card.cores, card.slots))
    for index, size in enumerate(gpushare_cards(node)):
        books.update(_gpushare_books(name, gpushare.Share(index, size), slots=size))
    return books


def gpushare_cards(node: Json) -> list[int]:
    """The size of each, in the plugin's unit."""
    offered = _node_books("", node["status"].get("capacity", {}))
    memory, count = (offered[Account("", name)] for name in (gpushare.MEMORY, gpushare.COUNT))
    return [memory // count] * count if memory and count else []


def gpushare_unit_mib(node: Json) -> int:
    """Nothing names the unit, but no card is smaller than a GiB."""
    return MIB_PER_GIB if max(gpushare_cards(node), default=0) < MIB_PER_GIB else 1


def gpushare_charge(pod: Json) -> gpushare.Share | None:
    """The larger of a pod's record and its request, on the card that the record names."""
    asked = total(_requests("", container) for container in pod["spec"]["containers"])
    amount, recorded = asked[Account("", gpushare.MEMORY)], gpushare.share_of(pod)
    if not amount or not recorded:
        return None
    return gpushare.Share(recorded.card, max(amount, recorded.amount))


def charge(pod: Json) -> Books:
    """What a pod holds: nothing before it is bound or after it has finished."""
    spec = pod["spec"]
    node = spec.get("nodeName")
    if node is None or pod["status"]["phase"] in FINISHED_PHASES:
        return Books()
    books = _peak(spec, _container_charges(pod))
    for account, amount in _requests(node, spec).items():
        books[account] = amount  # Pod-level requests replace the containers'.
    if share := gpushare_charge(pod):
        books += _gpushare_books(node, share, slots=1)
    return books + _node_books(node, spec.get("overhead", {}) | {"pods": "1"})


def _peak(spec: Json, charges: Sequence[Books]) -> Books:
    """Init containers run one at a time, each beside the sidecars that started before it."""
    init_containers = spec.get("initContainers", [])
    sidecars, peak = Books(), Books()
    for container, books in zip(init_containers, charges, strict=False):
        if container.get("restartPolicy") == "Always":
            sidecars += books
        else:
            peak |= sidecars + books
    return peak | (sidecars + total(charges[len(init_containers) :]))


def _container_charges(pod: Json) -> list[Books]:
    spec = pod["spec"]
    containers = spec.get("initContainers", []) + spec["containers"]
    grants = itertools.chain(hami.grants_of(pod), itertools.repeat([]))
    return [
        _resized_requests(pod, container)
        + total(_card_books(spec["nodeName"], *grant, slots=1) for grant in granted)
        for container, granted in zip(containers, grants, strict=False)
    ]


def _resized_requests(pod: Json, container: Json) -> Books:
    """During a resize a container holds the larger of what it has and what it is to get."""
    node, status = pod["spec"]["nodeName"], pod["status"]
    wanted = _requests(node, container)
    for reported in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
        if reported["name"] == container["name"] and "resources" in reported:
            allocated = _node_books(node, reported.get("allocatedResources", {}))
            held = _requests(node, reported) | allocated
            return held if _resize_is_infeasible(status) else held | wanted
    return wanted


def _resize_is_infeasible(status: Json) -> bool:
    return any(
        condition["type"] == "PodResizePending" and condition.get("reason") == "Infeasible"
        for condition in status.get("conditions", [])
    )


def _requests(node: str, owner: Json) -> Books:
    return _node_books(node, owner.get("resources", {}).get("requests", {}))


def _node_books(node: str, resources: dict[str, str]) -> Books:
    books = Books()
    for name, text in resources.items():
        if name not in SLICE_RESOURCES:
            scale = MILLICORES_PER_CPU if name == "cpu" else 1
            books[Account(node, name)] = math.ceil(parse_quantity(text) * scale)
    return books


def _gpushare_books(node: str, share: gpushare.Share, slots: int) -> Books:
    card = str(share.card)
    return Books(
        {Account(node, GPUSHARE_UNITS, card): share.amount, Account(node, "slots", card): slots}
    )


def _card_books(node: str, card: str, memory_mib: int, cores: int, slots: int) -> Books:
    amounts = {"memory_mib": memory_mib, "cores": cores, "slots": slots}
    return Books({Account(node, resource, card): amount for resource, amount in amounts.items()})
