"""What device plugins answered to Allocate, as the kubelet keeps it in its checkpoint."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ENV, MOUNTS, ANNOTATIONS, CDI_DEVICES = 1, 2, 4, 5
LENGTH_DELIMITED = 2
MORE = 0x80


class Outfit(NamedTuple):
    ids: list[str]
    env: dict[str, str]
    mounts: dict[str, str]  # The host's paths, by the container's.
    annotations: dict[str, str]
    cdi_devices: list[str]


def outfits(checkpoint: Path, pod_uid: str) -> dict[str, Outfit]:
    """By container."""
    entries = json.loads(checkpoint.read_text())["Data"]["PodDeviceEntries"] or []
    return {
        entry["ContainerName"]: _outfit(entry["DeviceIDs"], base64.b64decode(entry["AllocResp"]))
        for entry in entries
        if entry["PodUID"] == pod_uid
    }


def _outfit(ids_by_numa_node: dict[str, list[str]], answer: bytes) -> Outfit:
    def records(wanted: int) -> list[dict[int, bytes]]:
        return [dict(_fields(body)) for number, body in _fields(answer) if number == wanted]

    def pairs(wanted: int) -> dict[str, str]:
        return {each[1].decode(): each.get(2, b"").decode() for each in records(wanted)}

    ids = sorted(each for group in ids_by_numa_node.values() for each in group)
    cdi_devices = [each[1].decode() for each in records(CDI_DEVICES)]
    return Outfit(ids, pairs(ENV), pairs(MOUNTS), pairs(ANNOTATIONS), cdi_devices)


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The texts and messages in a protobuf message whose other fields are varints."""
    stream = iter(message)
    while tag := _varint(stream):
        value = _varint(stream)
        if tag & 7 == LENGTH_DELIMITED:
            yield tag >> 3, bytes(next(stream) for _ in range(value))


def _varint(stream: Iterator[int]) -> int:
    """0 at the end."""
    value = 0
    for position, byte in enumerate(stream):
        value |= (byte & ~MORE) << 7 * position
        if not byte & MORE:
            break
    return value
