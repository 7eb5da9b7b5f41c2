"""Compares what `allot cards` sees with what nvidia-smi says. It changes nothing on the cards.

It needs only Python's standard library. --pack makes a kit of this script, allot and its libraries,
for a machine that cannot build them. Its glibc must be no older than that of the packing machine.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

PATIENCE_SECONDS = 120
NVLINK_SCORE = 100
TEMPERATURE_DRIFT = 15  # The two programs do not look at the same moment.
# The driver's library needs the machine's own.
GLIBC = re.compile(r"lib(c|m|dl|rt|pthread|resolv)\.so")
GPU_LINE = re.compile(r"GPU \d+: .* \(UUID: (?P<uuid>\S+)\)")
MIG_LINE = re.compile(r"\s+MIG (?P<name>\S+)\s+Device\s+\d+: \(UUID: (?P<uuid>\S+)\)")


class CannotCheckError(Exception):
    pass


class Comparison(NamedTuple):
    what: str
    ours: object
    expected: object  # None if nvidia-smi does not know.
    tolerance: int = 0

    def verdict(self) -> str:
        if self.expected is None:
            return "skip"
        if self.tolerance and isinstance(self.ours, int):
            return "ok" if abs(self.ours - int(str(self.expected))) <= self.tolerance else "FAIL"
        return "ok" if str(self.ours) == str(self.expected) else "FAIL"


def run(
    command: list[str], env: dict[str, str] | None = None, seconds: float = 0
) -> subprocess.CompletedProcess[str]:
    timeout = PATIENCE_SECONDS + seconds
    try:
        return subprocess.run(
            command, capture_output=True, text=True, env=env, timeout=timeout, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotCheckError(f"cannot run {command[0]}: {error}") from error


def nvidia_smi(*arguments: str) -> list[str]:
    """Its lines. There are none if it does not know the question."""
    result = run(["nvidia-smi", *arguments])
    return result.stdout.splitlines() if result.returncode == 0 else []


def instances_by_card() -> dict[str, list[tuple[str, str]]]:
    if not shutil.which("nvidia-smi"):
        raise CannotCheckError("this needs an NVIDIA GPU, and nvidia-smi is not on PATH")
    listing = run(["nvidia-smi", "-L"])
    cards: dict[str, list[tuple[str, str]]] = {}
    instances: list[tuple[str, str]] = []
    for line in listing.stdout.splitlines():
        if card := GPU_LINE.match(line):
            instances = cards[card["uuid"]] = []
        elif instance := MIG_LINE.match(line):
            instances.append((instance["name"], instance["uuid"]))
    if not cards:
        said = (listing.stdout + listing.stderr).strip()
        raise CannotCheckError(f"this needs an NVIDIA GPU, and nvidia-smi lists none: {said}")
    return cards


def query(field: str) -> dict[str, str]:
    """By UUID. One field at a time, because an old nvidia-smi refuses all for one it lacks."""
    lines = nvidia_smi(f"--query-gpu=uuid,{field}", "--format=csv,noheader,nounits")
    pairs = (line.partition(", ") for line in lines)
    return {uuid: value for uuid, _, value in pairs if not value.startswith(("[", "N/A"))}


def nvlinks_by_index(count: int) -> dict[int, list[int]]:
    rows = (re.match(r"GPU(\d+)\s(.*)", line) for line in nvidia_smi("topo", "-m"))
    return {
        int(row[1]): [int(cell[2:]) if cell[:2] == "NV" else 0 for cell in row[2].split()[:count]]
        for row in rows
        if row
    }


def watch(allot: Path, seconds: float) -> tuple[list[Any], str]:
    """Every state of the machine that allot printed, and its log."""
    env = dict(os.environ)
    if (allot.parent / "lib").is_dir():
        paths = (str(allot.parent / "lib"), env.get("LD_LIBRARY_PATH"))
        env["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
    result = run([str(allot), "cards", "-o", "json", f"--watch-for={seconds}s"], env, seconds)
    if result.returncode != 0:
        raise CannotCheckError(f"allot cards failed: {(result.stdout + result.stderr).strip()}")
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr.strip()


def compare_fields(machine: Any) -> Iterator[Comparison]:
    theirs: dict[str, dict[str, str]] = {}
    for card in machine["cards"]:
        mode = card["mig"] and ("Enabled" if card["mig"]["enabled"] else "Disabled")
        for field, ours, tolerance in (
            ("index", card["index"], 0),
            ("name", card["name"], 0),
            ("pci.bus_id", card["busId"], 0),
            ("driver_version", machine["driverVersion"], 0),
            ("memory.total", card["memoryMiB"], 1),
            ("compute_cap", card["computeCapability"], 0),
            ("mig.mode.current", mode, 0),
            ("temperature.gpu", card["readings"]["temperature"], TEMPERATURE_DRIFT),
        ):
            if field not in theirs:
                theirs[field] = query(field)
            expected = theirs[field].get(card["uuid"])
            yield Comparison(f"card {card['index']} {field}", ours, expected, tolerance)


def compare_layout(cards: Any, instances: dict[str, list[tuple[str, str]]]) -> Iterator[Comparison]:
    yield Comparison("cards", sorted(card["uuid"] for card in cards), sorted(instances))
    nvlinks = nvlinks_by_index(len(instances))
    for card in cards:
        index = card["index"]
        parts = card["mig"]["instances"] if card["mig"] else []
        ours = sorted((each["name"], each["uuid"]) for each in parts if each["uuid"])
        yield Comparison(f"card {index} instances", ours, sorted(instances.get(card["uuid"], [])))
        links = [score // NVLINK_SCORE for score in card["linkScores"]]
        yield Comparison(f"card {index} NVLinks", links, nvlinks.get(index))


def compare_health(history: list[Any], log: str) -> Iterator[Comparison]:
    symptoms = {card["symptom"] for machine in history for card in machine["cards"]}
    troubles = {machine["trouble"] for machine in history}
    yield Comparison("faults", sorted(filter(None, symptoms | troubles)), [])
    yield Comparison("warnings", log.splitlines(), [])


def check(allot: Path, seconds: float) -> bool:
    instances = instances_by_card()
    print(f"Watching with {allot} for {seconds:g} s", flush=True)
    history, log = watch(allot, seconds)
    comparisons = [
        *compare_layout(history[-1]["cards"], instances),
        *compare_fields(history[-1]),
        *compare_health(history, log),
    ]
    for each in comparisons:
        expected = f", expected {each.expected}" if each.verdict() == "FAIL" else ""
        print(f"{each.verdict():4}  {each.what}: {each.ours}{expected}")
    verdicts = [each.verdict() for each in comparisons]
    passed, failed, skipped = map(verdicts.count, ("ok", "FAIL", "skip"))
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return not failed


def pack(allot: Path, kit: Path) -> None:
    (kit / "lib").mkdir(parents=True, exist_ok=True)
    for name, path in re.findall(r"(\S+) => (/\S+)", run(["ldd", str(allot)]).stdout):
        if not GLIBC.match(name):
            shutil.copy(path, kit / "lib" / Path(name).name)
    shutil.copy(allot, kit / "allot")
    shutil.copy(__file__, kit / "gpu_check.py")
    print(f"Copy {kit} to the machine, and there run: python3 {kit.name}/gpu_check.py")


def main() -> int | str:
    parser = argparse.ArgumentParser(description=__doc__)
    beside = Path(__file__).with_name("allot")
    parser.add_argument("allot", nargs="?", type=Path, default=beside, help="the program")
    parser.add_argument("--seconds", type=float, default=12, help="how long to watch the cards")
    parser.add_argument("--pack", type=Path, metavar="DIR", help="make a kit, and check nothing")
    options = parser.parse_args()
    try:
        if options.pack:
            pack(options.allot, options.pack)
            return 0
        return 0 if check(options.allot.resolve(), options.seconds) else 1
    except CannotCheckError as error:
        return f"gpu-check: {error}"


if __name__ == "__main__":
    sys.exit(main())
