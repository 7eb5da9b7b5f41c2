"""Child processes and scratch folders that never outlive this process, even if it is killed."""

import contextlib
import ctypes
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

from testbed import LOOPBACK, waiting

PR_SET_PDEATHSIG = 1
LOG_TAIL_LINES = 40
MEMORY_FILESYSTEM = Path("/dev/shm")
# etcd alone preallocates 128 MiB, and a container's /dev/shm often holds only 64.
SCRATCH_BYTES_NEEDED = 1 << 30

T = TypeVar("T")

_prctl = ctypes.CDLL(None).prctl


def _die_with_parent() -> None:
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def isolated_environment(home: Path) -> dict[str, str]:
    """This environment without anything that could lead a child to the user's own cluster."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("KUBE", "ETCD")) and not name.lower().endswith("_proxy")
    }
    return inherited | {"HOME": str(home)}


class Process:
    """A child with its output in a log file.

    Start it from the main thread: Linux kills it when the thread that started it ends.
    """

    def __init__(
        self, command: Sequence[str | Path], log_file: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.command = command
        self.log_file = log_file
        with log_file.open("wb") as log:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=isolated_environment(log_file.parent) | dict(env or {}),
                start_new_session=True,  # Ctrl-C reaches only us, and we stop children in order.
                preexec_fn=_die_with_parent,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        return self._child.pid

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def log_tail(self) -> str:
        return "\n".join(self.log().splitlines()[-LOG_TAIL_LINES:])

    def check_alive(self) -> None:
        if (status := self._child.poll()) is not None:
            raise ChildProcessError(
                f"{self.log_file.stem} exited with {status}:\n{self.log_tail()}"
            )

    def wait_until(self, probe: Callable[[], T | None], what: str) -> T:
        """Wait for something this process should bring about, failing at once if it exits."""

        def probe_while_alive() -> T | None:
            self.check_alive()
            return probe()

        return waiting.wait_until(probe_while_alive, lambda: f"{what}:\n{self.log_tail()}")

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def wait_for_exit(self) -> int:
        return self._child.wait(waiting.PATIENCE_SECONDS)

    def stop(self, number: signal.Signals = signal.SIGTERM) -> int:
        """Send a signal and return the exit status."""
        self.send(number)
        return self.wait_for_exit()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder, in memory where there is room, as etcd syncs every write."""
    folder = tempfile.mkdtemp(prefix="allot-", dir=_roomy_memory_filesystem())
    # The shell's input closes however this process ends, which no handler of ours could promise.
    remover = ["sh", "-c", 'read -r _; rm -rf -- "$0"', folder]
    with subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)


def _roomy_memory_filesystem() -> Path | None:
    if not os.access(MEMORY_FILESYSTEM, os.W_OK):
        return None
    usage = os.statvfs(MEMORY_FILESYSTEM)
    return MEMORY_FILESYSTEM if usage.f_bavail * usage.f_frsize >= SCRATCH_BYTES_NEEDED else None


def reserve_port() -> int:
    """A loopback port for a child that listens with SO_REUSEADDR.

    The port is left in TIME_WAIT, so for a minute the kernel gives it to nobody else.
    """
    with socket.create_server((LOOPBACK, 0)) as listener:
        port: int = listener.getsockname()[1]
        with socket.create_connection((LOOPBACK, port)):
            listener.accept()[0].close()
    return port


def exit_on_signals() -> None:
    """Turn Ctrl-C, SIGTERM and a closed terminal into a KeyboardInterrupt, once."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def interrupt(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)  # A second one must not cut the clean-up short.
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
