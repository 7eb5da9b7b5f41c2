"""Other vendors' nodes and requests, and MIG cards, as their plugins publish them.

The names are written out here, and so are a check on allot's own table.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from testbed import Json
from testbed.hami import INVENTORY, Card, Encoding, encode_inventory
from testbed.manifests import Resources, cards, node, shared_node

MIG_ALLOCATIONS = "hami.io/vgpu-mig-allocations"
ASCEND_SOFT_POD = {"huawei.com/vnpu-mode": "hami-core"}
ASCEND_SOFT_NODE = {"hami-vnpu-core": "true"}


@dataclass(frozen=True)
class Vendor:
    name: str
    stem: str
    card: Card  # Each of a node's cards is like this one.
    count: str
    memory: str = ""
    cores: str = ""
    inventory: str = ""  # Without one, the node only counts its cards.
    encoding: Encoding = Encoding.JSON

    @property
    def record(self) -> str:
        return f"hami.io/{self.stem}-devices-allocated"

    def limits(
        self, memory: int | None = None, *, count: int = 1, cores: int | None = None
    ) -> Resources:
        request = ((self.count, count), (self.memory, memory), (self.cores, cores))
        return {name: amount for name, amount in request if amount is not None}

    def node(
        self,
        name: str = "n",
        count: int = 1,
        *,
        details: Sequence[Json] = (),
        annotations: Mapping[str, str] | None = None,
    ) -> Json:
        """Its cards have the ids <node>-0, <node>-1 and so on. `details` go in their entries."""
        manifest = node(name, {self.count: count * self.card.slots})
        listed = [replace(self.card, id=f"{name}-{index}") for index in range(count)]
        text = encode_inventory(listed, self.encoding)
        inventory = {self.inventory: _with_details(text, details)} if self.inventory else {}
        manifest["metadata"]["annotations"] = {**inventory, **(annotations or {})}
        return manifest


def _with_details(inventory: str, details: Sequence[Json]) -> str:
    if not details:
        return inventory
    entries = json.loads(inventory)
    return json.dumps([entry | more for entry, more in zip(entries, details, strict=True)])


def iluvatar(chip: str) -> Vendor:
    resources = (f"iluvatar.ai/{chip}{suffix}" for suffix in ("-vgpu", ".vMem", ".vCore"))
    count, memory, cores = resources
    inventory = f"hami.io/node-{chip}-register"
    card = Card("", 32768, chip)
    return Vendor(chip, chip, card, count, memory, cores, inventory, Encoding.NINE_FIELDS)


def ascend(chip: str, memory_mib: int = 65536) -> Vendor:
    """Its plugin lists a card's AI cores, not a percentage."""
    name = f"Ascend{chip}"
    count = f"huawei.com/{name}"
    inventory = f"hami.io/node-register-{name}"
    card = Card("", memory_mib, name, cores=20)
    return Vendor(name, name, card, count, f"{count}-memory", f"{count}-core", inventory)


DCU = Vendor(
    "DCU",
    "dcu",
    Card("", 32000, "DCU-K100"),
    "hygon.com/dcunum",
    "hygon.com/dcumem",
    "hygon.com/dcucores",
    "hami.io/node-dcu-register",
    Encoding.SEVEN_FIELDS,
)
AMD = Vendor(
    "AMD",
    "amd",
    Card("", 192000, "AMD Instinct MI300X", cores=304),
    "amd.com/gpu",
    "amd.com/gpumem",
    "amd.com/gpucores",
    "hami.io/node-amd-register",
)
BIREN = Vendor(
    "Biren",
    "Biren",
    Card("", 0, "Biren", slots=1, cores=0),
    "birentech.com/gpu",
    inventory="hami.io/node-biren-register",
)
VASTAI = Vendor(
    "Vastai",
    "Vastai",
    Card("", 0, "Vastai", slots=1, cores=0),
    "vastaitech.com/va",
    inventory="hami.io/node-va-register",
)
XPU = Vendor(
    "XPU",
    "xpu",
    Card("", 98304, "XPU", slots=4),
    "kunlunxin.com/vxpu",
    "kunlunxin.com/vxpu-memory",
    inventory="hami.io/node-register-xpu",
)
GCU = Vendor("GCU", "enflame-gcu", Card("", slots=1), "enflame.com/gcu")
METAX = Vendor("Metax-GPU", "metax-gpu", Card("", slots=1), "metax-tech.com/gpu")
ILUVATAR = iluvatar("BI-V150")
ASCEND = ascend("910B3")
SLICED = (DCU, AMD, XPU, ILUVATAR, ASCEND)


def _profile(name: str, memory_mib: int, cores: int, size: int, starts: Sequence[int]) -> Json:
    placements = [{"start": start, "size": size} for start in starts]
    return {"name": name, "memoryMB": memory_mib, "core": cores, "placements": placements}


# Of an A100 with 40 GB.
MIG_PROFILES = [
    _profile("1g.5gb", 4864, 15, 1, range(7)),
    _profile("2g.10gb", 9984, 29, 2, (0, 2, 4)),
    _profile("3g.20gb", 20096, 43, 4, (0, 4)),
    _profile("7g.40gb", 40192, 100, 8, (0,)),
]
_SMALL = {"name": "1g.5gb", "core": 14, "memory": 5120}
MIG_GEOMETRIES = [
    [_SMALL | {"count": 7}],
    [{"name": "2g.10gb", "core": 28, "memory": 10240, "count": 3}, _SMALL | {"count": 1}],
    [{"name": "3g.20gb", "core": 42, "memory": 20480, "count": 2}],
    [{"name": "7g.40gb", "core": 100, "memory": 40960, "count": 1}],
]
MIG_CONFIG = {
    "nvidia": {"knownMigGeometries": [{"models": ["A100"], "allowedGeometries": MIG_GEOMETRIES}]}
}

# What a plugin adds to a card's entry.
BY_PROFILES: Json = {"mode": "mig", "migProfiles": MIG_PROFILES}
BY_GEOMETRIES: Json = {"mode": "mig"}
BY_SOFTWARE: Json = {}


def mig_node(*details: Json, name: str = "n", memory_mib: int = 40960) -> Json:
    """A node with an A100 for each of `details`."""
    manifest = shared_node(name, cards(name, len(details), memory_mib=memory_mib, slots=7))
    annotations = manifest["metadata"]["annotations"]
    annotations[INVENTORY] = _with_details(annotations[INVENTORY], details)
    return manifest


def mig_allocation(
    profile: str, start: int, size: int, *, container: int = 0, device: int = 0
) -> Json:
    """An entry of MIG_ALLOCATIONS, on the first card of the node "n"."""
    return {
        "containerIndex": container,
        "deviceIndex": device,
        "gpuUUID": "GPU-n-0",
        "profile": profile,
        "placement": {"start": start, "size": size},
    }
