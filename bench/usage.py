"""The CPU time and memory that another process has used."""

import contextlib
import ctypes
import os
import time
from pathlib import Path

from testbed.waiting import wait_until

KIB_PER_MIB = 1024
MILLISECONDS_PER_SECOND = 1000
QUIET_WINDOW_SECONDS = 1.0
QUIET_SHARE_OF_A_CORE = 0.01


def cpu_seconds(pid: int) -> float:
    """User and system time of all threads. /proc would round it to clock ticks."""
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


def peak_memory_mib(pid: int) -> float:
    return _memory_mib(pid)["VmHWM"]


def peak_private_memory_mib(pid: int) -> float:
    """Linux keeps a peak only of all that is resident, so the files' pages are taken off that."""
    memory = _memory_mib(pid)
    return memory["VmHWM"] - memory["RssFile"]


def private_memory_mib(pid: int) -> float:
    """What it has now, swapped or not, without the pages of files."""
    memory = _memory_mib(pid)
    return memory["RssAnon"] + memory["VmSwap"]


def _memory_mib(pid: int) -> dict[str, float]:
    rows = map(str.split, Path(f"/proc/{pid}/status").read_text().splitlines())
    return {row[0].rstrip(":"): int(row[1]) / KIB_PER_MIB for row in rows if row[-1] == "kB"}


def with_children(pid: int) -> list[int]:
    family = [pid]
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):  # It has ended meanwhile.
            if f"\nPPid:\t{pid}\n" in status.read_text():
                family.append(int(status.parent.name))
    return family


def wait_until_quiet(pid: int) -> None:
    def is_quiet() -> bool:
        before = cpu_seconds(pid)
        time.sleep(QUIET_WINDOW_SECONDS)
        return cpu_seconds(pid) - before < QUIET_WINDOW_SECONDS * QUIET_SHARE_OF_A_CORE

    wait_until(is_quiet, f"process {pid} to go quiet")
