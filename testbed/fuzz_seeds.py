"""What the fuzzer starts from: a few samples, and the words that each parser's source has."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass

from testbed import REPOSITORY

SAMPLES = REPOSITORY / "tests" / "fuzz" / "seeds"
DATA, HEADERS, RESET, GO_AWAY, WINDOW_UPDATE = 0, 1, 3, 7, 8
END_STREAM, END_HEADERS = 1, 4
REFUSED_STREAM = 7
USAGE_BYTES = 648
PACES_BYTES = 48 + 16 * 528  # With the mutex and the time of the last sweep before them.


def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def headers(stream: int, flags: int, fields: dict[bytes, bytes]) -> bytes:
    block = b"".join(
        bytes([0, len(name)]) + name + bytes([len(value)]) + value for name, value in fields.items()
    )
    return frame(HEADERS, END_HEADERS | flags, stream, block)


def grpc_samples() -> list[bytes]:
    body = b"\x0a\x0c\x0a\x03a-0\x12\x03a-1\x18\x01"  # A menu of two ids, or a pod and namespace.
    message = struct.pack(">BI", 0, len(body)) + body

    def request(stream: int) -> bytes:
        opening = headers(stream, 0, {b":method": b"POST", b":path": b"/a.B/C"})
        halves = frame(DATA, 0, stream, message[:3]), frame(DATA, END_STREAM, stream, message[3:])
        return opening + b"".join(halves)

    def answer(status: bytes) -> bytes:
        trailers = headers(1, END_STREAM, {b"grpc-status": status, b"grpc-message": b"why"})
        return headers(1, 0, {b":status": b"200"}) + frame(DATA, 0, 1, message) + trailers

    return [
        request(1),
        request(1) + request(3) + frame(RESET, 0, 1, bytes(4)),
        request(1) + frame(WINDOW_UPDATE, 0, 1, b"\0\0\0\1") + frame(GO_AWAY, 0, 0, bytes(8)),
        answer(b"0"),
        answer(b"9"),
        headers(1, END_STREAM, {b":status": b"000"}),
        headers(3, END_STREAM, {b":status": b"429", b"retry-after": b"1"})
        + frame(RESET, 0, 1, struct.pack(">I", REFUSED_STREAM)),
    ]


def limiter_samples() -> list[bytes]:
    usage = b"ALTU" + struct.pack("=I5Q", 1, 1 << 20, 0, 1 << 30, 10**9, 10**12)
    return [usage.ljust(USAGE_BYTES, b"\0"), usage.ljust(USAGE_BYTES + PACES_BYTES, b"\1")]


def files(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for each in patterns for path in sorted(REPOSITORY.glob(each))]


def example_samples() -> list[bytes]:
    folders = ["cluster", "teams", "jobs"]
    return [b"\n---\n".join(files(f"examples/{each}/*.yaml")) for each in folders]


def yaml_samples() -> list[bytes]:
    return [*files("examples/volcano-scheduler.conf"), "a: [é]\r\n".encode("utf-16")]


def operator_samples() -> list[bytes]:
    """The second spells out every default, so that each field is there to be changed."""
    policy, nodes, defaults = files(
        "examples/operator/policy.yaml",
        "examples/operator/nodes.yaml",
        "src/operator/operands/defaults.yaml",
    )
    spec = re.split(rb"\n\w+:\n", defaults)[1]
    whole = b"kind: ClusterPolicy\nmetadata: {name: p}\nspec:\n" + spec
    return [each + b"\n---\n" + nodes for each in (policy, whole)]


@dataclass(frozen=True)
class Target:
    bytes_max: int
    sources: str = ""  # Globs under src/, with spaces between.
    tokens: str = ""  # With spaces between.
    more_samples: Callable[[], list[bytes]] = list


TARGETS = {
    "json": Target(
        2048, "sim/dump.c", r'null true false \u0000 \ud83d \ude00 \" \\ e+ -0. {"": ]}'
    ),
    "yaml": Target(
        4096,
        "kube/kubeconfig.c node/setting*.c dialect/*conf*.c dialect/vendor_row.c",
        "--- ... &a *a <<: !!str !!binary |- >+ ? ~ 0x 0o %YAML ID= VERSION_ID=",
        yaml_samples,
    ),
    "quantity": Target(128, "base/quantity.c base/duration.c", "9223372036854775807 e- 99999999"),
    "objects": Target(12288, "dialect/*.c control/*.[ch]", "{99} (| )* ^ $", example_samples),
    "csv": Target(1024, "sim/trace.c", 'name count "" ,0 .000 sep=;'),
    "expressions": Target(128, "base/cron.c", "*/ feb sun sat 29 59 {2} {1,} (| )* [^ notin !="),
    "operator": Target(8192, "operator/*.[ch]", "100% sha256:", operator_samples),
    "grpc": Target(2048, "net/grpc*.c net/http2_session.c", "", grpc_samples),
    "http": Target(4096, "dialect/*.c control/admi*.c daemon/webhook.c"),
    "limiter": Target(USAGE_BYTES + PACES_BYTES, "", "ALTU", limiter_samples),
}


def seeds(target: str) -> list[bytes]:
    """A file of samples has a line of === between one and the next."""
    path = SAMPLES / f"{target}.txt"
    written = path.read_bytes().removesuffix(b"\n").split(b"\n===\n") if path.exists() else []
    return written + TARGETS[target].more_samples()


def dictionary(target: str) -> str:
    text = b"".join(files(*(f"src/{each}" for each in TARGETS[target].sources.split())))
    code = re.sub(rb"#include .*", b"", text)
    words = {*re.findall(rb'"([\w@:./-]{1,60})"', code), *TARGETS[target].tokens.encode().split()}
    return "".join('"\\x' + word.hex("x").replace("x", "\\x") + '"\n' for word in sorted(words))
