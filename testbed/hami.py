"""HAMi's annotations: a node's inventory of cards, and a pod's record of the cards it was given."""

import enum
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from testbed import Json

INVENTORY = "hami.io/node-nvidia-register"
RECORD = "hami.io/vgpu-devices-allocated"
MODE = "hami-core"


@dataclass(frozen=True)
class Card:
    id: str
    memory_mib: int = 16000
    model: str = "NVIDIA A100"
    slots: int = 10
    cores: int = 100
    numa: int = 0
    healthy: bool = True


class Grant(NamedTuple):
    """One container's share of one card."""

    card: str
    memory_mib: int
    cores: int = 0


class Encoding(enum.Enum):
    SEVEN_FIELDS = enum.auto()  # HAMi 2.3 and 2.4
    NINE_FIELDS = enum.auto()  # HAMi 2.5 to 2.7
    JSON = enum.auto()  # HAMi 2.8 and later


def encode_inventory(cards: Sequence[Card], encoding: Encoding = Encoding.JSON) -> str:
    entries = [_entry(card, index) for index, card in enumerate(cards)]
    if encoding is Encoding.JSON:
        # HAMi omits zero and false values.
        return json.dumps([{key: value for key, value in e.items() if value} for e in entries])
    if encoding is Encoding.SEVEN_FIELDS:
        for entry in entries:
            del entry["index"], entry["mode"]
    return "".join(",".join(map(_text_field, entry.values())) + ":" for entry in entries)


def decode_inventory(text: str) -> list[Card]:
    """The cards of an inventory in any encoding, or none if it is unreadable."""
    try:
        if text.startswith("["):
            return [_card_from_json(entry) for entry in json.loads(text)]
        return [_card_from_text(entry) for entry in text.split(":") if entry]
    except ValueError:
        return []


def encode_record(*containers: Sequence[Grant]) -> str:
    return "".join(
        "".join(f"{card},NVIDIA,{memory},{cores}:" for card, memory, cores in grants) + ";"
        for grants in containers
    )


def grants_of(pod: Json) -> list[list[Grant]]:
    """A pod's grants by container, init containers first, or none if its record is unreadable."""
    containers = pod["metadata"].get("annotations", {}).get(RECORD, "").split(";")[:-1]
    try:
        return [decode_grants(entry) for entry in containers]
    except ValueError:
        return []


def decode_grants(entry: str) -> list[Grant]:
    """One container's part of a record. Raises ValueError if it is unreadable."""
    return [_grant(text) for text in entry.split(":") if text]


def _entry(card: Card, index: int) -> Json:
    """The keys are in the order of the text encodings' fields."""
    return {
        "id": card.id,
        "count": card.slots,
        "devmem": card.memory_mib,
        "devcore": card.cores,
        "type": card.model,
        "numa": card.numa,
        "health": card.healthy,
        "index": index,
        "mode": MODE,
    }


def _text_field(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _card_from_json(entry: Json) -> Card:
    return Card(
        id=entry["id"],
        memory_mib=entry.get("devmem", 0),
        model=entry.get("type", ""),
        slots=entry.get("count", 0),
        cores=entry.get("devcore", 0),
        numa=entry.get("numa", 0),
        healthy=entry.get("health", False),
    )


def _card_from_text(text: str) -> Card:
    card, slots, memory, cores, model, numa, health, *_ = text.split(",")
    return Card(card, int(memory), model, int(slots), int(cores), int(numa), health == "true")


def _grant(text: str) -> Grant:
    """A MIG slot, such as GPU-a1[0-3], is a share of its card."""
    card, _vendor, memory, cores = text.split(",")
    return Grant(card.partition("[")[0], int(memory), int(cores))
