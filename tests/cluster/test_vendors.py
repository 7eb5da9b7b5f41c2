"""What each vendor's plugin reads on a bound pod, and that a successor counts it again."""

import json

import pytest

from testbed.api import NODES
from testbed.hami import RECORD
from testbed.hami_plugin import TO_ALLOCATE, lock_holder
from testbed.manifests import container, gpu, pod
from testbed.vendors import (
    AMD,
    ASCEND,
    ASCEND_SOFT_NODE,
    ASCEND_SOFT_POD,
    BIREN,
    BY_GEOMETRIES,
    BY_PROFILES,
    DCU,
    GCU,
    ILUVATAR,
    METAX,
    MIG_ALLOCATIONS,
    MIG_CONFIG,
    XPU,
    mig_allocation,
    mig_node,
)

from .devices import config_flags
from .scenario import MIB

NO_PARTITION = "too few free MIG partitions"


def annotations_of(manifest):
    return manifest["metadata"]["annotations"]


def booked(allot, card):
    """MiB, cores and slots."""
    names = ("memory_booked_bytes", "cores_booked", "slots_booked")
    memory, *rest = (allot.metric(f"allot_card_{name}", node="n", card=card) for name in names)
    return (memory / MIB, *rest)


def handover(manifest, vendor, record):
    """The annotations of every vendor's bind."""
    seconds = annotations_of(manifest)["hami.io/bind-time"]
    assert seconds.isdecimal()
    return {
        f"hami.io/{vendor.stem}-devices-allocated": record,
        f"hami.io/{vendor.stem}-devices-to-allocate": record,
        "hami.io/vgpu-node": "n",
        "hami.io/vgpu-time": seconds,
        "hami.io/bind-time": seconds,
        "hami.io/bind-phase": "allocating",
        "allot.dev/granted-to": manifest["metadata"]["uid"],
    }


@pytest.mark.parametrize(
    ("vendor", "asked", "record"),
    [
        pytest.param(*case, id=case[0].name)
        for case in [
            (DCU, {"memory": 20000, "cores": 30}, "n-0,DCU,20000,30"),
            (AMD, {"memory": 2000, "cores": 60}, "n-0,AMD Instinct MI300X,2000,182"),
            (BIREN, {}, "n-0,Biren,0,0"),
            (ILUVATAR, {"memory": 100, "cores": 5}, "n-0,BI-V150,25600,5"),
            (XPU, {"memory": 50000}, "n-0,XPU,98304,100"),
            (GCU, {}, "n-GCU-0,GCU,100,100"),
            (METAX, {}, "n-metax-0,Metax-GPU,65536,100"),
        ]
    ],
)
def test_a_bind_writes_the_vendors_record_and_a_successor_counts_it(
    vendor_cluster, vendor, asked, record
):
    cluster = vendor_cluster
    cluster.create(vendor.node())
    allot = cluster.start()
    bound = cluster.place(pod("first", {}, vendor.limits(**asked)))
    assert annotations_of(bound) == handover(bound, vendor, f";{record}:;")
    holder = lock_holder(cluster.api.get(f"{NODES}/n"))
    assert holder == ("default/first" if vendor.inventory else "")

    cluster.kill(allot)
    card, _, memory_mib, cores = record.split(",")
    assert booked(cluster.start(), card) == (int(memory_mib), int(cores), 1)
    cluster.refuse(pod("second", vendor.limits(**asked)), "card")


@pytest.mark.parametrize(
    ("asked", "wishes", "share", "template"),
    [
        ({"memory": 1000}, {}, {"memory": 16384}, {"temp": "vir05_1c_16g"}),
        ({}, {}, {"memory": 65536}, {}),
        ({"memory": 1000, "cores": 30}, ASCEND_SOFT_POD, {"memory": 1000, "core": 30}, {}),
    ],
    ids=["template", "whole", "soft"],
)
def test_an_ascend_pod_also_gets_the_runtimes_record(
    vendor_cluster, asked, wishes, share, template
):
    cluster = vendor_cluster
    cluster.create(ASCEND.node(annotations=ASCEND_SOFT_NODE if wishes else {}))
    allot = cluster.start()
    bound = cluster.place(pod("p", ASCEND.limits(**asked), annotations=wishes))
    memory_mib, cores = share["memory"], share.get("core", 0)
    expected = handover(bound, ASCEND, f"n-0,Ascend910B3,{memory_mib},{cores}:;") | wishes
    written = annotations_of(bound)
    assert json.loads(written.pop(ASCEND.count)) == [{"UUID": "n-0", **template, **share}]
    assert written == expected | {"predicate-time": expected["hami.io/bind-time"]}

    cluster.kill(allot)
    assert booked(cluster.start(), "n-0") == (memory_mib, cores, 1)


def test_mig_placements_are_written_and_a_successor_keeps_out_of_them(cluster):
    cluster.create(mig_node(BY_PROFILES))
    allot = cluster.start()
    init = [container("init", {})]
    first = cluster.place(pod("first", gpu(4000, count=2), {}, gpu(9000), initContainers=init))
    small, medium = "GPU-n-0,NVIDIA,4864,15:", "GPU-n-0,NVIDIA,9984,29:"
    written = annotations_of(first)
    assert written[RECORD] == written[TO_ALLOCATE] == f";{small}{small};;{medium};"
    assert json.loads(written[MIG_ALLOCATIONS]) == [
        mig_allocation("1g.5gb", 6, 1, container=1),
        mig_allocation("1g.5gb", 5, 1, container=1, device=1),
        mig_allocation("2g.10gb", 0, 2, container=3),
    ]

    cluster.restart(allot)
    second = annotations_of(cluster.place(pod("second", gpu(9000))))
    assert json.loads(second[MIG_ALLOCATIONS]) == [mig_allocation("2g.10gb", 2, 2)]
    cluster.refuse(pod("third", gpu(9000)), NO_PARTITION)


def test_mig_slots_are_written_and_a_geometry_lasts_until_its_card_is_idle(cluster):
    flags = config_flags(cluster, MIG_CONFIG)
    cluster.create(mig_node(BY_GEOMETRIES))
    allot = cluster.start(*flags)
    first = annotations_of(cluster.place(pod("first", gpu(9000, count=2))))
    assert first[RECORD] == "GPU-n-0[1-0],NVIDIA,10240,28:GPU-n-0[1-1],NVIDIA,10240,28:;"
    assert MIG_ALLOCATIONS not in first

    cluster.restart(allot, *flags)
    second = annotations_of(cluster.place(pod("second", gpu(1))))
    assert second[RECORD] == "GPU-n-0[1-3],NVIDIA,5120,14:;"
    cluster.refuse(pod("third", gpu(11000)), NO_PARTITION)
    cluster.delete_pod("first")
    cluster.delete_pod("second")
    third = annotations_of(cluster.wait_until_bound("third"))
    assert third[RECORD] == "GPU-n-0[2-0],NVIDIA,20480,42:;"
