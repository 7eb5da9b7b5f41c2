"""Measures allot beside its peers, prints tables in Markdown, and exits with 1 if a goal is missed.

docs/performance.md describes each workload and gives the method.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable

from bench import (
    agent,
    core_scale,
    dump,
    failover,
    filter_calls,
    jobs,
    joining,
    latency,
    limiter,
    packing,
    reclaim_plan,
    report,
)
from bench.trial import Result, run_bare_trial, run_trial
from bench.workloads import (
    ALLOT,
    BARE,
    CARDS_PER_NODE,
    HEADLINE_RUNS,
    KUBE_SCHEDULER,
    WORKLOADS,
    Size,
    WrongResultError,
)
from testbed import Json
from testbed.allot import binary
from testbed.processes import exit_on_signals
from testbed.programs import DEFAULT_MINOR, TierUnavailableError

FEWEST_PODS = 2  # A rate needs a first bind and a last.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--pods", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--single-pods", type=int, default=200, help="in each run of latency")
    parser.add_argument("--dumped-pods", type=int, default=150_000, help="default: %(default)s")
    parser.add_argument(
        "--runs",
        type=int,
        help=f"default: {HEADLINE_RUNS} for whole-gpus, half-cards, latency and dump, else 1",
    )
    parser.add_argument("--calls", type=int, default=500, help="of /filter, to take the median of")
    parser.add_argument("--traces", type=packing.trace_folder, help="the folder of Alibaba's CSVs")
    names = [*WORKLOADS, *OTHER_WORKLOADS]
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    options.backlogs = [name for name in options.workloads if name in WORKLOADS]
    options.headline_runs = HEADLINE_RUNS if options.runs is None else options.runs
    options.runs = 1 if options.runs is None else options.runs
    if min(options.runs, options.calls, options.single_pods, options.dumped_pods) < 1:
        parser.error("--runs, --calls, --single-pods and --dumped-pods must be at least 1")
    single_pods = latency.pods_needed(options.headline_runs, options.single_pods)
    if latency.NAME in options.workloads and single_pods > options.nodes * CARDS_PER_NODE:
        parser.error(f"{latency.NAME} needs nodes for {single_pods} pods")
    for each in (filter_calls, reclaim_plan):
        if each.NAME in options.workloads and options.nodes < each.FEWEST_NODES:
            parser.error(f"{each.NAME} needs at least {each.FEWEST_NODES} nodes")
    if options.backlogs and not FEWEST_PODS <= options.pods <= options.nodes * CARDS_PER_NODE:
        parser.error(f"--pods must be from {FEWEST_PODS} to {CARDS_PER_NODE} times --nodes")
    most_jobs = options.nodes * CARDS_PER_NODE // jobs.PODS_PER_JOB
    if jobs.NAME in options.workloads and not 1 <= options.jobs <= most_jobs:
        parser.error(f"--jobs must be from 1 to the {most_jobs} that the nodes hold")
    return options


def trials_for(backlogs: list[str]) -> list[tuple[str, str]]:
    """Pairs of a workload and a scheduler, with those that the goals compare them to."""
    trials = [(twin, KUBE_SCHEDULER) for name in backlogs if (twin := WORKLOADS[name].whole_twin)]
    trials += [(name, who) for name in backlogs for who in WORKLOADS[name].schedulers]
    trials += [(twin, ALLOT) for name in backlogs if (twin := WORKLOADS[name].plain_twin)]
    return list(dict.fromkeys(trials))


def run_trials(options: argparse.Namespace) -> report.Results:
    """Schedulers take turns, so that a slow spell of the machine does not fall on just one."""
    results: dict[str, dict[str, list[Result]]] = {}
    size = Size(options.nodes, options.pods)
    last_bound: list[Json] = []
    for run in range(1, options.headline_runs + 1):
        for name, who in trials_for(options.backlogs):
            workload = WORKLOADS[name]
            runs = options.headline_runs if workload.is_headline else options.runs
            if run > runs:
                continue
            print(f"Run {run} of {runs}: {name}, {who}", file=sys.stderr)
            if who == BARE:
                result = run_bare_trial(last_bound, workload, size)
            else:
                result, last_bound = run_trial(who, workload, size)
            results.setdefault(name, {}).setdefault(who, []).append(result)
    return results


def measure_backlogs(options: argparse.Namespace) -> list[report.Verdict]:
    results = run_trials(options)
    print(f"\nA backlog of {options.pods} pods\n\n{report.table(results)}\n", flush=True)
    return report.verdicts(results)


def measure_jobs(options: argparse.Namespace) -> list[report.Verdict]:
    results = []
    for run in range(1, options.runs + 1):
        print(f"Run {run} of {options.runs}: {jobs.NAME}", file=sys.stderr)
        results.append(jobs.run(options.nodes, options.jobs))
    title = f"{options.jobs} Jobs of {jobs.PODS_PER_JOB} pods"
    print(f"\n{title}\n\n{report.jobs_tables(results)}\n", flush=True)
    return report.jobs_verdicts(results)


def measure_filter_calls(options: argparse.Namespace) -> list[report.Verdict]:
    print(f"Filling a cluster for {filter_calls.NAME}", file=sys.stderr)
    results = filter_calls.run(options.nodes, options.calls)
    print(f"\n{report.filter_table(results)}\n", flush=True)
    return report.filter_verdicts(results)


def measure_reclaim_plan(options: argparse.Namespace) -> list[report.Verdict]:
    cases = reclaim_plan.run(options.nodes, options.runs)
    print(f"\nPlanning a reclaim\n\n{report.reclaim_table(cases)}\n", flush=True)
    return report.reclaim_verdicts(cases)


def measure_agent() -> list[report.Verdict]:
    print(f"Starting {agent.PODS} pods on a real node for {agent.NAME}", file=sys.stderr)
    try:
        result = agent.run()
    except TierUnavailableError as error:
        print(f"\n{agent.NAME} is skipped: {error}\n", flush=True)
        return []
    print(f"\nThe agent, with a stand-in driver\n\n{report.agent_table(result)}\n", flush=True)
    return report.agent_verdicts(result)


OTHER_WORKLOADS: dict[str, Callable[[argparse.Namespace], list[report.Verdict]]] = {
    latency.NAME: lambda o: latency.measure(o.nodes, o.headline_runs, o.single_pods),
    jobs.NAME: measure_jobs,
    filter_calls.NAME: measure_filter_calls,
    reclaim_plan.NAME: measure_reclaim_plan,
    dump.NAME: lambda o: dump.measure(o.dumped_pods, o.headline_runs),
    limiter.NAME: lambda _: limiter.measure(),
    agent.NAME: lambda _: measure_agent(),
    joining.NAME: lambda o: joining.measure(o.nodes),
    failover.NAME: lambda _: failover.measure(),
    packing.NAME: lambda o: packing.measure(o.traces),
    core_scale.NAME: lambda o: core_scale.measure(o.traces),
}


def main() -> int:
    options = parse_arguments()
    start = time.monotonic()
    binary()  # Say that it is missing before anything slow.
    print(
        f"{options.nodes} nodes of {CARDS_PER_NODE} GPUs; "
        f"Kubernetes {DEFAULT_MINOR}; {len(os.sched_getaffinity(0))} cores",
        flush=True,
    )
    verdicts = measure_backlogs(options) if options.backlogs else []
    for name, measure in OTHER_WORKLOADS.items():
        if name in options.workloads:
            verdicts += measure(options)
    print(f"Goals\n\n{report.goals_table(verdicts)}")
    print(f"\nAll this took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return 0 if all(verdict.is_met for verdict in verdicts) else 1


if __name__ == "__main__":
    exit_on_signals()
    try:
        sys.exit(main())
    except (TierUnavailableError, WrongResultError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("interrupted")
