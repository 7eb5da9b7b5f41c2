"""A made-up cluster of any size, with a little of everything that the dashboard shows."""

from collections.abc import Iterator
from typing import Any

from testbed import Json, volcano
from testbed.hami import Card
from testbed.manifests import GPU, Resources, gpu, pod, shared_node

NODES_A_UNIT = 25
# The stem of their names, how many in a unit, the cards of each, their model, and their MiB.
POOLS = (
    ("h100", 10, 8, "NVIDIA H100", 81920),
    ("a100", 8, 8, "NVIDIA A100", 40960),
    ("l4", 7, 4, "NVIDIA L4", 24576),
)
HOST: Resources = {"cpu": 2, "memory": "16Gi"}


def _nodes(units: int) -> Iterator[Json]:
    for stem, count, cards_each, model, mib in POOLS:
        for number in range(1, count * units + 1):
            name = f"{stem}-{number:0{len(str(10 * units))}}"
            sick_card = 5 if stem == "a100" and number % 100 == 7 else None
            cards = [
                Card(f"GPU-{name}-{index}", mib, model, healthy=index != sick_card)
                for index in range(cards_each)
            ]
            is_cordoned = stem == "l4" and number % 100 == 7
            yield shared_node(name, cards, labels={"pool": stem}, unschedulable=is_cordoned)


def _queues(units: int) -> Iterator[Json]:
    yield volcano.queue("research", weight=3)
    yield volcano.queue("language", parent="research", weight=2)
    yield volcano.queue("vision", parent="research", weight=1)
    yield volcano.queue("serving", weight=2, deserved={GPU: 28 * units})
    yield volcano.queue("teaching", weight=1, capability={GPU: 8 * units})


def _gang(key: str, size: int, cards: int, queue: str, pool: str) -> list[Json]:
    namespace, name = key.split("/")
    options: dict[str, Any] = {"queue": queue, "pod_options": {"nodeSelector": {"pool": pool}}}
    return volcano.gang(name, size, {**gpu(count=cards), **HOST}, namespace=namespace, **options)


def _replicas(key: str, count: int, cards: Resources, queue: str, pool: str) -> Iterator[Json]:
    namespace, name = key.split("/")
    joining = {volcano.QUEUE_NAME: queue}
    for index in range(count):
        yield pod(
            f"{name}-{index}",
            {**cards, **HOST},
            namespace=namespace,
            annotations=joining,
            nodeSelector={"pool": pool},
        )


def _work(tag: str) -> Iterator[Json]:
    yield from _gang(f"llm/pretrain{tag}", 5, 8, "language", "h100")
    yield from _gang(f"vision/segment{tag}", 7, 4, "vision", "a100")
    yield from _gang(f"speech/finetune{tag}", 5, 4, "language", "h100")
    yield from _gang(f"robotics/policy{tag}", 3, 4, "vision", "a100")
    yield from _gang(f"llm/distil{tag}", 4, 8, "language", "h100")
    yield from _replicas(f"chat/server{tag}", 29, gpu(36000, cores=40), "serving", "h100")
    yield from _replicas(f"search/rank{tag}", 19, gpu(24000, cores=30), "serving", "a100")
    yield from _replicas(f"speech/listen{tag}", 18, gpu(10000, cores=20), "serving", "a100")
    yield from _replicas(f"search/embed{tag}", 22, gpu(9000, cores=25), "serving", "l4")
    yield from _replicas(f"class/notebook{tag}", 35, gpu(percent=25), "teaching", "l4")


def showcase(units: int = 1) -> list[Json]:
    tags = [f"-{unit}" for unit in range(units)] if units > 1 else [""]
    return [*_nodes(units), *_queues(units), *(each for tag in tags for each in _work(tag))]
