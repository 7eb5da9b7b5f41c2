"""Checks a scheduler's work against a recount. Each check returns its findings as sentences."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from testbed import Json
from testbed.metrics import Metrics, Series, series
from testbed.recount import (
    MEMORY_UNITS,
    MILLICORES_PER_CPU,
    Account,
    Books,
    capacity,
    charge,
    memory_unit_mib,
    total,
)
from testbed.watch import Event

BYTES_PER_MIB = 1 << 20
CARD_METRICS = {
    "memory_mib": ("allot_card_memory_booked_bytes", BYTES_PER_MIB),
    MEMORY_UNITS: ("allot_card_memory_booked_bytes", BYTES_PER_MIB),  # Times the node's unit.
    "cores": ("allot_card_cores_booked", 1),
    "slots": ("allot_card_slots_booked", 1),
}
NODE_METRIC = "allot_node_booked"
QUOTA_METRIC = "allot_quota_booked"
BOOKED_METRICS = {NODE_METRIC, QUOTA_METRIC, *(name for name, _ in CARD_METRICS.values())}


def overbooked(nodes: Iterable[Json], pods: Iterable[Json]) -> list[str]:
    """Everything that is promised beyond its capacity now."""
    booked = total(map(charge, pods))
    return _excesses(booked, booked, total(map(capacity, nodes)))


def overbooking_binds(node_history: Iterable[Event], pod_history: Iterable[Event]) -> list[str]:
    """Every bind that took more than was free at its moment.

    A shortfall with another cause, such as a node that shrank, is not the scheduler's doing.
    """
    replay = _Replay()
    steps = [(event, replay.apply_node) for event in node_history]
    steps += [(event, replay.apply_pod) for event in pod_history]
    for event, apply in sorted(steps, key=lambda step: step[0].version):
        apply(event)
    return replay.findings


def misreported(reported: Metrics, nodes: Sequence[Json], pods: Sequence[Json]) -> list[str]:
    """Every booked figure in allot's metrics that differs from the recount."""
    expected = _expected_metrics(nodes, pods)
    required = {_series_of(account)[0] for account in total(map(capacity, nodes))}
    offered = {key for key in reported if key.name in BOOKED_METRICS}
    return [
        f"{key} is {reported.get(key)}, but the pods hold {expected.get(key, 0)}"
        for key in sorted(required | offered)
        if not math.isclose(reported.get(key, 0), expected.get(key, 0))
    ]


class _Replay:
    def __init__(self) -> None:
        self.findings: list[str] = []
        self._capacities: dict[str, Books] = {}
        self._pods: dict[str, Json] = {}
        self._booked = Books()

    def apply_node(self, event: Event) -> None:
        offered = Books() if event.type == "DELETED" else capacity(event.object)
        self._capacities[event.object["metadata"]["name"]] = offered

    def apply_pod(self, event: Event) -> None:
        pod, uid = event.object, event.object["metadata"]["uid"]
        before = self._pods.pop(uid, None)
        if before:
            self._booked.subtract(charge(before))
        if event.type == "DELETED":
            return
        self._pods[uid] = pod
        self._booked.update(charge(pod))
        if before and "nodeName" not in before["spec"] and "nodeName" in pod["spec"]:
            offered = self._capacities.get(pod["spec"]["nodeName"], Books())
            for excess in _excesses(charge(pod), self._booked, offered):
                self.findings.append(f"after binding {pod['metadata']['name']}, {excess}")


def _excesses(accounts: Iterable[Account], booked: Books, offered: Books) -> list[str]:
    return [
        f"{account} has {booked[account]} booked of {offered[account]}"
        for account in accounts
        if booked[account] > offered[account]
    ]


def _expected_metrics(nodes: Sequence[Json], pods: Sequence[Json]) -> Metrics:
    units_mib = {node["metadata"]["name"]: memory_unit_mib(node) for node in nodes}
    expected: Metrics = {}
    for account, amount in total(map(charge, pods)).items():
        key, scale = _series_of(account)
        if account.resource == MEMORY_UNITS:
            scale *= units_mib.get(account.node, 1)
        expected[key] = amount * scale
    return expected | _quota_usage(pods)


def _quota_usage(pods: Sequence[Json]) -> Metrics:
    usage: Counter[Series] = Counter()
    for pod in pods:
        namespace = pod["metadata"]["namespace"]
        for account, amount in charge(pod).items():
            if account.card and not account.card.isdigit():  # Quotas are for listed cards.
                usage[
                    series(
                        QUOTA_METRIC,
                        namespace=namespace,
                        vendor="NVIDIA",
                        resource=account.resource,
                    )
                ] += amount
    return dict(usage)


def _series_of(account: Account) -> tuple[Series, float]:
    """The series that reports an account, and what one of the account's units is worth there."""
    if account.card:
        name, scale = CARD_METRICS[account.resource]
        return series(name, node=account.node, card=account.card), scale
    key = series(NODE_METRIC, node=account.node, resource=account.resource)
    return key, 1 / MILLICORES_PER_CPU if account.resource == "cpu" else 1
