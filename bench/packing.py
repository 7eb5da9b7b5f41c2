"""Replays Alibaba's GPU trace by the protocol of the FGD paper, and compares with its results.

Weng, Yang, Yu, Wang, Tang, Yang and Zhang, "Beware of Fragmentation", USENIX ATC 2023.
"""

import argparse
import json
import statistics
import subprocess
import sys
from dataclasses import astuple, dataclass
from pathlib import Path

from bench.report import Goal, Verdict, aligned
from bench.workloads import WrongResultError
from testbed.allot import binary

NAME = "packing"
NODE_LIST = "openb_node_list_gpu_node.csv"
SEEDS = range(42, 52)
DEMANDS = (100, 130)
HEADINGS = ("Pod list", "allot", "FGD, published", "Best fit", "Published", "First failure")
NOTE = f"""\
The percentage of GPUs allocated at {DEMANDS[0]}% / {DEMANDS[1]}% demand, and the demand at
allot's first failure, as means over {len(SEEDS)} seeds."""

# FGD and best fit, at each of the demands.
PUBLISHED = {
    "default": ((95.23, 95.39), (92.86, 93.08)),
    "cpu050": ((95.00, 95.21), (93.56, 93.79)),
    "cpu100": ((95.21, 95.35), (93.26, 93.44)),
    "cpu200": ((94.82, 95.05), (92.15, 92.40)),
    "cpu250": ((93.20, 93.41), (91.21, 91.45)),
    "gpushare40": ((93.96, 94.15), (91.44, 91.69)),
    "gpushare60": ((91.25, 91.40), (89.06, 89.36)),
    "gpushare80": ((89.08, 89.30), (86.66, 87.01)),
    "gpushare100": ((86.64, 86.90), (84.62, 85.01)),
    "gpuspec10": ((94.66, 94.95), (93.10, 93.30)),
    "gpuspec20": ((94.66, 94.84), (88.46, 93.30)),
    "gpuspec25": ((93.91, 94.74), (85.67, 93.23)),
    "gpuspec33": ((87.84, 94.55), (80.39, 93.09)),
    "multigpu20": ((95.53, 95.65), (93.73, 93.93)),
    "multigpu30": ((96.36, 96.46), (94.57, 94.72)),
    "multigpu40": ((96.91, 96.99), (95.10, 95.23)),
    "multigpu50": ((97.09, 97.18), (95.62, 95.74)),
}

ALLOCATION_GOAL = Goal("allocation on default at 130%", 96.0, True, "%", baseline="")
HARNESS_GOAL = Goal(
    "best fit on default", 0.3, unit=" points", baseline=" from its published figure"
)
FIRST_FAILURE_PERCENT = 89
# No goal is set for these: the cards, or those of some model, are used up before.
FAIL_EARLY = ("gpushare100", "gpuspec")


@dataclass(frozen=True)
class Packing:
    at_full: float
    at_excess: float
    first_failure: float

    @property
    def allocated(self) -> tuple[float, float]:
        return self.at_full, self.at_excess


def pod_list(folder: Path, name: str) -> Path:
    return folder / f"openb_pod_list_{name}.csv"


def trace_folder(text: str) -> Path:
    """For argparse, so that a wrong folder is told before anything slow."""
    folder = Path(text)
    for path in (folder / NODE_LIST, pod_list(folder, "default")):
        if not path.is_file():
            raise argparse.ArgumentTypeError(f"{path} is missing")
    return folder


def _replay(folder: Path, name: str, seed: int) -> list[Packing]:
    """Under the default policy, then best fit."""
    command = [str(binary()), "simulate", "-o", "json", "--policy", "default,best-fit"]
    command += [f"--trace-nodes={folder / NODE_LIST}", f"--trace-pods={pod_list(folder, name)}"]
    command += [f"--seed={seed}", f"--demand={max(DEMANDS)}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise WrongResultError(result.stderr.strip())
    packings = []
    for run in json.loads(result.stdout)["runs"]:
        curve = dict(run["curve"])
        full, excess = (curve[demand] for demand in DEMANDS)
        packings.append(Packing(full, excess, run["firstFailure"]["demandPercent"]))
    return packings


def _means(folder: Path, name: str) -> list[Packing]:
    print(f"Replaying {name} for {NAME}", file=sys.stderr)
    by_policy = zip(*(_replay(folder, name, seed) for seed in SEEDS), strict=True)
    return [
        Packing(*map(statistics.mean, zip(*map(astuple, runs), strict=True))) for runs in by_policy
    ]


def _verdicts(name: str, ours: Packing, best_fit: Packing) -> list[Verdict]:
    fgd, published_best_fit = PUBLISHED[name]
    lead = min(a - b for a, b in zip(ours.allocated, fgd, strict=True))
    figures = {Goal(f"the lesser lead over FGD on {name}", 0.01, True, " points", ""): lead}
    if not name.startswith(FAIL_EARLY):
        goal = Goal(f"the first failure on {name}", FIRST_FAILURE_PERCENT, True, "%", "")
        figures[goal] = ours.first_failure
    if name == "default":
        figures[ALLOCATION_GOAL] = ours.at_excess
        pairs = zip(best_fit.allocated, published_best_fit, strict=True)
        figures[HARNESS_GOAL] = max(abs(a - b) for a, b in pairs)
    return [Verdict(NAME, goal, figure) for goal, figure in figures.items()]


def _row(name: str, ours: Packing, best_fit: Packing) -> list[str]:
    fgd, published_best_fit = PUBLISHED[name]
    pairs = (ours.allocated, fgd, best_fit.allocated, published_best_fit)
    return [name, *(f"{a:.2f} / {b:.2f}" for a, b in pairs), f"{ours.first_failure:.1f}"]


def measure(folder: Path | None) -> list[Verdict]:
    """Takes every published list that the folder has."""
    if not folder:
        print(f"\n{NAME} is skipped: give --traces FOLDER, as docs/packing.md says\n", flush=True)
        return []
    results = {name: _means(folder, name) for name in PUBLISHED if pod_list(folder, name).exists()}
    rows = [_row(name, *each) for name, each in results.items()]
    print(f"\nPacking\n\n{aligned([HEADINGS, *rows])}\n\n{NOTE}\n", flush=True)
    return [verdict for name, each in results.items() for verdict in _verdicts(name, *each)]
