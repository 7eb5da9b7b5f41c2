"""Tries the limiter on the first GPU, under PyTorch. Nothing else should be using that card.

It needs a Python that has PyTorch with CUDA, 5 GiB of the card, and no network.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

MIB = 1 << 20
LIMIT_MIB = 4000
BLOCK_MIB = 100
OVERHEAD_MAX_MIB = 1500  # Of the slice, for the context, modules and the allocator's own.
UNCOUNTED_MAX_MIB = 400  # That the card may hold beyond the limit.
PERCENTS, NEIGHBOURS_PERCENTS = (25, 50, 75), (25, 50)
SHARE_TOLERANCE = 5
OVERHEAD_GOAL_PERCENT = 1
OVERHEAD_RUNS = 3
WARM_UP_SECONDS, MEASURED_SECONDS = 2, 5
PATIENCE_SECONDS = 90
LARGE_SIDE, SMALL_SIDE = (
    4096,
    256,
)  # Of matrices whose product is bound by the card, or by launches.
PRODUCTS_A_STEP = 20
ALLOCATORS = ("", "expandable_segments:True", "backend:cudaMallocAsync")

Finding = tuple[bool, str]


class TrialError(Exception):
    pass


# These run in a child process, with or without the limiter.


def card_used_mib() -> int:
    """As nvidia-smi sees it without the limiter."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query, env=os.environ | {"LD_PRELOAD": ""}))


def make_step(torch: Any, side: int, is_graph: bool) -> Callable[[], None]:
    matrix, product = (torch.ones(side, side, device="cuda") for _ in range(2))

    def step() -> None:
        for _ in range(PRODUCTS_A_STEP):
            torch.mm(matrix, matrix + 1, out=product)

    step()
    chosen: Callable[[], None] = step
    if is_graph:
        graph = torch.cuda.CUDAGraph()
        graph.keeps_alive = (matrix, product)  # A graph knows only their addresses.
        with torch.cuda.graph(graph):
            step()
        chosen = graph.replay
    product.zero_()
    chosen()
    if product[0, 0].item() != 2 * side:
        raise TrialError("the product of the matrices is wrong")
    return chosen


def fill(torch: Any, is_graph: bool) -> dict[str, int]:
    step = make_step(torch, SMALL_SIDE, is_graph)
    blocks: list[Any] = []
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        while len(blocks) * BLOCK_MIB <= LIMIT_MIB:
            blocks.append(torch.empty(BLOCK_MIB * MIB, dtype=torch.uint8, device="cuda"))
    seen = {"held": len(blocks) * BLOCK_MIB, "card": card_used_mib()}
    blocks.clear()
    torch.cuda.empty_cache()
    step()
    torch.cuda.synchronize()
    return seen | {"total": torch.cuda.mem_get_info()[1] // MIB}


def rate(torch: Any, side: int, is_graph: bool) -> float:
    """Steps a second. It starts when its input ends, so that neighbours start together."""
    step = make_step(torch, side, is_graph)

    def keep_on(seconds: float) -> float:
        start, steps = time.monotonic(), 0
        while time.monotonic() - start < seconds:
            step()
            torch.cuda.synchronize()
            steps += 1
        return steps / (time.monotonic() - start)

    print("ready", flush=True)
    sys.stdin.read()
    keep_on(WARM_UP_SECONDS)
    measured = keep_on(MEASURED_SECONDS)
    keep_on(1)  # While the neighbour finishes.
    return measured


def be_child(name: str, *arguments: Any) -> None:
    jobs: dict[str, Callable[..., Any]] = {"fill": fill, "rate": rate}
    print(json.dumps(jobs[name](importlib.import_module("torch"), *arguments)))


# These run in the parent.


class Trials:
    def __init__(self, library: Path, folder: Path) -> None:
        self._library, self._folder, self._count = library, folder, 0

    def container(self, percent: int = 0, allocator: str = "") -> dict[str, str]:
        self._count += 1
        return {
            "LD_PRELOAD": str(self._library),
            "CUDA_DEVICE_MEMORY_SHARED_CACHE": str(self._folder / str(self._count)),
            "CUDA_DEVICE_MEMORY_LIMIT": f"{LIMIT_MIB}m",
            "CUDA_DEVICE_SM_LIMIT": str(percent),
        } | ({"PYTORCH_CUDA_ALLOC_CONF": allocator} if allocator else {})


def run(job: list[Any], *containers: dict[str, str]) -> list[Any]:
    """The job's result in each container, all at once."""
    command = ["timeout", "-sKILL", str(PATIENCE_SECONDS), sys.executable, __file__]
    command += ["--child", json.dumps(job)]
    first_card = os.environ | {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": "0"}
    pipe = subprocess.PIPE
    children = [
        subprocess.Popen(command, env=first_card | env, stdin=pipe, stdout=pipe, text=True)
        for env in containers
    ]
    outputs = [child.stdout.readline() for child in children if child.stdout]
    for child in children:
        assert child.stdin
        child.stdin.close()
    for index, child in enumerate(children):
        assert child.stdout
        outputs[index] += child.stdout.read()
    if {child.wait() for child in children} != {0}:
        raise TrialError(f"{job} failed")
    return [json.loads(output.splitlines()[-1]) for output in outputs]


def check_memory(trials: Trials) -> Iterator[Finding]:
    for allocator in ALLOCATORS:
        for is_graph in (False, True):
            idle_mib = card_used_mib()
            [seen] = run(["fill", is_graph], trials.container(allocator=allocator))
            real_mib = seen["card"] - idle_mib
            yield (
                seen["total"] == LIMIT_MIB
                and LIMIT_MIB - OVERHEAD_MAX_MIB <= seen["held"] < LIMIT_MIB
                and real_mib <= LIMIT_MIB + UNCOUNTED_MAX_MIB,
                f"{allocator or 'default allocator'}{', with a graph' * is_graph}: refused after "
                f"{seen['held']} of {seen['total']} MiB, when the card held {real_mib}",
            )


def check_shares(trials: Trials) -> Iterator[Finding]:
    for is_graph in (False, True):
        job, kind = ["rate", LARGE_SIDE, is_graph], "graphs" if is_graph else "kernels"
        [whole] = run(job, {})
        for percent in PERCENTS:
            share = 100 * run(job, trials.container(percent))[0] / whole
            yield abs(share - percent) <= SHARE_TOLERANCE, f"{kind}: {share:.1f}% of {percent}%"
        rates = run(job, *map(trials.container, NEIGHBOURS_PERCENTS))
        for index, percent in enumerate(NEIGHBOURS_PERCENTS):
            share = 100 * rates[index] / whole
            is_held = percent / 2 <= share <= percent + SHARE_TOLERANCE
            yield is_held, f"{kind}, beside a neighbour: {share:.1f}% of {percent}%"


def check_overhead(trials: Trials) -> Iterator[Finding]:
    job = ["rate", SMALL_SIDE, False]
    pairs = [run(job, {}) + run(job, trials.container()) for _ in range(OVERHEAD_RUNS)]
    bare, limited = (max(pair[side] for pair in pairs) for side in (0, 1))
    percent = 100 * (bare / limited - 1)
    yield percent < OVERHEAD_GOAL_PERCENT, f"overhead on small kernels, not held: {percent:.2f}%"


def check(trials: Trials) -> int:
    failures = 0
    for part in (check_memory, check_shares, check_overhead):
        try:
            for is_good, text in part(trials):
                print(f"{'ok' if is_good else 'FAIL':4}  {text}", flush=True)
                failures += not is_good
        except (TrialError, OSError, subprocess.CalledProcessError) as error:
            print(f"FAIL  {error}", flush=True)
            failures += 1
    return failures


def main() -> int | str:
    parser = argparse.ArgumentParser(description=__doc__)
    beside = Path(__file__).with_name("liballot-limiter.so")
    parser.add_argument("library", nargs="?", type=Path, default=beside)
    parser.add_argument("--child", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        be_child(*options.child)
        return 0
    if not options.library.is_file():
        return f"limiter-check: {options.library} does not exist"
    if not importlib.util.find_spec("torch"):
        return f"limiter-check: this needs PyTorch, which {sys.executable} lacks"
    with tempfile.TemporaryDirectory() as folder:
        return 1 if check(Trials(options.library.resolve(), Path(folder))) else 0


if __name__ == "__main__":
    sys.exit(main())
