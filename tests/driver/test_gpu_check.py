"""`make gpu-check`, with stand-ins for both the driver and nvidia-smi."""

import os
import subprocess
import sys

import pytest

from testbed import REPOSITORY
from testbed.allot import binary
from testbed.gpus import A100

SCRIPT = REPOSITORY / "scripts/gpu_check.py"

# Answers from files that are named after the question.
NVIDIA_SMI = """#!/bin/sh
answer="${0%/*}/${1##*[,-]}"
[ -f "$answer" ] || exit 2
while IFS= read -r line; do printf '%s\\n' "$line"; done <"$answer"
"""


@pytest.fixture
def answers(gpus):
    first, second = gpus.add(A100, mig=True), gpus.add(A100)
    first.link(second, 12)
    instance = first.add_instance("3g.20gb", 4)
    fields = {
        "index": (0, 1),
        "name": (A100.name,) * 2,
        "pci.bus_id": (first.bus_id, second.bus_id),
        "driver_version": ("570.86.15",) * 2,
        "memory.total": (40960,) * 2,
        "mig.mode.current": ("Enabled", "Disabled"),
        "temperature.gpu": (38, "[N/A]"),
    }
    return {name: f"{first.uuid}, {a}\n{second.uuid}, {b}\n" for name, (a, b) in fields.items()} | {
        "L": f"GPU 0: {A100.name} (UUID: {first.uuid})\n"
        f"  MIG 3g.20gb     Device  0: (UUID: {instance.uuid})\n"
        f"GPU 1: {A100.name} (UUID: {second.uuid})\n",
        "topo": "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV12\t0-15\nGPU1\tNV12\t X \t0-15\n",
    }


def check(gpus, answers, command=(SCRIPT,)):
    """With `answers` None there is no nvidia-smi. Returns the status and the output."""
    folder = gpus.folder / "bin"
    folder.mkdir()
    if answers is not None:
        for name, text in (answers | {"nvidia-smi": NVIDIA_SMI}).items():
            (folder / name).write_text(text)
        (folder / "nvidia-smi").chmod(0o755)
    env = gpus.env | {"PATH": str(folder), "NVIDIA_DRIVER_ROOT": str(gpus.driver_root)}
    program = (binary(),) if command == (SCRIPT,) else ()
    result = subprocess.run(
        [sys.executable, *command, *program, "--seconds=0"],
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return result.returncode, result.stdout


def test_a_kit_passes_where_the_two_agree(gpus, answers, tmp_path):
    kit = tmp_path / "kit"
    subprocess.run([sys.executable, SCRIPT, binary(), "--pack", kit], check=True)
    assert list(kit.glob("lib/libjansson*"))
    assert not list(kit.glob("lib/libc.so*"))
    status, output = check(gpus, answers, (kit / "gpu_check.py",))
    assert (status, output.splitlines()[-1]) == (0, "20 passed, 0 failed, 3 skipped"), output


def test_each_difference_and_fault_is_named(gpus, answers):
    gpus.cards[1].set(total_bytes=1 << 30, row_remap_failed=1)
    gpus.cards[0].add_instance("1g.5gb", 0)
    status, output = check(gpus, answers)
    failures = [line[6:].partition(":")[0] for line in output.splitlines() if line[:4] == "FAIL"]
    assert (status, failures) == (1, ["card 0 instances", "card 1 memory.total", "faults"])


@pytest.mark.parametrize("answers", [None, {"L": "No devices were found\n"}])
def test_it_fails_without_a_gpu(gpus, answers):
    status, output = check(gpus, answers)
    assert status == 1
    assert output.startswith("gpu-check: this needs an NVIDIA GPU")
