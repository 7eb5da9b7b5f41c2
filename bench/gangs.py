"""Puts the pods of a backlog into gangs, and checks that each gang is reported as running."""

from collections.abc import Iterable

from testbed import Json, volcano

SIZE = 10


def name_of(pod_index: int) -> str:
    return f"gang-{pod_index // SIZE}"


def groups(pods: int) -> list[Json]:
    return [
        volcano.pod_group(name_of(first), min(SIZE, pods - first)) for first in range(0, pods, SIZE)
    ]


def not_running(reported: Iterable[Json]) -> list[str]:
    phases = {each["metadata"]["name"]: each.get("status", {}).get("phase") for each in reported}
    return [f"{name} is {phase}" for name, phase in phases.items() if phase != "Running"]
