"""Measures how fast, and at what cost, allot and kube-scheduler bind a backlog of pods.

The rate counts from the first bind to the last. CPU and peak memory are the scheduler's own,
start-up included. Each trial has a fresh control plane. Exits with 1 if a goal is missed.
"""

import argparse
import os
import sys

from bench import report
from bench.trial import Result, WrongResultError, run_trial
from bench.workloads import CARDS_PER_NODE, WORKLOADS, Size
from testbed.allot import binary
from testbed.processes import exit_on_signals
from testbed.programs import DEFAULT_MINOR, TierUnavailableError

FEWEST_PODS = 2  # A rate needs a first bind and a last.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.bind_rate", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--pods", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=1, help="trials to take the median of")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not FEWEST_PODS <= options.pods <= options.nodes * CARDS_PER_NODE:
        parser.error(f"--pods must be from {FEWEST_PODS} to {CARDS_PER_NODE} times --nodes")
    return options


def run_trials(options: argparse.Namespace) -> report.Results:
    """Schedulers take turns, so that a slow spell of the machine does not fall on just one."""
    results: dict[str, dict[str, list[Result]]] = {name: {} for name in options.workloads}
    for run in range(1, options.runs + 1):
        for name, by_scheduler in results.items():
            for scheduler in WORKLOADS[name].schedulers:
                print(f"Run {run} of {options.runs}: {name}, {scheduler}", file=sys.stderr)
                result = run_trial(scheduler, WORKLOADS[name], Size(options.nodes, options.pods))
                by_scheduler.setdefault(scheduler, []).append(result)
    return results


def main() -> int:
    options = parse_arguments()
    binary()  # Say that it is missing before anything slow.
    results = run_trials(options)
    print(
        f"\n{options.pods} pods on {options.nodes} nodes of {CARDS_PER_NODE} GPUs; "
        f"Kubernetes {DEFAULT_MINOR}; {len(os.sched_getaffinity(0))} cores\n"
    )
    print(report.table(results), end="\n\n")
    verdicts = report.verdicts(results)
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
