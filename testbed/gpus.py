"""Cards for the stand-in libnvidia-ml.so.1. A change shows in the library's next call.

tests/stand_ins/nvml/facts.h describes the folder that the two share.
"""

import itertools
import os
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from testbed import REPOSITORY

VARIABLE = "ALLOT_STAND_IN_GPUS"
LIBRARY = "libnvidia-ml.so.1"
MIB = 1 << 20
EVERY_CALL = "*"
NO_INSTANCE = 0xFFFFFFFF
DOUBLE_BIT_EVENT, XID_EVENT = 2, 8
SWITCH_BUS_ID = "00000000:FF:00.0"
COMPUTE_SLICES = (1, 2, 3, 4, 7)  # By the id of a compute profile.
PCI_VENDOR = "0x10de"
PCI_CLASS_VGA, PCI_CLASS_3D = "0x030000", "0x030200"

Fact = str | int | None


class Failure(IntEnum):
    NOT_SUPPORTED = 3
    NO_PERMISSION = 4
    VERSION_MISMATCH = 18
    UNKNOWN = 999


@dataclass(frozen=True)
class Profile:
    name: str
    number: int
    id: int
    slices: int
    most: int
    multiprocessors: int
    memory_mib: int
    size: int
    starts: tuple[int, ...]

    def as_fact(self) -> str:
        copy_engines, decoders = self.slices, self.slices // 2
        columns = (self.id, self.slices, self.most, self.multiprocessors, self.memory_mib)
        return " ".join(map(str, (*columns, copy_engines, decoders, self.size, *self.starts)))


@dataclass(frozen=True)
class Model:
    name: str
    memory_mib: int
    compute: tuple[int, int]
    profiles: tuple[Profile, ...] = ()
    drives_displays: bool = False


T4 = Model("Tesla T4", 15360, (7, 5))
RTX_4090 = Model("NVIDIA GeForce RTX 4090", 24564, (8, 9), drives_displays=True)
A100 = Model(
    "NVIDIA A100-SXM4-40GB",
    40960,
    (8, 0),
    (
        Profile("1g.5gb", 0, 19, 1, 7, 14, 4864, 1, (0, 1, 2, 3, 4, 5, 6)),
        Profile("1g.5gb+me", 7, 20, 1, 1, 14, 4864, 1, (0, 1, 2, 3, 4, 5, 6)),
        Profile("1g.10gb", 9, 15, 1, 4, 14, 9984, 2, (0, 2, 4, 6)),
        Profile("2g.10gb", 1, 14, 2, 3, 28, 9984, 2, (0, 2, 4)),
        Profile("3g.20gb", 2, 9, 3, 2, 42, 20096, 4, (0, 4)),
        Profile("4g.20gb", 3, 5, 4, 1, 56, 20096, 4, (0,)),
        Profile("7g.40gb", 4, 0, 7, 1, 98, 40320, 8, (0,)),
    ),
)

# Card.set() changes these. None makes one unsupported.
IDLE_READINGS: dict[str, Fact] = {
    "temperature": 35,
    "memory_temperature": 40,
    "power_milliwatts": 55_000,
    "energy_millijoules": 9_000_000_000,
    "sm_clock": 1410,
    "memory_clock": 1215,
    "utilization": 0,
    "memory_utilization": 0,
    "encoder_utilization": 0,
    "decoder_utilization": 0,
    "used_bytes": 0,
    "reserved_bytes": 0,
    "pcie_replays": 0,
    "corrected_rows": 0,
    "uncorrected_rows": 0,
    "row_remap_pending": 0,
    "row_remap_failed": 0,
    "retirement_pending": 0,
    "uncorrected_errors": 0,
    "recovery_action": 0,
}


def library(*, old: bool = False) -> Path:
    """The stand-in. The old one lacks what drivers have gained since MIG came."""
    build = Path(os.environ.get("ALLOT_BUILD") or REPOSITORY / "build").resolve()
    path = build / "tests" / "stand_ins" / ("old" if old else "") / LIBRARY
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist: run `make test`, or set ALLOT_BUILD")
    return path


def _replace(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(text)
    draft.replace(path)


class _Facts:
    """What a card and the driver have in common: a file of facts, and calls that go wrong."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.facts: dict[str, Fact] = {}

    def set(self, **facts: Fact) -> None:
        self.facts |= facts
        lines = (f"{key}={value}\n" for key, value in self.facts.items() if value is not None)
        _replace(self.folder / "facts", "".join(lines))

    def hang(self, function: str = EVERY_CALL, *, for_good: bool = False) -> None:
        """Calls return after mend(), except those that began to hang for good."""
        self.set(hang=function, hang_for_good=int(for_good))

    def fail(self, function: str = EVERY_CALL, failure: Failure = Failure.UNKNOWN) -> None:
        self.set(fail=function, fail_with=failure.value)

    def mend(self) -> None:
        self.set(hang=None, fail=None)


@dataclass(frozen=True)
class Instance:
    uuid: str | None  # None for a GPU instance with no compute instance.
    profile: str
    start: int
    gpu_instance: int
    compute_instance: int | None


class Card(_Facts):
    def __init__(self, folder: Path, model: Model, uuid: str, bus_id: str) -> None:
        super().__init__(folder)
        self.model, self.uuid, self.bus_id = model, uuid, bus_id
        self._lives = itertools.count(1)
        self._links = itertools.count()

    def xid(self, number: int, instance: Instance | None = None) -> None:
        if instance and instance.compute_instance is not None:
            self._event(XID_EVENT, number, instance.gpu_instance, instance.compute_instance)
        else:
            self._event(XID_EVENT, number, NO_INSTANCE, NO_INSTANCE)

    def double_bit_error(self) -> None:
        self._event(DOUBLE_BIT_EVENT, 0, NO_INSTANCE, NO_INSTANCE)

    def lose(self) -> None:
        """It falls off the bus: it is still counted, but every call about it fails."""
        self.set(lost=1, life=next(self._lives))

    def remove(self) -> None:
        """The driver no longer counts it, so later cards get lower indices."""
        self.set(lost=1, removed=1, life=next(self._lives))

    def restore(self) -> None:
        """Only a process that starts NVML from now on can reach it."""
        self.set(lost=None, removed=None, life=next(self._lives))

    def link(self, other: "Card | None", count: int) -> None:
        """Adds NVLinks to another card, or with None to the machine's NVSwitch."""
        self._add_links(other.bus_id if other else SWITCH_BUS_ID, count)
        if other:
            other._add_links(self.bus_id, count)

    def set_mig(self, *, enabled: bool) -> None:
        self.set(mig=int(enabled))

    def add_instance(
        self, profile: str, start: int, compute_slices: tuple[int, ...] | None = None
    ) -> Instance:
        """Returns the first compute instance. By default there is one, which fills the profile."""
        kind = next(each for each in self.model.profiles if each.name == profile)
        number = next(n for n in itertools.count(1) if not (self.folder / f"gi{n}").exists())
        for part, slices in enumerate((kind.slices,) if compute_slices is None else compute_slices):
            _replace(self.folder / f"gi{number}.ci{part}", str(COMPUTE_SLICES.index(slices)))
        _replace(self.folder / f"gi{number}", f"{kind.id} {start} {kind.size}")
        return self._instances_in(number)[0]

    def remove_instance(self, instance: Instance) -> None:
        """Removes its whole GPU instance."""
        name = f"gi{instance.gpu_instance}"
        for path in (self.folder / name, *self.folder.glob(f"{name}.*")):
            path.unlink()

    def set_busy(self, instance: Instance, *, busy: bool = True) -> None:
        marker = self.folder / f"gi{instance.gpu_instance}.ci{instance.compute_instance}.busy"
        if busy:
            marker.touch()
        else:
            marker.unlink()

    def instances(self) -> list[Instance]:
        """Those that exist now, whoever made them, by placement."""
        numbers = (int(path.name[2:]) for path in self.folder.glob("gi*") if not path.suffix)
        found = (each for number in numbers for each in self._instances_in(number))
        return sorted(found, key=lambda each: each.start)

    def _instances_in(self, number: int) -> list[Instance]:
        try:
            profile_id, start, _ = map(int, (self.folder / f"gi{number}").read_text().split())
        except FileNotFoundError:
            return []
        name = next(each.name for each in self.model.profiles if each.id == profile_id)
        parts = sorted(int(path.name[-1]) for path in self.folder.glob(f"gi{number}.ci?"))
        tail = self.uuid.rpartition("-")[2][:12]
        return [
            Instance(f"MIG-{number:08x}-{part:04x}-4000-8000-{tail}", name, start, number, part)
            for part in parts
        ] or [Instance(None, name, start, number, None)]

    def _add_links(self, bus_id: str, count: int) -> None:
        self.set(**{f"link{next(self._links)}": bus_id for _ in range(count)})

    def _event(self, *columns: int) -> None:
        with (self.folder / "events").open("a") as events:
            events.write(" ".join(map(str, columns)) + "\n")


class Gpus(_Facts):
    """A machine's driver and cards. A program sees them when it has `env` and the library."""

    def __init__(self, folder: Path, *, loaded: bool = True) -> None:
        super().__init__(folder)
        self.cards: list[Card] = []
        self.sysfs = folder / "sys"
        self.driver_root = folder / "driver"
        self.env = {VARIABLE: str(folder)}
        self.flags = (f"--nvidia-driver-root={self.driver_root}", f"--sysfs-root={self.sysfs}")
        _replace(self.sysfs / "class/dmi/id/product_name", "Stand-in Server\n")
        if loaded:
            self.install()
            self.load()

    def install(self, *, old: bool = False) -> None:
        """Puts the library under `driver_root`."""
        path = self.driver_root / "usr/lib64" / LIBRARY
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name("draft")
        draft.write_bytes(library(old=old).read_bytes())
        draft.replace(path)

    def load(self, version: str = "570.86.15", cuda: int = 12080) -> None:
        """As if the kernel's module had been loaded."""
        self.set(version=version, cuda=cuda)

    def unload(self) -> None:
        (self.folder / "facts").unlink()

    def add(
        self,
        model: Model = T4,
        *,
        memory_mib: int | None = None,
        numa: int = 0,
        mig: bool = False,
        uuid: str | None = None,
        **facts: Fact,
    ) -> Card:
        """Among the facts are the readings, `pcie_switch`, `clique` and `cluster_byte`."""
        slot = len(self.cards)
        uuid = uuid or f"GPU-00000000-0000-4000-8000-{slot:012x}"
        bus_id = f"00000000:{0x1A + slot:02X}:00.0"
        device = self.sysfs / "bus/pci/devices" / bus_id[4:].lower()
        _replace(device / "vendor", f"{PCI_VENDOR}\n")
        _replace(device / "numa_node", f"{numa}\n")
        _replace(device / "class", f"{PCI_CLASS_VGA if model.drives_displays else PCI_CLASS_3D}\n")
        card = Card(self.folder / str(slot), model, uuid, bus_id)
        card.facts = IDLE_READINGS | {
            "uuid": uuid,
            "name": model.name,
            "bus_id": bus_id,
            "minor": slot,
            "numa": numa,
            "life": 0,
            "total_bytes": (memory_mib or model.memory_mib) * MIB,
            "compute_major": model.compute[0],
            "compute_minor": model.compute[1],
            "mig": int(mig) if model.profiles else None,
        }
        card.facts |= {f"profile{each.number}": each.as_fact() for each in model.profiles}
        card.set(**facts)
        self.cards.append(card)
        return card
