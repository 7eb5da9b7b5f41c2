"""Calls a device plugin as the kubelet would, for the calls that a kubelet cannot be made to."""

import json
import re
import struct
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from testbed.waiting import PATIENCE_SECONDS

ALLOCATE_URL = "http://localhost/v1beta1.DevicePlugin/Allocate"
PREFIX = struct.Struct(">BI")  # Whether the message is compressed, and its length.
LENGTH_DELIMITED = 2
ENV_FIELD, MOUNTS_FIELD = 1, 2


class RefusedError(Exception):
    pass


class Outfit(NamedTuple):
    env: dict[str, str]
    mounts: dict[str, str]  # The host's paths, by the container's.


def allocate(socket: Path, *containers: Sequence[str]) -> list[Outfit]:
    """One call, with the device ids of each container."""
    request = b"".join(
        _field(b"".join(_field(each.encode()) for each in ids)) for ids in containers
    )
    return [
        Outfit(_pairs(answer, ENV_FIELD), _pairs(answer, MOUNTS_FIELD))
        for answer in _values(_call(socket, request), 1)
    ]


def checkpointed_ids(checkpoint: Path, uid: str, container: str) -> list[str]:
    return [
        device
        for entry in json.loads(checkpoint.read_text())["Data"]["PodDeviceEntries"]
        if (entry["PodUID"], entry["ContainerName"]) == (uid, container)
        for devices in entry["DeviceIDs"].values()
        for device in devices
    ]


def _call(socket: Path, request: bytes) -> bytes:
    command = ["curl", "--silent", "--http2-prior-knowledge", "--unix-socket", str(socket)]
    command += ["--header", "content-type: application/grpc", "--data-binary", "@-"]
    command += ["--noproxy", "*", "--dump-header", "/dev/stderr", ALLOCATE_URL]
    body = PREFIX.pack(0, len(request)) + request
    done = subprocess.run(
        command, input=body, capture_output=True, check=True, timeout=PATIENCE_SECONDS
    )
    trailers = dict(re.findall(r"(grpc-\w+): *(\S*)", done.stderr.decode()))
    if trailers["grpc-status"] != "0":
        raise RefusedError(unquote(trailers["grpc-message"]))
    return done.stdout[PREFIX.size :]


def _field(value: bytes) -> bytes:
    """Every field of the request has the number 1."""
    head, length = [1 << 3 | LENGTH_DELIMITED], len(value)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + value


def _varint(stream: Iterator[int]) -> int:
    byte = next(stream)
    return byte if byte < 0x80 else byte & 0x7F | _varint(stream) << 7


def _values(message: bytes, number: int) -> Iterator[bytes]:
    stream = iter(message)
    for tag in stream:
        amount = _varint(stream)
        if tag & 7 == LENGTH_DELIMITED:
            value = bytes(next(stream) for _ in range(amount))
            if tag >> 3 == number:
                yield value


def _pairs(message: bytes, number: int) -> dict[str, str]:
    return {
        next(_values(pair, 1)).decode(): next(_values(pair, 2), b"").decode()
        for pair in _values(message, number)
    }
