"""Pods whose containers say which cards and limits they were given."""

import base64
import struct
from pathlib import Path

from testbed import device_plugin, hami
from testbed.api import ApiError, pod_path
from testbed.gpus import MIB
from testbed.manifests import gpu, pod
from testbed.real_node import shell

SLOTS = 10  # Of a card, by default.
LIMITS = "/usr/local/allot/limits"
USAGE = "/usr/local/allot/usage"
GRANTEE = "allot.dev/granted-to"
VISIBLE = "NVIDIA_VISIBLE_DEVICES"
# The structs of src/limiter/layout.h.
LIMITS_HEAD = struct.Struct("=4sIIIiI128x")
CARD_LIMITS = struct.Struct("=48sQI4x")

REPORT = f"echo ${VISIBLE}; [ ! -e {LIMITS} ] || base64 {LIMITS}; echo end"
STAY = "trap exit TERM; sleep 3600 & wait"


def reporter(limits, name="main", then=STAY):
    return shell(f"{REPORT}; {then}", limits, name=name)


def tenant(name, memory=None, then=STAY, **options):
    """With one container, on one card."""
    return pod(name, containers=[reporter(gpu(memory), then=then)], **options)


def decode_limits(content):
    magic, *_, count = LIMITS_HEAD.unpack_from(content)
    assert magic == b"ALTL"
    cards = list(CARD_LIMITS.iter_unpack(content[LIMITS_HEAD.size :]))[:count]
    return [
        hami.Grant(uuid.rstrip(b"\0").decode(), memory // MIB, cores)
        for uuid, memory, cores in cards
    ]


def report_of(cluster, name, container="main"):
    """The cards that a container can see, and those in its limits file."""

    def if_whole():
        status = cluster.pod(name)["status"]
        assert status["phase"] != "Failed", status
        if "startTime" not in status:  # The kubelet may still know an earlier pod by this name.
            return None
        try:
            lines = cluster.node.log(name, container).split()
        except ApiError:  # It has not started.
            return None
        return lines if lines[-1:] == ["end"] else None

    visible, *encoded, _ = cluster.until(if_whole, f"{name}/{container} to report")
    return visible.split(","), decode_limits(base64.b64decode("".join(encoded))) if encoded else []


def slices_of(cluster, name, container="main"):
    """What a container has, which must be what the scheduler recorded for it."""
    visible, limits = report_of(cluster, name, container)
    current = cluster.pod(name)
    spec = current["spec"]
    names = [each["name"] for each in spec.get("initContainers", []) + spec["containers"]]
    assert limits == hami.grants_of(current)[names.index(container)]
    assert visible == [each.card for each in limits]
    return limits


def memory_of(cluster, name, container="main"):
    return [each.memory_mib for each in slices_of(cluster, name, container)]


def refusal_of(cluster, name):
    status = cluster.wait_for_pod_phase(name, "Failed")["status"]
    assert status["reason"] == "UnexpectedAdmissionError"
    return status["message"]


def bind_by_hand(cluster, name, card, memory):
    """Does as the scheduler would, but checks nothing."""
    uid = cluster.api.create(tenant(name, memory, schedulerName="nobody"))["metadata"]["uid"]
    record = hami.encode_record([hami.Grant(card.uuid, memory, 0)])
    metadata = {"name": name, "annotations": {GRANTEE: uid, hami.RECORD: record}}
    binding = {"metadata": metadata, "target": {"name": cluster.node.name}}
    cluster.api.post(f"{pod_path(name)}/binding", binding)


def ids_of(cluster, name, container="main"):
    uid = cluster.pod(name)["metadata"]["uid"]
    return device_plugin.checkpointed_ids(cluster.node.checkpoint, uid, container)


def allocate(cluster, *containers):
    """Calls the agent in the kubelet's stead. Returns the limits of each container."""
    socket = cluster.node.device_plugins / "allot-nvidia.com_gpu.sock"
    outfits = device_plugin.allocate(socket, *containers)
    answers = [decode_limits(Path(each.mounts[LIMITS]).read_bytes()) for each in outfits]
    for outfit, limits in zip(outfits, answers, strict=True):
        assert outfit.env[VISIBLE] == ",".join(each.card for each in limits)
    return answers


def folder_of(cluster, name):
    return cluster.state_dir / "pods" / cluster.pod(name)["metadata"]["uid"]


def runs_of(cluster, *names):
    """Changes if a container of theirs ends, or starts again."""
    return [
        (status["containerID"], status["restartCount"], list(status["state"]))
        for name in names
        for status in cluster.wait_for_pod_phase(name, "Running")["status"]["containerStatuses"]
    ]


def wait_until_open(cluster, *cards):
    """Until the scheduler and the kubelet both take just these cards to be healthy."""

    def is_open(card):
        labels = {"node": cluster.node.name, "card": card.uuid}
        return cluster.scheduler.metric("allot_card_healthy", **labels)

    cluster.until_equal(lambda: tuple(filter(is_open, cluster.gpus.cards)), cards)
    cluster.wait_for_allocatable(SLOTS * len(cards))


def remove_all(cluster):
    """Their folders must go with them."""
    cluster.api.delete("/api/v1/namespaces/default/pods")
    cluster.until_equal(lambda: list((cluster.state_dir / "pods").iterdir()), [])
