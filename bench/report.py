"""Turns trial results into a table, and judges them against the goals."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass

from bench.trial import Result
from bench.workloads import ALLOT, KUBE_SCHEDULER, WORKLOADS

# The runs of each scheduler, by workload.
Results = Mapping[str, Mapping[str, Sequence[Result]]]

HEADINGS = ("Workload", "Scheduler", "Pods a second", "CPU a pod", "Peak memory", "Events a pod")


@dataclass(frozen=True)
class Goal:
    """A bound on allot's figure divided by kube-scheduler's."""

    name: str
    figure: Callable[[Result], float]
    bound: float
    more_is_better: bool

    def is_met(self, ratio: float) -> bool:
        return ratio >= self.bound if self.more_is_better else ratio <= self.bound


RATE_GOAL = Goal("bind rate", lambda result: result.binds_per_second, 2, more_is_better=True)
COST_GOALS = (
    Goal("CPU a pod", lambda result: result.cpu_ms_per_pod, 1 / 10, more_is_better=False),
    Goal("peak memory", lambda result: result.peak_memory_mib, 1 / 4, more_is_better=False),
)


@dataclass(frozen=True)
class Verdict:
    workload: str
    goal: Goal
    ratio: float

    @property
    def is_met(self) -> bool:
        return self.goal.is_met(self.ratio)

    def __str__(self) -> str:
        side = "at least" if self.goal.more_is_better else "at most"
        return (
            f"{self.workload}: {self.goal.name} is {self.ratio:.3g}x {KUBE_SCHEDULER}'s "
            f"(goal: {side} {self.goal.bound:g}x): {'met' if self.is_met else 'MISSED'}"
        )


def median(runs: Sequence[Result]) -> Result:
    return Result(*map(statistics.median, zip(*map(astuple, runs), strict=True)))


def verdicts(results: Results) -> list[Verdict]:
    return [
        Verdict(name, goal, goal.figure(median(runs[ALLOT])) / goal.figure(median(baseline)))
        for name, runs in results.items()
        if ALLOT in runs and (baseline := runs.get(KUBE_SCHEDULER))
        for goal in _goals_of(name)
    ]


def _goals_of(workload: str) -> Sequence[Goal]:
    return (RATE_GOAL, *COST_GOALS) if WORKLOADS[workload].has_cost_goals else (RATE_GOAL,)


def table(results: Results) -> str:
    rows: list[Sequence[str]] = [HEADINGS]
    for workload, by_scheduler in results.items():
        rows += [(workload, name, *_cells(runs)) for name, runs in by_scheduler.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cells(runs: Sequence[Result]) -> list[str]:
    middle = median(runs)
    rates = [run.binds_per_second for run in runs]
    spread = f" ({min(rates):.0f} to {max(rates):.0f})" if len(runs) > 1 else ""
    return [
        f"{middle.binds_per_second:.0f}{spread}",
        f"{middle.cpu_ms_per_pod:.2f} ms",
        f"{middle.peak_memory_mib:.1f} MiB",
        f"{middle.events_per_pod:.2f}",
    ]
