"""Times the extender's /filter on a busy cluster, and again where cards have ten times the pods.

Ten times the pods on every node would be too many for one API server. So a tenth of the nodes is
filled that densely, and calls about those take turns with calls about as many others.
"""

import contextlib
import json
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import NamedTuple

from bench import usage
from bench.workloads import (
    CARD_MEMORY_MIB,
    CARDS_PER_NODE,
    WrongResultError,
    node_name,
    start_extender,
)
from testbed import LOOPBACK, Json, hami
from testbed.control_plane import ControlPlane, control_plane
from testbed.manifests import cards, gpu, pod, shared_node
from testbed.waiting import PATIENCE_SECONDS

NAME = "filter-calls"
PODS_PER_NODE = 20
DENSER = 10
DENSE_PODS_PER_NODE = PODS_PER_NODE * DENSER
SLOTS_PER_CARD = 32
# Tenants differ in size, so that nodes differ in score. The largest still leave room for a slice.
TENANT_SIZES_MIB = (512, 1024, 2048, 3072)
SLICE_MIB = 4096
FEWEST_NODES = 2


class Times(NamedTuple):
    """The median call about some nodes, as its caller sees it."""

    nodes: int
    pods_per_node: int
    fitting_ms: float
    refused_ms: float


class Results(NamedTuple):
    whole: Times
    sparse: Times
    dense: Times


@dataclass(frozen=True)
class Question:
    pod: Json
    nodes: range
    fits: bool

    def body(self) -> bytes:
        return json.dumps({"Pod": self.pod, "NodeNames": list(map(node_name, self.nodes))}).encode()

    def check(self, reply: bytes) -> None:
        answer = json.loads(reply)
        counts = [len(answer.get(key) or ()) for key in ("NodeNames", "FailedNodes")]
        if counts != ([1, 0] if self.fits else [0, len(self.nodes)]):
            raise WrongResultError(f"/filter answered {reply.decode():.300}")


def _node(index: int) -> Json:
    name = node_name(index)
    inventory = cards(name, CARDS_PER_NODE, memory_mib=CARD_MEMORY_MIB, slots=SLOTS_PER_CARD)
    manifest = shared_node(name, inventory)
    manifest["status"]["allocatable"]["pods"] = str(DENSE_PODS_PER_NODE + 1)
    return manifest


def _tenants(nodes: range, places: range) -> Iterator[Json]:
    """Pods that are bound already. They take a node's cards in turn."""
    sizes = random.Random(0)
    for name in map(node_name, nodes):
        inventory = cards(name, CARDS_PER_NODE)
        for place in places:
            grant = hami.Grant(inventory[place % CARDS_PER_NODE].id, sizes.choice(TENANT_SIZES_MIB))
            record = {hami.RECORD: hami.encode_record([grant])}
            yield pod(f"{name}-{place}", gpu(grant.memory_mib), annotations=record, nodeName=name)


def _time_ms(connection: HTTPConnection, question: Question) -> float:
    body = question.body()
    start = time.perf_counter()
    connection.request("POST", "/filter", body)
    reply = connection.getresponse().read()
    seconds = time.perf_counter() - start
    question.check(reply)
    return seconds * usage.MILLISECONDS_PER_SECOND


class _Caller:
    """Like kube-scheduler, it makes one call at a time and keeps its connection."""

    def __init__(self, plane: ControlPlane, calls: int) -> None:
        self._plane = plane
        self._calls = calls
        self._fitting = plane.api.create(pod("fitting", gpu(SLICE_MIB)))
        self._refused = plane.api.create(pod("refused", gpu(CARD_MEMORY_MIB)))

    def measure(self, *groups: tuple[range, int]) -> list[Times]:
        """Each group is some nodes, and how many pods each of them holds."""
        with start_extender(self._plane) as allot:
            usage.wait_until_quiet(allot.pid)
            connection = HTTPConnection(LOOPBACK, allot.port, timeout=PATIENCE_SECONDS)
            with contextlib.closing(connection):
                fitting = [Question(self._fitting, nodes, fits=True) for nodes, _ in groups]
                refused = [Question(self._refused, nodes, fits=False) for nodes, _ in groups]
                medians = [self._medians(connection, each) for each in (fitting, refused)]
        return [
            Times(len(nodes), pods, fitting_ms, refused_ms)
            for (nodes, pods), fitting_ms, refused_ms in zip(groups, *medians, strict=True)
        ]

    def _medians(self, connection: HTTPConnection, questions: Sequence[Question]) -> list[float]:
        rounds = [[_time_ms(connection, each) for each in questions] for _ in range(self._calls)]
        return list(map(statistics.median, zip(*rounds, strict=True)))


def run(node_count: int, calls: int) -> Results:
    everyone = range(node_count)
    some = max(1, node_count // DENSER)
    sparse, dense = everyone[-2 * some : -some], everyone[-some:]
    with control_plane() as plane:
        plane.api.create_all(map(_node, everyone))
        plane.api.create_all(_tenants(everyone, range(PODS_PER_NODE)))
        caller = _Caller(plane, calls)
        (whole,) = caller.measure((everyone, PODS_PER_NODE))
        plane.api.create_all(_tenants(dense, range(PODS_PER_NODE, DENSE_PODS_PER_NODE)))
        parts = caller.measure((sparse, PODS_PER_NODE), (dense, DENSE_PODS_PER_NODE))
    return Results(whole, *parts)
