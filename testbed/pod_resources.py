"""Uses up the calls that the kubelet's pod-resources service allows, as a busy exporter might."""

import socket
import struct
from pathlib import Path
from typing import BinaryIO

from testbed.waiting import PATIENCE_SECONDS

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
END_STREAM, END_HEADERS = 1, 4
FRAME_HEAD = struct.Struct(">3sBBI")
WIDE_WINDOW = (1 << 30).to_bytes(4)
EMPTY_MESSAGE = bytes(5)
BATCH = 50  # The kubelet allows 10 at once.
REQUEST = {
    b":method": b"POST",
    b":scheme": b"http",
    b":path": b"/v1.PodResourcesLister/List",
    b":authority": b"localhost",
    b"content-type": b"application/grpc",
}


def crowd(path: Path, batches: int) -> int:
    """Lists the pods as fast as the kubelet answers. Returns how many calls it refused."""
    fields = b"".join(b"\0%c%s%c%s" % (len(k), k, len(v), v) for k, v in REQUEST.items())
    streams = iter(range(1, 2 * BATCH * batches, 2))
    refused = 0
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(str(path))
        connection.sendall(PREFACE + _frame(SETTINGS) + _frame(WINDOW_UPDATE, WIDE_WINDOW))
        for _ in range(batches):
            connection.sendall(b"".join(_call(fields, next(streams)) for _ in range(BATCH)))
            refused += BATCH - _count_answers(replies)
    return refused


def _frame(kind: int, payload: bytes = b"", flags: int = 0, stream: int = 0) -> bytes:
    return FRAME_HEAD.pack(len(payload).to_bytes(3), kind, flags, stream) + payload


def _call(fields: bytes, stream: int) -> bytes:
    head = _frame(HEADERS, fields, END_HEADERS, stream)
    return head + _frame(DATA, EMPTY_MESSAGE, END_STREAM, stream)


def _count_answers(replies: BinaryIO) -> int:
    """Reads until a batch has ended. A refusal has no data."""
    answered, ended = set(), 0
    while ended < BATCH:
        length, kind, flags, stream = FRAME_HEAD.unpack(replies.read(FRAME_HEAD.size))
        replies.read(int.from_bytes(length))
        if kind == DATA:
            answered.add(stream)
        ended += kind == HEADERS and bool(flags & END_STREAM)
    return len(answered)
