"""Cards that are given out as hardware partitions."""

import json

import pytest

from testbed.hami import INVENTORY, RECORD
from testbed.manifests import GPU_CORES, GPU_MEMORY, container, gpu, pod, quota
from testbed.vendors import (
    BY_GEOMETRIES,
    BY_PROFILES,
    BY_SOFTWARE,
    MIG_ALLOCATIONS,
    MIG_CONFIG,
    MIG_PROFILES,
    mig_allocation,
    mig_node,
)

from .devices import cards_of, config_flags, numbered, outcome, shares_of
from .running import allot, as_text, pods_by_name, simulate

SMALL, MEDIUM, LARGE, WHOLE = "1g.5gb", "2g.10gb", "3g.20gb", "7g.40gb"
FILLS = {SMALL: gpu(4000), MEDIUM: gpu(9000), LARGE: gpu(20000), WHOLE: gpu(40000)}
NO_PARTITION = "too few free MIG partitions of that size"
MODE = "nvidia.com/vgpu-mode"

either_plugin = pytest.mark.parametrize(
    "card", [BY_PROFILES, BY_GEOMETRIES], ids=["profiles", "geometries"]
)


@pytest.fixture
def flags(tmp_path):
    return config_flags(tmp_path, MIG_CONFIG)


def partitions_of(report):
    return [grant.get("partition") for grant in report["grants"]]


def partitions_for(wanted, *manifests, flags=()):
    """What pods get that ask for these sizes in turn, or None for one that waits."""
    pods = simulate(*manifests, *numbered(*map(FILLS.get, wanted)), flags=flags)
    new = [each for each in pods.values() if each["name"].startswith("p")]
    return [partitions_of(each)[0] if each["grants"] else None for each in new]


def running(record, limits, allocations=None, **spec):
    annotations = {RECORD: record} | ({MIG_ALLOCATIONS: allocations} if allocations else {})
    return pod("old", limits, annotations=annotations, nodeName="n", **spec)


@either_plugin
@pytest.mark.parametrize(
    ("limits", "partitions"),
    [
        (gpu(1), [SMALL]),
        (gpu(5121), [MEDIUM]),
        (gpu(1, cores=100), [SMALL]),
        (gpu(percent=50), [LARGE]),
        (gpu(), [WHOLE]),
        (gpu(9000, count=3), [MEDIUM] * 3),
        (gpu(9000, count=4), []),
        (gpu(40961), []),
    ],
)
def test_each_count_is_the_smallest_partition_that_will_do(card, limits, partitions, flags):
    report = outcome(mig_node(card), pod("p", limits), flags=flags)
    assert partitions_of(report) == partitions
    assert (NO_PARTITION in report["reason"]) == (not partitions)


@pytest.mark.parametrize(
    ("card", "share"), [(BY_PROFILES, (9984, 29)), (BY_GEOMETRIES, (10240, 28))]
)
def test_a_pod_is_charged_its_partition_and_not_its_request(card, share, flags):
    assert shares_of(outcome(mig_node(card), pod("p", gpu(6000, cores=1)), flags=flags)) == [share]


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ([SMALL] * 8, [SMALL] * 7 + [None]),
        ([LARGE, MEDIUM, SMALL, SMALL, SMALL], [LARGE, MEDIUM, SMALL, SMALL, None]),
        ([SMALL, LARGE, LARGE, WHOLE, MEDIUM], [SMALL, LARGE, None, None, MEDIUM]),
        ([WHOLE, SMALL], [WHOLE, None]),
    ],
)
def test_profiles_mix_on_a_card_wherever_their_placements_do_not_overlap(wanted, given):
    assert partitions_for(wanted, mig_node(BY_PROFILES)) == given


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ([SMALL, MEDIUM, SMALL], [SMALL, None, SMALL]),
        ([MEDIUM, SMALL, SMALL, LARGE], [MEDIUM, SMALL, MEDIUM, None]),
        ([LARGE, SMALL, SMALL], [LARGE, LARGE, None]),
    ],
)
def test_a_used_card_keeps_its_geometry(wanted, given, flags):
    assert partitions_for(wanted, mig_node(BY_GEOMETRIES), flags=flags) == given


@pytest.mark.parametrize("wanted", [[WHOLE], [LARGE, LARGE]])
def test_a_geometrys_round_sizes_may_add_up_to_more_than_the_card_reports(wanted, flags):
    manifests = [mig_node(BY_GEOMETRIES, memory_mib=40536), *numbered(*map(FILLS.get, wanted))]
    output, _ = allot("simulate", "-o", "json", *flags, "-", stdin=as_text(*manifests))
    assert [
        partitions_of(each)[0] for each in pods_by_name(output).values() if each["node"]
    ] == wanted
    assert json.loads(output)["nodes"][0]["trouble"] == ""


@either_plugin
def test_an_early_container_leaves_room_for_a_later_one(card, flags):
    report = outcome(mig_node(card), pod("p", gpu(4000), gpu(9000, count=3)), flags=flags)
    assert partitions_of(report) == [SMALL, MEDIUM, MEDIUM, MEDIUM]


@either_plugin
def test_an_init_container_has_a_partition_too(card, flags):
    manifest = pod("p", FILLS[MEDIUM], initContainers=[container("init", FILLS[SMALL])])
    assert partitions_of(outcome(mig_node(card), manifest, flags=flags)) == [SMALL, MEDIUM]


@either_plugin
def test_a_containers_partitions_may_be_of_several_cards(card, flags):
    report = outcome(mig_node(card, card), pod("p", gpu(20000, count=4)), flags=flags)
    assert [grant["card"] for grant in report["grants"]] == ["GPU-n-0"] * 2 + ["GPU-n-1"] * 2


@either_plugin
def test_numa_binding_holds_for_partitions(card, flags):
    node = mig_node(card, card | {"numa": 1}, card | {"numa": 1})
    bound = pod("p", gpu(20000, count=3), annotations={"nvidia.com/numa-bind": "true"})
    assert outcome(node, bound, flags=flags)["cards"] == [1, 2]


def test_a_running_pods_placement_is_kept_free():
    allocations = json.dumps([mig_allocation(MEDIUM, 2, 2)])
    old = running("GPU-n-0,NVIDIA,9984,29:;", FILLS[MEDIUM], allocations)
    given = partitions_for([LARGE, LARGE, MEDIUM, SMALL], mig_node(BY_PROFILES), old)
    assert given == [LARGE, None, MEDIUM, None]


def test_a_running_pods_slot_fixes_its_cards_geometry(flags):
    old = running("GPU-n-0[1-3],NVIDIA,5120,14:;", FILLS[SMALL])
    given = partitions_for([SMALL] * 4, mig_node(BY_GEOMETRIES), old, flags=flags)
    assert given == [MEDIUM] * 3 + [None]


@pytest.mark.parametrize(
    ("card", "card_id", "allocations"),
    [
        (BY_PROFILES, "GPU-n-0", None),
        (BY_PROFILES, "GPU-n-0", "[{"),
        (BY_PROFILES, "GPU-n-0", json.dumps([mig_allocation(SMALL, 64, 1)])),
        (BY_PROFILES, "GPU-n-0[0-0]", None),
        (BY_GEOMETRIES, "GPU-n-0[0]", None),
        (BY_GEOMETRIES, "GPU-n-0[9-0]", None),
    ],
)
def test_a_card_is_closed_while_a_tenants_partition_is_unknown(card, card_id, allocations, flags):
    old = running(f"{card_id},NVIDIA,4864,15:;", FILLS[SMALL], allocations)
    assert outcome(mig_node(card, card), old, pod("p", gpu(1)), flags=flags)["cards"] == [1]


@either_plugin
def test_preemption_frees_a_partition(card, flags):
    placed = card is BY_PROFILES
    record = f"GPU-n-0{'' if placed else '[0-0]'},NVIDIA,4864,15:;"
    allocations = json.dumps([mig_allocation(SMALL, 6, 1)]) if placed else None
    old = running(record, FILLS[SMALL], allocations)
    pods = simulate(mig_node(card), old, pod("new", gpu(), priority=10), flags=flags)
    assert pods["old"]["state"] == "preempted"
    assert partitions_of(pods["new"]) == [WHOLE]


@pytest.mark.parametrize(
    ("wishes", "cards"),
    [({}, [[1], [0]]), ({MODE: "mig"}, [[0], []]), ({MODE: "hami-core"}, [[1], []])],
)
def test_cards_shared_by_software_come_first_unless_the_pod_chooses(wishes, cards):
    wanting = numbered(gpu(30000), gpu(30000), annotations=wishes)
    assert cards_of(simulate(mig_node(BY_PROFILES, BY_SOFTWARE), *wanting)) == cards


def test_a_pod_that_wants_no_partition_hears_why_the_other_cards_will_not_do():
    manifest = pod("p", gpu(50000), annotations={MODE: "hami-core"})
    report = outcome(mig_node(BY_PROFILES, BY_SOFTWARE), manifest)
    assert "no card with 50000 MiB free" in report["reason"]


def test_a_card_with_no_known_partitions_is_not_shared_by_software(flags):
    unknown = mig_node(BY_GEOMETRIES | {"type": "NVIDIA H100"})
    report = outcome(unknown, pod("p", gpu(1)), flags=flags)
    assert "no card in a usable sharing mode" in report["reason"]


@pytest.mark.parametrize("hard", [{GPU_MEMORY: 9000}, {GPU_CORES: 29}])
def test_a_quota_counts_whole_partitions(hard):
    pods = simulate(mig_node(BY_PROFILES), quota("q", hard), *numbered(gpu(1), gpu(1)))
    assert cards_of(pods) == [[0], []]
    assert "quota" in pods["p01"]["reason"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"memoryMB": "much"}, "a MIG profile needs a name, and whole numbers"),
        ({"placements": [{"start": 63, "size": 2}]}, "has a placement outside slices 0 to 63"),
    ],
)
def test_a_malformed_profile_closes_the_node_and_is_named(change, complaint):
    node = mig_node(BY_PROFILES | {"migProfiles": [MIG_PROFILES[0] | change]})
    output, _ = allot("simulate", "-o", "json", "-", stdin=as_text(node, pod("p", gpu(1))))
    trouble = json.loads(output)["nodes"][0]["trouble"]
    assert INVENTORY in trouble
    assert complaint in trouble
    assert pods_by_name(output)["p"]["node"] is None
