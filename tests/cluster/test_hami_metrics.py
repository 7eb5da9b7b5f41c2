"""The series that HAMi's dashboards read, under the current names and the legacy ones."""

import json

import pytest

from testbed import metrics
from testbed.manifests import GPU_CORES, GPU_MEMORY, cards, gpu, pod, quota, shared_node
from testbed.vendors import AMD, BY_PROFILES, DCU, MIG_ALLOCATIONS, mig_node

from .devices import config_flags
from .scenario import MIB

LEGACY = "--legacy-metrics"
LEGACY_NAMES = {
    "hami_gpu_memory_limit_bytes": "GPUDeviceMemoryLimit",
    "hami_gpu_core_limit_ratio": "GPUDeviceCoreLimit",
    "hami_gpu_memory_allocated_bytes": "GPUDeviceMemoryAllocated",
    "hami_gpu_core_allocated_ratio": "GPUDeviceCoreAllocated",
    "hami_gpu_shared_count": "GPUDeviceSharedNum",
    "hami_node_gpu_overview": "nodeGPUOverview",
}
LEGACY_CARD_LABELS = {
    "node": "nodeid",
    "device_uuid": "deviceuuid",
    "device_index": "deviceidx",
    "device_type": "devicetype",
    "device_cores": "devicecores",
    "device_memory_limit": "devicememorylimit",
}
PLACE = {"node": "n", "device_uuid": "GPU-n-0", "device_index": "0"}
CARD = PLACE | {"device_type": "NVIDIA A100"}
GRANT = {
    "namespace": "default",
    "node": "n",
    "pod": "p",
    "container_index": "1",
    "device_uuid": "GPU-n-0",
}
LEGACY_GRANT = {
    "podnamespace": "default",
    "nodename": "n",
    "podname": "p",
    "containeridx": "1",
    "deviceuuid": "GPU-n-0",
}
QUOTA = {"namespace": "default", "quota_name": GPU_MEMORY}
LEGACY_QUOTA = {"quotanamespace": "default", "quotaName": GPU_MEMORY}
CARD_FIGURES = [
    ("hami_gpu_memory_limit_bytes", CARD, 16000 * MIB),
    ("hami_gpu_core_limit_ratio", CARD, 100),
    ("hami_gpu_memory_allocated_bytes", CARD | {"device_cores": "100"}, 4000 * MIB),
    ("hami_gpu_core_allocated_ratio", CARD, 30),
    ("hami_gpu_shared_count", CARD, 1),
    (
        "hami_node_gpu_overview",
        CARD | {"device_cores": "100", "device_memory_limit": "16000"},
        4000 * MIB,
    ),
]


def series(name, labels):
    return metrics.series(name, zone="vGPU", **labels)


def legacy_labels(labels):
    return {LEGACY_CARD_LABELS[name]: value for name, value in labels.items()}


CURRENT_SERIES = {series(name, labels): value for name, labels, value in CARD_FIGURES} | {
    series(name, labels): value
    for name, labels, value in [
        ("hami_node_gpu_memory_allocated_ratio", CARD, 0.25),
        ("hami_vgpu_memory_allocated_bytes", GRANT, 4000 * MIB),
        ("hami_vgpu_core_allocated_ratio", GRANT, 30),
        ("hami_resource_quota_limit", QUOTA, 9000),
        ("hami_resource_quota_used", QUOTA | {"limit": "9000"}, 4000),
        ("hami_resource_quota_used", QUOTA | {"quota_name": GPU_CORES, "limit": "0"}, 30),
    ]
}
LEGACY_SERIES = {
    series(LEGACY_NAMES[name], legacy_labels(labels)): value for name, labels, value in CARD_FIGURES
} | {
    series(name, labels): value
    for name, labels, value in [
        ("nodeGPUMemoryPercentage", legacy_labels(PLACE), 0.25),
        ("vGPUMemoryAllocated", LEGACY_GRANT, 4000 * MIB),
        ("vGPUCoreAllocated", LEGACY_GRANT, 30),
        ("QuotaUsed", LEGACY_QUOTA | {"limit": "9000"}, 4000),
        ("QuotaUsed", LEGACY_QUOTA | {"quotaName": GPU_CORES, "limit": "0"}, 30),
    ]
}


def hami_series(allot):
    return {key: value for key, value in allot.scrape().items() if ("zone", "vGPU") in key.labels}


def values_of(allot, name):
    return [value for key, value in allot.scrape().items() if key.name == name]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [((), CURRENT_SERIES), ((LEGACY,), CURRENT_SERIES | LEGACY_SERIES)],
    ids=["current", "both"],
)
def test_a_slice_shows_in_exactly_hamis_series(cluster, flags, expected):
    cluster.create(shared_node("n"), quota("q", {GPU_MEMORY: 9000}))
    allot = cluster.start(*flags)
    cluster.place(pod("p", {}, gpu(4000, cores=30)))
    assert hami_series(allot) == expected
    assert values_of(allot, "hami_build_info") == [1]


def test_series_end_with_their_pod_and_their_node(cluster):
    cluster.create(shared_node("n", cards("n", 2, model='NVIDIA "odd" \\ model')))
    allot = cluster.start(LEGACY)
    cluster.place(pod("p", gpu(1000, count=2), gpu(1000, count=2)))
    assert values_of(allot, "hami_gpu_shared_count") == [2, 2]
    assert values_of(allot, "hami_vgpu_memory_allocated_bytes") == [1000 * MIB] * 4

    cluster.set_pod_status("p", phase="Succeeded")
    cluster.until_equal(lambda: values_of(allot, "hami_gpu_shared_count"), [0, 0])
    assert values_of(allot, "hami_vgpu_memory_allocated_bytes") == []
    cluster.delete_node("n")
    cluster.until_equal(lambda: hami_series(allot), {})


def test_a_mig_instance_shows_once_the_plugin_has_made_it(cluster):
    cluster.create(mig_node(BY_PROFILES))
    allot = cluster.start(LEGACY)
    bound = cluster.place(pod("p", gpu(9000, count=2)))
    assert values_of(allot, "hami_vgpu_memory_allocated_bytes") == [2 * 9984 * MIB]
    before = hami_series(allot)

    first, second = json.loads(bound["metadata"]["annotations"][MIG_ALLOCATIONS])
    made = second | {"migUUID": "MIG-1", "gpuInstanceID": 5, "computeInstanceID": 0}
    cluster.annotate_pod("p", {MIG_ALLOCATIONS: json.dumps([first, made])})
    instance = {
        "mig_uuid": "MIG-1",
        "profile": "2g.10gb",
        "gpu_instance_id": "5",
        "compute_instance_id": "0",
        "placement_start": "2",
        "placement_size": "2",
    }
    added = {
        series("hami_node_gpu_mig_instance_info", PLACE | instance): 1,
        series("nodeGPUMigInstance", legacy_labels(PLACE) | {"migname": "2g.10gb-5"}): 1,
    }
    cluster.until_equal(lambda: hami_series(allot), before | added)


def test_compute_units_are_percentages_under_the_current_names_only(vendor_cluster):
    vendor_cluster.create(AMD.node())
    allot = vendor_cluster.start(LEGACY)
    vendor_cluster.place(pod("p", AMD.limits(1000, cores=60)))
    expected = {
        "hami_gpu_core_limit_ratio": [100],
        "hami_gpu_core_allocated_ratio": [60],
        "hami_vgpu_core_allocated_ratio": [60],
        "GPUDeviceCoreLimit": [304],
        "GPUDeviceCoreAllocated": [182],
        "vGPUCoreAllocated": [182],
    }
    assert {name: values_of(allot, name) for name in expected} == expected


def test_a_quota_shows_once_if_a_users_row_has_taken_over_its_resource(vendor_cluster):
    memory = "cambricon.com/mlu.smlu.vmemory"
    vendor_cluster.create(quota("q", {memory: 64}))
    config = {"vendors": [{"name": DCU.name, "resourceMemoryName": memory}]}
    allot = vendor_cluster.start(*config_flags(vendor_cluster, config))
    assert values_of(allot, "hami_resource_quota_limit") == [64]
