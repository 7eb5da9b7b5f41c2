"""A container as the limiter sees it, with the agent's part played by the caller.

src/limiter/layout.h describes the files, and tests/stand_ins/tenant/main.c the program.
"""

import contextlib
import os
import struct
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

from testbed import REPOSITORY
from testbed.gpus import MIB, Gpus

VERSION = 1
CARDS_MAX = 16
LIMITS = struct.Struct("=4sIIIiI128s")
CARD_LIMITS = struct.Struct("=48sQI4x")
USAGE = struct.Struct("=4sI")
CARD_USAGE = struct.Struct("=5Q")
NEIGHBOURS = struct.Struct(f"=4sIQ{CARDS_MAX}s")
NEIGHBOURS_PERIOD_SECONDS = 0.25
LOG_WARNINGS = 2
CONTEXT_MIB = 64  # On a stand-in card.
SUCCESS, OUT_OF_MEMORY = 0, 2


class Policy(IntEnum):
    DEFAULT = 0
    FORCE = 1
    DISABLE = 2


class Contention(IntEnum):
    CONTENDED = 0
    ALONE = 1
    OUTRANKED = 2


class Slice(NamedTuple):
    uuid: str
    memory_mib: int = 0
    percent: int = 0


class Usage(NamedTuple):
    context: int
    module: int
    buffer: int
    busy_ns: int
    last_launch_ns: int


class Answer(NamedTuple):
    result: int
    value: int
    ns: int


def built(name: str) -> Path:
    path = Path(os.environ.get("ALLOT_BUILD") or REPOSITORY / "build").resolve() / name
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist: run `make limiter-stand-ins`")
    return path


def library() -> Path:
    return built("liballot-limiter.so")


def tenant_program() -> Path:
    return built("tests/stand_ins/cuda-tenant")


def driver_env(gpus: Gpus) -> dict[str, str]:
    """Gives a program the stand-in libraries, and no limiter."""
    folder = tenant_program().parent
    return gpus.env | {"LD_LIBRARY_PATH": f"{folder}:{folder / 'cuda'}"}


class Container:
    def __init__(self, root: Path, *slices: Slice, policy: Policy = Policy.DEFAULT) -> None:
        self.root = root
        self.env = {"LD_PRELOAD": str(library()), "ALLOT_LIMITER_ROOT": str(root)}
        for folder in ("usage", "neighbours"):
            (root / folder).mkdir(parents=True)
        head = LIMITS.pack(b"ALTL", VERSION, policy, LOG_WARNINGS, 1, len(slices), b"mine")
        cards = b"".join(
            CARD_LIMITS.pack(each.uuid.encode(), each.memory_mib * MIB, each.percent)
            for each in slices
        )
        (root / "limits").write_bytes(head + cards.ljust(CARDS_MAX * CARD_LIMITS.size, b"\0"))

    def usage(self, card: int = 0) -> Usage:
        with (self.root / "usage/usage").open("rb") as file:
            file.seek(USAGE.size + card * CARD_USAGE.size)
            return Usage(*CARD_USAGE.unpack(file.read(CARD_USAGE.size)))

    def tell(self, contention: Contention, *, age_seconds: int = 0) -> None:
        written_ns = time.monotonic_ns() - age_seconds * 10**9
        draft = self.root / "neighbours/draft"
        cards = bytes([contention] * CARDS_MAX)
        draft.write_bytes(NEIGHBOURS.pack(b"ALTN", VERSION, written_ns, cards))
        draft.replace(draft.with_name("mine"))

    @contextlib.contextmanager
    def kept_told(self, contention: Contention) -> Iterator[None]:
        stop = threading.Event()

        def repeat() -> None:
            while not stop.wait(NEIGHBOURS_PERIOD_SECONDS):
                self.tell(contention)

        self.tell(contention)
        thread = threading.Thread(target=repeat)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


class Tenant:
    """A running cuda-tenant. Its first answer is about its start."""

    def __init__(self, env: Mapping[str, str], command: Sequence[str | Path] = ()) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command or [tenant_program()], env=env, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.process.__exit__(None, None, None)

    def send(self, *words: object) -> None:
        print(*words, file=self.process.stdin, flush=True)

    def receive(self) -> Answer:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise ChildProcessError(f"cuda-tenant ended with {self.process.wait()}")
        return Answer(*map(int, line.split()))

    def ask(self, *words: object) -> Answer:
        self.send(*words)
        return self.receive()

    def do(self, *words: object) -> int:
        """The value of a command that must succeed."""
        answer = self.ask(*words)
        if answer.result != SUCCESS:
            raise ChildProcessError(f"{words} gave CUDA error {answer.result}")
        return answer.value

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def finish(self) -> list[str]:
        """Lets it exit, and returns the lines of its standard error."""
        _, errors = self.process.communicate()
        if self.process.returncode != 0:
            raise ChildProcessError(f"cuda-tenant ended with {self.process.returncode}: {errors}")
        return errors.splitlines()
