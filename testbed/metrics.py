"""Reads Prometheus' text format."""

import re
from typing import NamedTuple

SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Series(NamedTuple):
    name: str
    labels: tuple[tuple[str, str], ...]


Metrics = dict[Series, float]


def series(name: str, **labels: str) -> Series:
    return Series(name, tuple(sorted(labels.items())))


def parse(text: str) -> Metrics:
    """Raises ValueError for what Prometheus would refuse: a malformed line or a repeated series."""
    metrics: Metrics = {}
    for line in text.splitlines():
        if not line or line.startswith("#"):
            continue
        sample = SAMPLE.fullmatch(line)
        if sample is None:
            raise ValueError(f"malformed metric: {line}")
        key = Series(sample[1], tuple(sorted(LABEL.findall(sample[2] or ""))))
        if key in metrics:
            raise ValueError(f"repeated metric: {line}")
        metrics[key] = float(sample[3])
    return metrics
