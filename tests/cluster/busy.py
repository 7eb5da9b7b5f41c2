"""The small, busy cluster that docs/looking.md shows."""

from testbed import hami, volcano
from testbed.hami import Card, Grant
from testbed.manifests import GPU, GPU_MEMORY, cards, gpu, pod, quota, shared_node

SMALL_HOST = {"cpu": "16", "memory": "64Gi"}


def tenant(name, node, index, memory, cores=0, *, cpu=None, annotations=None, **options):
    """A pod that has a slice of one card already."""
    limits = gpu(memory, cores=cores or None) | ({"cpu": cpu} if cpu else {})
    record = hami.encode_record([Grant(f"GPU-{node}-{index}", memory, cores)])
    annotations = {hami.RECORD: record, **(annotations or {})}
    return pod(name, limits, nodeName=node, annotations=annotations, **options)


def in_queue(name):
    return {"annotations": {volcano.QUEUE_NAME: name}}


def host(name, inventory, rack):
    manifest = shared_node(name, inventory, labels={"rack": rack})
    manifest["status"]["allocatable"] |= SMALL_HOST
    return manifest


def create(cluster):
    research = {"namespace": cluster.namespace("ml"), **in_queue("research")}
    serving = {"namespace": cluster.namespace("web"), **in_queue("serving")}
    small = [
        Card("GPU-gpu-2-0", model="Tesla T4"),
        Card("GPU-gpu-2-1", model="Tesla T4", healthy=False),
    ]
    cluster.create(
        host("gpu-1", cards("gpu-1", 3, memory_mib=40000), "a"),
        host("gpu-2", small, "b"),
        volcano.queue("research", weight=3),
        volcano.queue("serving", capability={GPU: 2}),
        quota("gpus", {GPU_MEMORY: 40000}, "web"),
        tenant("finetune", "gpu-1", 0, 40000, 100, cpu=4, **research),
        tenant("notebook", "gpu-1", 1, 12000, 20, cpu=2, **research),
        tenant("chat", "gpu-1", 1, 8000, 30, cpu=1, **serving),
        tenant("ranker", "gpu-1", 2, 16000, 100, cpu=1, **serving),
        tenant("speech", "gpu-2", 0, 4000, 25, cpu=1, **serving),
        pod("eval", gpu(24000, cores=30) | {"cpu": 2}, **research),
    )
