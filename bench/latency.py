"""Times single pods on a quiet cluster, from the request that creates one to the news of its bind.

The schedulers take turns on one control plane, and only one runs at a time.
"""

import itertools
import math
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bench import bare, report, usage
from bench.report import Goal, Verdict
from bench.trial import BindClock
from bench.workloads import ALLOT, KUBE_SCHEDULER, SCHEDULERS, WORKLOADS, Size
from testbed import Json
from testbed.control_plane import ControlPlane, control_plane

NAME = "latency"
CONTESTANTS = (KUBE_SCHEDULER, ALLOT)
PAUSE_SECONDS = 0.02  # For the last pod's Event to be written.
TAIL_PERCENT = 99

HEADINGS = ("Scheduler", "Pods", "Median", "99th percentile", "The create's own median")
MEDIAN_GOAL = Goal("the median", 10, unit=" ms", baseline="")
TAIL_GOAL = Goal("the 99th percentile", 1)


@dataclass(frozen=True)
class Times:
    bound_ms: list[float] = field(default_factory=list)
    created_ms: list[float] = field(default_factory=list)  # Until the create is answered.

    @property
    def median_ms(self) -> float:
        return statistics.median(self.bound_ms)

    @property
    def tail_ms(self) -> float:
        return sorted(self.bound_ms)[math.ceil(len(self.bound_ms) * TAIL_PERCENT / 100) - 1]


def pods_needed(runs: int, pods_per_run: int) -> int:
    return len(CONTESTANTS) * runs * (pods_per_run + 1)


def _take_turn(plane: ControlPlane, name: str, pods: Sequence[Json], times: Times) -> None:
    """The first pod waits for the scheduler to start, and is not counted."""
    with BindClock(plane.api) as clock, SCHEDULERS[name](plane) as scheduler:
        plane.api.create(pods[0])
        clock.wait_for(1, scheduler)
        usage.wait_until_quiet(scheduler.pid)
        for index, post in enumerate(map(bare.creation, pods[1:]), start=1):
            start = time.monotonic()
            plane.api.request("POST", post.path, post.body, "application/json")
            times.created_ms.append(_milliseconds(time.monotonic() - start))
            time.sleep(PAUSE_SECONDS)
            clock.wait_for(index + 1, scheduler)
            times.bound_ms.append(_milliseconds(clock.times[index] - start))


def _milliseconds(seconds: float) -> float:
    return seconds * usage.MILLISECONDS_PER_SECOND


def run(nodes: int, runs: int, pods_per_run: int) -> dict[str, Times]:
    workload = WORKLOADS["whole-gpus"]
    size = Size(nodes, pods_needed(runs, pods_per_run))
    pods: Iterator[Json] = (workload.pod(index, size) for index in range(size.pods))
    results = {name: Times() for name in CONTESTANTS}
    with control_plane() as plane:
        bare.create_all(plane.api, map(workload.node, range(nodes)))
        for number, name in itertools.product(range(1, runs + 1), CONTESTANTS):
            print(f"Run {number} of {runs}: {NAME}, {name}", file=sys.stderr)
            _take_turn(plane, name, list(itertools.islice(pods, pods_per_run + 1)), results[name])
    return results


def _cells(name: str, times: Times) -> list[str]:
    figures = (times.median_ms, times.tail_ms, statistics.median(times.created_ms))
    return [name, f"{len(times.bound_ms):,}", *(f"{each:.1f} ms" for each in figures)]


def measure(nodes: int, runs: int, pods_per_run: int) -> list[Verdict]:
    results = run(nodes, runs, pods_per_run)
    table = report.aligned([HEADINGS, *itertools.starmap(_cells, results.items())])
    print(f"\nCreation to bound\n\n{table}\n", flush=True)
    ours, theirs = results[ALLOT], results[KUBE_SCHEDULER]
    return [
        Verdict(NAME, MEDIAN_GOAL, ours.median_ms),
        Verdict(NAME, TAIL_GOAL, ours.tail_ms / theirs.tail_ms),
    ]
