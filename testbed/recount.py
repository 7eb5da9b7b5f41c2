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

from testbed import Json, gpushare, hami, volcano
from testbed.manifests import GPU, GPU_CORES, GPU_MEMORY, GPU_MEMORY_PERCENT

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
SLICE_RESOURCES = (
    *(GPU_MEMORY, GPU_MEMORY_PERCENT, GPU_CORES),
    *(volcano.VGPU_MEMORY, volcano.VGPU_MEMORY_PERCENT, volcano.VGPU_CORES),
    volcano.OLDER_GPU_MEMORY,
)
WHOLE_PERCENT = 100
MEMORY_UNITS = "memory_units"  # Of a card that is known by its index, as its plugin counts.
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
    for card in _listed_cards(node):
        books.update(_card_books(name, card.id, card.memory_mib, card.cores, card.slots))
    for index, size in enumerate(gpushare_cards(node)):
        books.update(_gpushare_books(name, gpushare.Share(index, size), slots=size))
    for index, size in enumerate(_older_volcano_cards(node)):
        books.update(_older_volcano_books(name, index, size, WHOLE_PERCENT, slots=max(1, size)))
    return books


def _listed_cards(node: Json) -> list[hami.Card]:
    """A plugin that was replaced leaves its inventory behind, and offers nothing."""
    annotations = node["metadata"].get("annotations", {})
    offered = node["status"].get("allocatable", {})
    hami_serves = hami.INVENTORY in annotations and _amount(offered, GPU)
    volcano_serves = _amount(offered, volcano.VGPU_NUMBER)
    has_other_plugin = hami.INVENTORY in annotations or _amount(offered, GPU)
    inventory = annotations.get(volcano.VGPU_INVENTORY)
    if inventory and not hami_serves and (volcano_serves or not has_other_plugin):
        return volcano.decode_vgpu_inventory(inventory)
    return hami.decode_inventory(annotations.get(hami.INVENTORY, ""))


def _older_volcano_cards(node: Json) -> list[int]:
    """The size of each, which is 0 where the plugin hands out only whole cards."""
    offered = node["status"].get("capacity", {})
    count = _amount(offered, volcano.OLDER_GPU_NUMBER)
    return [_amount(offered, volcano.OLDER_GPU_MEMORY) // count for _ in range(count)]


def gpushare_cards(node: Json) -> list[int]:
    """The size of each, in the plugin's unit. Only allot's agent tells unequal cards apart."""
    if listed := node["metadata"].get("annotations", {}).get(gpushare.AGENTS_INVENTORY):
        return [card.memory_mib for card in hami.decode_inventory(listed)]
    offered = _node_books("", node["status"].get("capacity", {}))
    memory, count = (offered[Account("", name)] for name in (gpushare.MEMORY, gpushare.COUNT))
    return [memory // count] * count if memory and count else []


def memory_unit_mib(node: Json) -> int:
    """Nothing names the unit, but no card is smaller than a GiB."""
    sizes = gpushare_cards(node) + _older_volcano_cards(node)
    return MIB_PER_GIB if max(sizes, default=0) < MIB_PER_GIB else 1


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
    books += _older_volcano_charge(pod)
    return books + _node_books(node, spec.get("overhead", {}) | {"pods": "1"})


def _older_volcano_charge(pod: Json) -> Books:
    """The record names only cards, so the request gives the amounts. A whole card is its cores."""
    spec, node = pod["spec"], pod["spec"]["nodeName"]
    containers = spec.get("initContainers", []) + spec["containers"]

    def most_asked(resource: str) -> int:
        account = Account(node, resource)
        amounts = [Books({account: _amount(_asked(each), resource)}) for each in containers]
        return _peak(spec, amounts)[account]

    indexes = volcano.older_indexes_of(pod)
    if indexes and most_asked(volcano.OLDER_GPU_NUMBER):
        return total(_older_volcano_books(node, index, 0, WHOLE_PERCENT) for index in indexes)
    if len(indexes) == 1 and (memory := most_asked(volcano.OLDER_GPU_MEMORY)):
        return _older_volcano_books(node, indexes[0], memory, 0)
    return Books()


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
    grants = itertools.chain(_vgpu_grants(pod) or hami.grants_of(pod), itertools.repeat([]))
    return [
        _resized_requests(pod, container)
        + total(_card_books(spec["nodeName"], *grant, slots=1) for grant in granted)
        for container, granted in zip(containers, grants, strict=False)
    ]


def _vgpu_grants(pod: Json) -> list[list[hami.Grant]]:
    """For every container, as HAMi would list them. Volcano lists only those that ask."""
    spec, entries = pod["spec"], volcano.vgpu_grants_of(pod)
    asks = [
        any(_amount(_asked(each), name) for name in (volcano.VGPU_NUMBER, volcano.VGPU_MEMORY))
        for each in spec["containers"]
    ]
    if not entries or len(entries) != sum(asks):
        return []
    asks = [False] * len(spec.get("initContainers", [])) + asks
    return [entries.pop(0) if does else [] for does in asks]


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
    return _node_books(node, _asked(owner))


def _asked(owner: Json) -> dict[str, str]:
    return dict(owner.get("resources", {}).get("requests", {}))


def _amount(resources: dict[str, str], name: str) -> int:
    return math.ceil(parse_quantity(resources.get(name, "0")))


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
        {Account(node, MEMORY_UNITS, card): share.amount, Account(node, "slots", card): slots}
    )


def _older_volcano_books(node: str, index: int, memory: int, cores: int, slots: int = 1) -> Books:
    amounts = {MEMORY_UNITS: memory, "cores": cores, "slots": slots}
    return Books({Account(node, name, str(index)): amount for name, amount in amounts.items()})


def _card_books(node: str, card: str, memory_mib: int, cores: int, slots: int) -> Books:
    amounts = {"memory_mib": memory_mib, "cores": cores, "slots": slots}
    return Books({Account(node, resource, card): amount for resource, amount in amounts.items()})
