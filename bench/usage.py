"""The CPU time and memory that another process has used."""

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
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    fields = dict(line.split(":", maxsplit=1) for line in lines)
    return int(fields["VmHWM"].split()[0]) / KIB_PER_MIB


def wait_until_quiet(pid: int) -> None:
    def is_quiet() -> bool:
        before = cpu_seconds(pid)
        time.sleep(QUIET_WINDOW_SECONDS)
        return cpu_seconds(pid) - before < QUIET_WINDOW_SECONDS * QUIET_SHARE_OF_A_CORE

    wait_until(is_quiet, f"process {pid} to go quiet")
