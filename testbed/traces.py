"""Traces for `allot simulate`: writing them, and making up ones like those of production."""

import csv
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

WHOLE = 1000


class Node(NamedTuple):
    sn: str
    cpu_milli: int = 96000
    memory_mib: int = 393216
    gpu: int = 8
    model: str = "V100"


class Pod(NamedTuple):
    name: str
    cpu_milli: int = 1000
    memory_mib: int = 1024
    num_gpu: int = 1
    gpu_milli: int = WHOLE
    gpu_spec: str = ""
    creation_time: int = 0
    deletion_time: int | None = None


def write(path: Path, headings: Sequence[str], rows: Iterable[Node | Pod]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([headings, *rows])
    return path


def made_up_nodes(count: int, seed: int) -> list[Node]:
    kinds = [
        (96000, 393216, 8, "V100"),
        (104000, 524288, 2, "T4"),
        (16000, 122880, 2, "P100"),
        (128000, 786432, 8, "A100"),
    ]
    drawn = random.Random(seed).choices(kinds, weights=[10, 7, 2, 1], k=count)
    return [Node(f"node-{index:04}", *kind) for index, kind in enumerate(drawn)]


def made_up_pods(count: int, seed: int, shapes: int = 150) -> list[Pod]:
    """A few shapes are common and most are rare. Many want one whole card, and few want several."""
    rng = random.Random(seed)

    def shape() -> tuple[int, int, int, int]:
        cards = rng.choices([0, 1, 2, 4, 8], weights=[15, 80, 2, 2, 1])[0]
        is_slice = cards == 1 and rng.random() < 0.5
        milli = rng.randrange(100, 900, 10) if is_slice else min(cards, 1) * WHOLE
        cpu_milli = round(rng.uniform(3, 16) * (cards * milli or WHOLE))
        return min(cpu_milli, 90000), min(cpu_milli, 90000) * rng.randint(2, 4), cards, milli

    weights = [1 / rank for rank in range(3, shapes + 3)]
    drawn = rng.choices([shape() for _ in range(shapes)], weights=weights, k=count)
    return [Pod(f"pod-{index:05}", *each) for index, each in enumerate(drawn)]
