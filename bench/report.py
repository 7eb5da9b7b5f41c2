"""Turns results into tables, and judges them against the goals."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from bench import agent, filter_calls, jobs, reclaim_plan
from bench.trial import Result
from bench.workloads import ALLOT, BARE, CARDS_PER_NODE, EXTENDER, KUBE_SCHEDULER, WORKLOADS

# The runs of each scheduler, by workload.
Results = Mapping[str, Mapping[str, Sequence[Result]]]

HEADINGS = (
    "Workload",
    "Who",
    "Pods a second",
    "CPU a pod",
    "API server's CPU a pod",
    "Peak memory",
    "Events a pod",
)
GOAL_HEADINGS = ("Workload", "Figure", "Measured", "Goal", "Verdict")
EXTENDER_NOTE = f"""\
{EXTENDER} is kube-scheduler with allot as its extender; the CPU and memory are allot's. Each bind
takes a node's lock, which the benchmark frees with one patch the moment the pod is bound:
faster than HAMi's plugin can. Alone, kube-scheduler takes no lock and chooses no card."""
FILTER_HEADINGS = (
    "Nodes in the call",
    "Pods on them",
    "Pods a card",
    "The pod fits",
    "No node fits",
)
FILTER_NOTE = """\
Medians of /filter as a caller on loopback sees it. The last two rows are parts of that cluster,
asked about in turn after the second was filled further."""
JOBS_HEADINGS = ("Who", "Time", "Writes a Job", "API server's CPU", "Own CPU", "Peak memory")
AGENT_HEADINGS = ("Pods", "Allocate, median", "Slowest", "Peak private memory", "With files' pages")
RECLAIM_HEADINGS = ("Cards", "The gang", "Pods in its way", "Victims", "CPU time")


@dataclass(frozen=True)
class Goal:
    name: str
    bound: float
    more_is_better: bool = False
    unit: str = "x"
    baseline: str = f" {KUBE_SCHEDULER}'s"


@dataclass(frozen=True)
class Verdict:
    workload: str
    goal: Goal
    figure: float

    @property
    def is_met(self) -> bool:
        goal = self.goal
        return self.figure >= goal.bound if goal.more_is_better else self.figure <= goal.bound

    def cells(self) -> list[str]:
        goal = self.goal
        return [
            self.workload,
            goal.name,
            f"{float(f'{self.figure:.3g}'):g}{goal.unit}{goal.baseline}",
            f"{'at least' if goal.more_is_better else 'at most'} {goal.bound:g}{goal.unit}",
            "met" if self.is_met else "MISSED",
        ]


def _rate(run: Result) -> float:
    return run.binds_per_second


# Each bounds a scheduler's figure divided by that of some other contestant.
Goals = Mapping[Goal, tuple[str, Callable[[Result], float]]]
RATE_GOALS: Mapping[str, Goals] = {
    ALLOT: {Goal("bind rate", 2, more_is_better=True): (KUBE_SCHEDULER, _rate)},
    EXTENDER: {Goal("bind rate", 1 / 2, more_is_better=True): (KUBE_SCHEDULER, _rate)},
}
HEADLINE_GOALS: Goals = {
    Goal("bind rate", 0.9, more_is_better=True, baseline=f" that of {BARE}"): (BARE, _rate),
    Goal("bind rate", 3, more_is_better=True): (KUBE_SCHEDULER, _rate),
    Goal("CPU a pod", 1 / 20): (KUBE_SCHEDULER, lambda run: run.cpu_ms_per_pod),
    Goal("peak memory", 1 / 5): (KUBE_SCHEDULER, lambda run: run.peak_memory_mib),
}

GANG_GOAL = Goal("bind rate", 0.8, more_is_better=True, baseline=" that of plain pods")
JOBS_TIME_GOAL = Goal("the time", 3, baseline=" that of bare creates and binds")
JOBS_MEMORY_GOAL = Goal("peak memory of both roles", 50, unit=" MiB", baseline="")
ALLOCATE_GOAL = Goal("the median of Allocate", 10, unit=" ms", baseline="")
AGENT_MEMORY_GOAL = Goal("peak private memory", 15, unit=" MiB", baseline="")
RECLAIM_GOAL = Goal("the slowest case", 100, unit=" ms", baseline="")
FILTER_GOAL = Goal("the median call", 2, unit=" ms", baseline="")
# No slower, but for noise.
DENSITY_GOAL = Goal(
    "a call", 1.1, baseline=f" as long at {filter_calls.DENSER} times the pods a card"
)
REFUSAL_DENSITY_GOAL = replace(DENSITY_GOAL, name="a call in which no node fits")


def median(runs: Sequence[Result]) -> Result:
    return Result(*map(statistics.median, zip(*map(astuple, runs), strict=True)))


def verdicts(results: Results) -> list[Verdict]:
    return _against_others(results) + _against_plain_pods(results)


def _against_plain_pods(results: Results) -> list[Verdict]:
    def rate(workload: str) -> float:
        return median(results[workload][ALLOT]).binds_per_second

    return [
        Verdict(workload, GANG_GOAL, rate(workload) / rate(twin))
        for workload in results
        if (twin := WORKLOADS[workload].plain_twin)
    ]


def _against_others(results: Results) -> list[Verdict]:
    return [
        Verdict(workload, goal, figure(median(runs)) / figure(median(other_runs)))
        for workload, by_contestant in results.items()
        for scheduler, runs in by_contestant.items()
        for goal, (other, figure) in _goals_of(workload, scheduler).items()
        if (other_runs := _runs_of(other, workload, results))
    ]


def _runs_of(who: str, workload: str, results: Results) -> Sequence[Result]:
    twin = WORKLOADS[workload].whole_twin if who == KUBE_SCHEDULER else None
    return results[twin or workload].get(who, ())


def _goals_of(workload: str, scheduler: str) -> Goals:
    if scheduler == ALLOT and WORKLOADS[workload].is_headline:
        return HEADLINE_GOALS
    return RATE_GOALS.get(scheduler, {})


def filter_verdicts(results: filter_calls.Results) -> list[Verdict]:
    whole, sparse, dense = results
    figures = {
        FILTER_GOAL: whole.fitting_ms,
        DENSITY_GOAL: dense.fitting_ms / sparse.fitting_ms,
        REFUSAL_DENSITY_GOAL: dense.refused_ms / sparse.refused_ms,
    }
    return [Verdict(filter_calls.NAME, goal, figure) for goal, figure in figures.items()]


def _slowdown(run: jobs.Result) -> float:
    return run.allot.seconds / run.bare.seconds


def jobs_verdicts(runs: Sequence[jobs.Result]) -> list[Verdict]:
    memories = [sum(cost.peak_memory_mib for cost in run.costs.values()) for run in runs]
    return [
        Verdict(jobs.NAME, JOBS_TIME_GOAL, statistics.median(map(_slowdown, runs))),
        Verdict(jobs.NAME, JOBS_MEMORY_GOAL, statistics.median(memories)),
    ]


def reclaim_verdicts(cases: Sequence[reclaim_plan.Case]) -> list[Verdict]:
    return [Verdict(reclaim_plan.NAME, RECLAIM_GOAL, max(case.cpu_ms for case in cases))]


def table(results: Results) -> str:
    rows: list[Sequence[str]] = [HEADINGS]
    for workload, by_scheduler in results.items():
        rows += [(workload, name, *_cells(runs)) for name, runs in by_scheduler.items()]
    has_extender = any(EXTENDER in by_scheduler for by_scheduler in results.values())
    return aligned(rows) + (f"\n\n{EXTENDER_NOTE}" if has_extender else "")


def filter_table(results: filter_calls.Results) -> str:
    return f"{aligned([FILTER_HEADINGS, *map(_filter_cells, results)])}\n\n{FILTER_NOTE}"


def jobs_tables(runs: Sequence[jobs.Result]) -> str:
    """Of the run whose ratio of times is the median."""
    run = sorted(runs, key=_slowdown)[len(runs) // 2]
    rows = [JOBS_HEADINGS, _timing_cells("bare requests", run.bare, run.jobs)]
    rows.append(_timing_cells(ALLOT, run.allot, run.jobs))
    rows += [
        (f"its {role}", "", "", "", f"{cost.cpu_seconds:.1f} s", f"{cost.peak_memory_mib:.1f} MiB")
        for role, cost in run.costs.items()
    ]
    writes = [(name, f"{count / run.jobs:.2f}") for name, count in run.allot.writes.most_common()]
    parts = [aligned(rows), aligned([("allot's writes", "A Job"), *writes])]
    if len(runs) > 1:
        times = (f"{each.allot.seconds:.1f} s to {each.bare.seconds:.1f} s" for each in runs)
        parts.append(f"In each run, allot to bare requests: {', '.join(times)}")
    return "\n\n".join(parts)


def reclaim_table(cases: Sequence[reclaim_plan.Case]) -> str:
    return aligned([RECLAIM_HEADINGS, *map(_reclaim_cells, cases)])


def agent_verdicts(result: agent.Result) -> list[Verdict]:
    return [
        Verdict(agent.NAME, ALLOCATE_GOAL, result.median_ms),
        Verdict(agent.NAME, AGENT_MEMORY_GOAL, result.private_mib),
    ]


def agent_table(result: agent.Result) -> str:
    times = [f"{each:.2f} ms" for each in (result.median_ms, max(result.allocate_ms))]
    sizes = [f"{each:.1f} MiB" for each in (result.private_mib, result.resident_mib)]
    return aligned([AGENT_HEADINGS, [str(len(result.allocate_ms)), *times, *sizes]])


def goals_table(all_verdicts: Sequence[Verdict]) -> str:
    return aligned([GOAL_HEADINGS, *(verdict.cells() for verdict in all_verdicts)])


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table in Markdown, as the docs have it. The first row holds the headings."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
    rule = f"|{'|'.join('-' * (width + 2) for width in widths)}|"
    return "\n".join([lines[0], rule, *lines[1:]])


def _cells(runs: Sequence[Result]) -> list[str]:
    middle = median(runs)
    rates = [run.binds_per_second for run in runs]
    spread = f" ({min(rates):.0f} to {max(rates):.0f})" if len(runs) > 1 else ""
    return [
        f"{middle.binds_per_second:.0f}{spread}",
        f"{middle.cpu_ms_per_pod:.3f} ms",
        f"{middle.server_cpu_ms_per_pod:.2f} ms",
        f"{middle.peak_memory_mib:.1f} MiB" if middle.peak_memory_mib else "",
        f"{middle.events_per_pod:.2f}",
    ]


def _timing_cells(who: str, timing: jobs.Timing, job_count: int) -> tuple[str, ...]:
    writes = f"{timing.writes.total() / job_count:.1f}"
    return (who, f"{timing.seconds:.1f} s", writes, f"{timing.server_cpu_seconds:.1f} s", "", "")


def _filter_cells(times: filter_calls.Times) -> list[str]:
    return [
        f"{times.nodes:,}",
        f"{times.nodes * times.pods_per_node:,}",
        f"{times.pods_per_node / CARDS_PER_NODE:g}",
        f"{times.fitting_ms:.3f} ms",
        f"{times.refused_ms:.3f} ms",
    ]


def _reclaim_cells(case: reclaim_plan.Case) -> list[str]:
    return [
        "listed" if case.lists_cards else "counted",
        f"{case.members} pods of {case.member_cards}",
        f"gangs of {case.victim_gang_size}" if case.victim_gang_size > 1 else "lone",
        str(case.victims),
        f"{case.cpu_ms:.1f} ms",
    ]
