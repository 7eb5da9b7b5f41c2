"""The agent's side of the limiter's files. The test stands in for the containers' processes."""

import contextlib
import fcntl
import os
import struct
import time
from pathlib import Path

from testbed.gpus import MIB, T4
from testbed.manifests import gpu

from .turns import admitted_pod

# As in src/limiter/layout.h.
USAGE_HEAD = struct.pack("II", 0x55544C41, 1)
USAGE_BYTES = 648
FIRST_CARD_USAGE = struct.Struct("5Q")
NEIGHBOURS = struct.Struct("IIQB15x")
CONTENDED, ALONE, OUTRANKED = range(3)

USED = "hami_vgpu_memory_used_bytes"


class Tenant:
    def __init__(self, cluster, agent, name, card):
        mounts = cluster.outfits(name)["main-0"].mounts
        self._agent = agent
        self.usage = Path(mounts.get("/usr/local/allot/usage", ""), "usage")
        self._neighbours = Path(mounts.get("/usr/local/allot/neighbours", ""), "neighbours")
        self._labels = {"namespace": "default", "pod": name, "container": "main-0"}
        self._labels |= {"vdevice_index": "0", "device_uuid": card.uuid, "zone": "vGPU"}

    def metric(self, name):
        return self._agent.metric(name, **self._labels)

    @contextlib.contextmanager
    def process(self, context=0, module=0, buffer=0):
        """Yields a function that notes a launch."""
        with self.usage.open("wb", buffering=0) as file:
            fcntl.lockf(file, fcntl.LOCK_EX, 1)

            def launch():
                now = time.monotonic_ns()  # So it has been busy all the time.
                usage = USAGE_HEAD + FIRST_CARD_USAGE.pack(context, module, buffer, now, now)
                os.pwrite(file.fileno(), usage.ljust(USAGE_BYTES, b"\0"), 0)

            launch()
            yield launch

    def news(self):
        """When the agent last wrote, and what it said of the card."""
        with contextlib.suppress(FileNotFoundError, struct.error):
            return NEIGHBOURS.unpack(self._neighbours.read_bytes())[2:]
        return 0, None


def check_memory(cluster, agent, tenant):
    with tenant.process(context=1 * MIB, module=2 * MIB, buffer=4 * MIB) as launch:
        cluster.until_equal(lambda: tenant.metric(USED), 7 * MIB)
        parts = ("context", "module", "buffer", "limit")
        found = [tenant.metric(f"hami_vgpu_memory_{part}_bytes") / MIB for part in parts]
        assert found == [1, 2, 4, 1000]
        legacy = "vGPU_device_memory_usage_in_bytes"
        assert 7 * MIB in (value for key, value in agent.scrape().items() if key.name == legacy)
        busy = "hami_container_device_utilization_ratio"
        cluster.until(lambda: launch() or tenant.metric(busy) > 50, "it to count as busy")
    cluster.until_equal(lambda: tenant.metric(USED), 0)  # Nobody holds a lock any more.


def check_neighbours(cluster, first, second, urgent):
    def verdicts(*launches):
        for launch in launches:
            launch()
        return [each.news()[1] for each in (first, second, urgent)]

    with first.process() as one:
        cluster.until_equal(lambda: verdicts(one), [ALONE, CONTENDED, ALONE])
        with urgent.process() as other:
            cluster.until_equal(lambda: verdicts(one, other), [OUTRANKED, OUTRANKED, ALONE])


def check_strange_files(cluster, tenant, neighbour):
    def is_unmoved():
        now = time.monotonic_ns()
        cluster.until(lambda: tenant.news()[0] > now, "the agent to read the files again")
        return tenant.metric(USED) == 0

    with tenant.usage.open("wb", buffering=0) as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1)
        file.write(b"\xff" * USAGE_BYTES)
        assert is_unmoved()
        os.pwrite(file.fileno(), USAGE_HEAD, 0)
        cluster.until(lambda: tenant.metric(USED) > 0, "huge figures that do not overflow")
    tenant.usage.unlink()
    os.mkfifo(tenant.usage)
    assert is_unmoved()
    tenant.usage.unlink()
    with neighbour.process(buffer=MIB):
        tenant.usage.symlink_to(neighbour.usage)
        assert is_unmoved()
        assert neighbour.metric(USED) == MIB


def test_containers_are_metered_and_told_of_each_other(cluster):
    shared, whole = cluster.gpus.add(T4), cluster.gpus.add(T4, used_bytes=5 * MIB)
    agent = cluster.start_agent("--legacy-metrics")
    cluster.wait_for_allocatable(20)
    cluster.start()
    asks = {
        "first": gpu(1000),
        "second": gpu(2000),
        "urgent": gpu(500) | {"nvidia.com/priority": 0},
    }
    there = {"nvidia.com/use-gpuuuid": shared.uuid}
    cluster.create(*(admitted_pod(name, ask, annotations=there) for name, ask in asks.items()))
    cluster.create(admitted_pod("whole", gpu(), annotations={"nvidia.com/use-gpuuuid": whole.uuid}))
    first, second, urgent = (Tenant(cluster, agent, name, shared) for name in asks)

    assert Tenant(cluster, agent, "whole", whole).metric(USED) == 5 * MIB
    check_memory(cluster, agent, first)
    check_neighbours(cluster, first, second, urgent)
    check_strange_files(cluster, second, first)

    def users():
        rows = (dict(key.labels) for key in agent.scrape() if key.name == "DCGM_FI_DEV_FB_USED")
        return {row["UUID"]: row.get("pod") for row in rows}

    cluster.admit(admitted_pod("later", gpu(100), annotations=there))  # It renews the agent's list.
    cluster.until_equal(users, {shared.uuid: None, whole.uuid: "whole"})
    cluster.delete_pod("first", grace_seconds=1)
    cluster.until_equal(lambda: first.metric(USED), None)
