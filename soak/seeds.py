"""Runs seeds of the fault simulation."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from testbed.allot import binary

FIXED_SEEDS = range(1, 121)  # Those of CI.
CASTS = 4  # As in tests/simulation/world.h.
SEEDS_PER_PROCESS = 100
SECONDS_PER_SEED_MOST = 120
VERDICT = re.compile(r"^seed (\d+) (\w+) (?:passes|fails (.*))$", re.MULTILINE)
COUNT = re.compile(r"^count (\d+) (.*)$", re.MULTILINE)


@dataclass
class Outcome:
    digests: dict[int, str] = field(default_factory=dict)  # Of each seed's whole history.
    failures: dict[int, str] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)  # Of each fault and deed.

    def add(self, other: "Outcome") -> None:
        self.digests |= other.digests
        self.failures |= other.failures
        self.counts.update(other.counts)


def simulation() -> Path:
    return binary().parent / "tests" / "simulation" / "fault-simulation"


def has_operator(seed: int) -> bool:
    return seed % CASTS == CASTS - 1


def _run_once(program: Path, seeds: range) -> tuple[str, str | None]:
    """Its output, and why it ended if that was not by its own choice."""
    command = [str(program), str(seeds.start), str(len(seeds))]
    patience = SECONDS_PER_SEED_MOST * len(seeds)
    try:
        result = subprocess.run(command, capture_output=True, timeout=patience, check=False)
    except subprocess.TimeoutExpired as expired:
        return (expired.stdout or b"").decode(), "it hangs"
    died = result.stderr or result.returncode not in (0, 1)
    last_words = f"it ends with {result.returncode}: {result.stderr.decode(errors='replace')}"
    return result.stdout.decode(), last_words.strip() if died else None


def run(seeds: range, program: Path | None = None) -> Outcome:
    """A seed that ends the process fails, and a new process goes on with the next."""
    outcome = Outcome()
    while seeds:
        output, death = _run_once(program or simulation(), seeds)
        verdicts = VERDICT.findall(output)
        outcome.digests |= {int(seed): digest for seed, digest, _ in verdicts}
        outcome.failures |= {int(seed): why for seed, _, why in verdicts if why}
        outcome.counts.update({name: int(count) for count, name in COUNT.findall(output)})
        if death or len(verdicts) < len(seeds):
            # A leak is reported only at the exit, after the last seed.
            last = seeds[min(len(verdicts), len(seeds) - 1)]
            reasons = (outcome.failures.get(last), death or "it ends early")
            outcome.failures[last] = "\n".join(filter(None, reasons))
        seeds = seeds[len(verdicts) + 1 :]
    return outcome


def batches(seeds: range, size: int) -> list[range]:
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


def run_across(seeds: range, cores: int) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor(cores)
    try:
        yield from pool.map(run, batches(seeds, SEEDS_PER_PROCESS))
    finally:
        pool.shutdown(cancel_futures=True)
