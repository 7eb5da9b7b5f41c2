"""Runs reclaim_plan.c, which times the core alone as it plans a reclaim for a large gang."""

import json
import statistics
import subprocess
from dataclasses import dataclass, replace

from bench.workloads import WrongResultError
from testbed.allot import binary

NAME = "reclaim-plan"
FEWEST_NODES = 256


@dataclass(frozen=True)
class Case:
    lists_cards: bool
    members: int
    member_cards: int
    victim_gang_size: int  # 1 for lone pods.
    victims: int
    cpu_ms: float


def run(nodes: int, runs: int) -> list[Case]:
    """Each case with its median time."""
    by_case = zip(*(_run_once(nodes) for _ in range(runs)), strict=True)
    return [
        replace(same[0], cpu_ms=statistics.median(each.cpu_ms for each in same)) for same in by_case
    ]


def _run_once(nodes: int) -> list[Case]:
    """`make bench` builds the program beside allot."""
    command = [str(binary().with_name(NAME)), str(nodes)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise WrongResultError(result.stderr.strip() or f"{NAME} exited with {result.returncode}")
    return [Case(**json.loads(line)) for line in result.stdout.splitlines()]
