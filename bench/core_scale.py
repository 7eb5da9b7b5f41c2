"""Runs core_scale.c, which times the core alone as pods come and go on many nodes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import packing
from bench.report import Goal, Verdict, aligned
from bench.workloads import WrongResultError
from testbed import traces
from testbed.allot import binary

NAME = "core-scale"
NODES = (5000, 50000)
PODS_A_NODE = 30
MISFITS = 10000
MADE_UP_PODS = 8000
HEADINGS = ("Nodes", "Pods offered", "Placed", "Placements a second of CPU")
MISFIT_HEADINGS = (f"{MISFITS} that cannot fit", "Rate without", "With", "Arrival", "Reasons")

RATE_GOAL = Goal(f"the rate at {NODES[0]} nodes", 50, True, " thousand a second", baseline="")
GROWTH_GOAL = Goal(f"the rate at {NODES[1]} nodes", 1 / 3, True, baseline=f" that at {NODES[0]}")
BESIDE_MISFITS_LEAST = 0.8  # Of the rate without them.

Figures = dict[str, Any]


def _run(pod_list: Path, nodes: int, misfits: int) -> list[Figures]:
    """`make bench` builds the program beside allot."""
    print(f"Placing pods on {nodes} nodes for {NAME}", file=sys.stderr)
    arguments = map(str, (binary().with_name(NAME), pod_list, nodes, nodes * PODS_A_NODE, misfits))
    result = subprocess.run(list(arguments), capture_output=True, text=True, check=False)
    if result.returncode:
        raise WrongResultError(result.stderr.strip() or f"{NAME} exited with {result.returncode}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def _misfit_cells(run: Figures) -> list[str]:
    reasons = f"{run['reasons_percent']:.1f}%" if "reasons_percent" in run else ""
    rates = str(run["without"]), str(run["with"])
    return [run["sort"], *rates, f"{run['first_try_ms']:.3f} ms", reasons]


def _misfit_verdict(run: Figures) -> Verdict:
    name = f"the rate beside pods that cannot fit, {run['sort']},"
    goal = Goal(name, BESIDE_MISFITS_LEAST, True, baseline=" that without")
    return Verdict(NAME, goal, run["with"] / run["without"])


def measure(folder: Path | None) -> list[Verdict]:
    """With the shapes of the trace's default list, or else with made-up ones."""
    with tempfile.TemporaryDirectory() as scratch:
        if folder:
            pod_list = packing.pod_list(folder, "default")
        else:
            pods = traces.made_up_pods(MADE_UP_PODS, seed=1)
            pod_list = traces.write(Path(scratch, "pods.csv"), traces.Pod._fields, pods)
        small, *misfits = _run(pod_list, NODES[0], MISFITS)
        [large] = _run(pod_list, NODES[1], 0)
    rows = [
        [str(each) for each in (nodes, nodes * PODS_A_NODE, run["placed"], run["per_second"])]
        for nodes, run in zip(NODES, (small, large), strict=True)
    ]
    shapes = "the trace's" if folder else "made-up"
    print(f"\nThe core alone, with {shapes} shapes\n\n{aligned([HEADINGS, *rows])}\n")
    print(f"{aligned([MISFIT_HEADINGS, *map(_misfit_cells, misfits)])}\n", flush=True)
    return [
        Verdict(NAME, RATE_GOAL, small["per_second"] / 1000),
        Verdict(NAME, GROWTH_GOAL, large["per_second"] / small["per_second"]),
        *map(_misfit_verdict, misfits),
    ]
