"""Measures how fast, and at what cost, allot and kube-scheduler bind a backlog of pods.

The rate counts from the first bind to the last. CPU and peak memory are the scheduler's own,
start-up included. Each trial has a fresh control plane. The workload filter-calls instead times
the extender's /filter, on nodes that hold 20 pods each, and reclaim-plan times the core alone as
it finds victims for a gang of 512 GPUs. jobs times the controller and the scheduler together,
against bare creates and binds of the same pods. limiter measures that library on a stand-in
driver, and agent, which needs root, times Allocate on one with a real kubelet. failover times a
standby's takeover. packing replays the traces that --traces names, and core-scale times the core
alone on 5,000 and 50,000 nodes. Exits with 1 if a goal is missed.
"""

import argparse
import os
import sys

from bench import (
    agent,
    core_scale,
    failover,
    filter_calls,
    jobs,
    limiter,
    packing,
    reclaim_plan,
    report,
)
from bench.trial import Result, run_trial
from bench.workloads import ALLOT, CARDS_PER_NODE, WORKLOADS, Size, WrongResultError
from testbed.allot import binary
from testbed.processes import exit_on_signals
from testbed.programs import DEFAULT_MINOR, TierUnavailableError

FEWEST_PODS = 2  # A rate needs a first bind and a last.
NAMES = [*WORKLOADS, jobs.NAME, filter_calls.NAME, reclaim_plan.NAME, limiter.NAME, agent.NAME]
NAMES += [failover.NAME, packing.NAME, core_scale.NAME]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--pods", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=1, help="trials to take the median of")
    parser.add_argument("--calls", type=int, default=500, help="of /filter, to take the median of")
    parser.add_argument("--traces", type=packing.trace_folder, help="the folder of Alibaba's CSVs")
    parser.add_argument("--workloads", nargs="+", choices=NAMES, default=NAMES)
    options = parser.parse_args()
    options.backlogs = [name for name in options.workloads if name in WORKLOADS]
    if min(options.runs, options.calls) < 1:
        parser.error("--runs and --calls must be at least 1")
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
    trials = []
    for name in backlogs:
        if twin := WORKLOADS[name].plain_twin:
            trials.append((twin, ALLOT))
        trials += [(name, scheduler) for scheduler in WORKLOADS[name].schedulers]
    return list(dict.fromkeys(trials))


def run_trials(options: argparse.Namespace) -> report.Results:
    """Schedulers take turns, so that a slow spell of the machine does not fall on just one."""
    results: dict[str, dict[str, list[Result]]] = {}
    for run in range(1, options.runs + 1):
        for name, scheduler in trials_for(options.backlogs):
            print(f"Run {run} of {options.runs}: {name}, {scheduler}", file=sys.stderr)
            result = run_trial(scheduler, WORKLOADS[name], Size(options.nodes, options.pods))
            results.setdefault(name, {}).setdefault(scheduler, []).append(result)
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


def main() -> int:
    options = parse_arguments()
    binary()  # Say that it is missing before anything slow.
    print(
        f"{options.nodes} nodes of {CARDS_PER_NODE} GPUs; "
        f"Kubernetes {DEFAULT_MINOR}; {len(os.sched_getaffinity(0))} cores",
        flush=True,
    )
    verdicts = measure_backlogs(options) if options.backlogs else []
    if jobs.NAME in options.workloads:
        verdicts += measure_jobs(options)
    if filter_calls.NAME in options.workloads:
        verdicts += measure_filter_calls(options)
    if reclaim_plan.NAME in options.workloads:
        verdicts += measure_reclaim_plan(options)
    if limiter.NAME in options.workloads:
        verdicts += limiter.measure()
    if agent.NAME in options.workloads:
        verdicts += measure_agent()
    if failover.NAME in options.workloads:
        verdicts += failover.measure()
    for each in (packing, core_scale):
        if each.NAME in options.workloads:
            verdicts += each.measure(options.traces)
    for verdict in verdicts:
        print(verdict)
    return 0 if all(verdict.is_met for verdict in verdicts) else 1


if __name__ == "__main__":
    exit_on_signals()
    try:
        sys.exit(main())
    except (TierUnavailableError, WrongResultError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("interrupted")
