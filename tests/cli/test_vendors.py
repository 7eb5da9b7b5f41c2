"""The rules of each built-in row of the vendor table."""

from dataclasses import replace

import pytest

from testbed.manifests import gpu, node, pod, quota, shared_node
from testbed.vendors import (
    AMD,
    ASCEND,
    ASCEND_SOFT_NODE,
    ASCEND_SOFT_POD,
    BIREN,
    DCU,
    GCU,
    ILUVATAR,
    METAX,
    VASTAI,
    XPU,
    ascend,
    iluvatar,
)

from .devices import cards_of, numbered, outcome, shares_of
from .running import nodes_of, simulate

PAIRED = ascend("910C")


def name_of(value):
    return getattr(value, "name", None)


def running(vendor, record, limits):
    return pod("old", limits, annotations={vendor.record: record}, nodeName="n")


@pytest.mark.parametrize(
    ("vendor", "asked", "shares"),
    [
        (DCU, {}, [(32000, 100)]),
        (DCU, {"memory": 2000}, [(2000, 100)]),
        (DCU, {"memory": 2000, "cores": 30}, [(2000, 30)]),
        (AMD, {}, [(192000, 304)]),
        (AMD, {"memory": 2000, "cores": 33}, [(2000, 100)]),
        (AMD, {"memory": 2000, "cores": 0}, [(2000, 304)]),
        (BIREN, {"count": 2}, [(0, 0)] * 2),
        (VASTAI, {}, [(0, 0)]),
        (GCU, {"count": 2}, [(100, 100)] * 2),
        (METAX, {}, [(65536, 100)]),
        (iluvatar("MR-V100"), {}, [(32768, 0)]),
        (iluvatar("MR-V50"), {"memory": 4, "cores": 30}, [(1024, 30)]),
        (iluvatar("BI-V100"), {"count": 2, "memory": 4, "cores": 30}, [(1024, 100)] * 2),
        (iluvatar("BI-V150"), {"count": 2, "cores": 200}, [(32768, 100)] * 2),
        (XPU, {}, [(98304, 100)]),
        (XPU, {"memory": 24576}, [(24576, 25)]),
        (XPU, {"memory": 24577, "count": 2}, [(49152, 50)] * 2),
        (XPU, {"memory": 49153}, [(98304, 100)]),
        (ascend("910A", 32768), {"memory": 2185}, [(4369, 0)]),
        (ascend("910B2"), {"memory": 1}, [(8192, 0)]),
        (ascend("910B3"), {"memory": 1}, [(16384, 0)]),
        (ascend("910B3"), {"memory": 32769, "count": 2}, [(65536, 0)] * 2),
        (ascend("910B4", 32768), {"memory": 8193}, [(16384, 0)]),
        (ascend("910B4-1"), {"memory": 16385}, [(32768, 0)]),
        (ascend("910C"), {"count": 2}, [(65536, 0)] * 2),
        (ascend("310P", 21527), {"memory": 24576}, [(21527, 0)]),
    ],
    ids=name_of,
)
def test_a_request_is_sized_by_its_vendors_rules(vendor, asked, shares):
    assert shares_of(outcome(vendor.node(count=2), pod("p", vendor.limits(**asked)))) == shares


@pytest.mark.parametrize(
    ("vendor", "asked", "tenants", "reason"),
    [
        (DCU, {"memory": 1000}, 1, "100% of cores free"),
        (DCU, {"memory": 15000, "cores": 10}, 2, "15000 MiB free"),
        (AMD, {"memory": 1000, "cores": 25}, 4, "25% of cores free (largest 0%)"),
        (AMD, {"memory": 1000, "cores": 60}, 1, "60% of cores free (largest 40%)"),
        (BIREN, {}, 1, "a free slot"),
        (GCU, {}, 1, "no unused card"),
        (ILUVATAR, {"memory": 64}, 2, "16384 MiB free"),
        (XPU, {"memory": 1}, 4, "24576 MiB free"),
        (ASCEND, {"memory": 20000}, 2, "32768 MiB free"),
    ],
    ids=name_of,
)
def test_a_card_takes_tenants_until_it_is_full(vendor, asked, tenants, reason):
    pods = simulate(vendor.node(), *numbered(*[vendor.limits(**asked)] * (tenants + 1)))
    assert cards_of(pods) == [[0]] * tenants + [[]]
    assert reason in list(pods.values())[-1]["reason"]


@pytest.mark.parametrize(
    ("vendor", "record", "asked"),
    [
        (DCU, "n-0,DCU,30000,10:;", {"memory": 30000, "cores": 10}),
        (AMD, "n-0,AMD Instinct MI300X,1000,182:;", {"memory": 1000, "cores": 60}),
        (BIREN, "n-0,Biren,0,0:;", {}),
        (GCU, "n-GCU-0,GCU,100,100:;", {}),
        (METAX, "n-metax-0,Metax-GPU,65536,100:;", {}),
        (ILUVATAR, "n-0,BI-V150,25600,0:;", {"memory": 100}),
        (XPU, "n-0,XPU,98304,100:;", {}),
        (ASCEND, "n-0,Ascend910B3,65536,0:;", {"memory": 65536}),
    ],
    ids=name_of,
)
def test_a_pod_that_hami_placed_keeps_its_card(vendor, record, asked):
    limits = vendor.limits(**asked)
    pods = simulate(vendor.node(count=2), running(vendor, record, limits), pod("new", limits))
    assert cards_of(pods) == [[0], [1]]


def test_a_pod_without_a_record_closes_listed_cards():
    old = pod("old", DCU.limits(), nodeName="n")
    report = outcome(DCU.node(count=2), old, pod("new", DCU.limits()))
    assert "unreadable card record (default/old on n)" in report["reason"]


def test_a_pod_without_a_record_takes_one_of_the_cards_that_the_kubelet_picks():
    old = pod("old", GCU.limits(), nodeName="n")
    pods = simulate(GCU.node(count=2), old, *numbered(GCU.limits(), GCU.limits()))
    assert nodes_of(pods) == {"old": "n", "p00": "n", "p01": None}


@pytest.mark.parametrize(
    ("vendor", "use", "avoid"),
    [
        (DCU, "hygon.com/use-gpuuuid", "hygon.com/nouse-gpuuuid"),
        (AMD, "amd.com/use-gpu-uuid", "amd.com/nouse-gpu-uuid"),
        (BIREN, "birentech.com/use-gpuuuid", "birentech.com/nouse-gpuuuid"),
        (VASTAI, "vastaitech.com/use-gpuuuid", "vastaitech.com/nouse-gpuuuid"),
        (ILUVATAR, "hami.io/use-BI-V150-uuid", "hami.io/no-use-BI-V150-uuid"),
        (XPU, "hami.io/use-xpu-uuid", "hami.io/no-use-xpu-uuid"),
        (ASCEND, "hami.io/use-Ascend910B3-uuid", "hami.io/no-use-Ascend910B3-uuid"),
    ],
    ids=name_of,
)
def test_a_pod_chooses_cards_by_its_own_vendors_annotations(vendor, use, avoid):
    wishes = {use: "n-1, n-2", avoid: "n-1", "nvidia.com/use-gpuuuid": "n-0"}
    report = outcome(vendor.node(count=3), pod("p", vendor.limits(), annotations=wishes))
    assert report["cards"] == [2]


def test_a_pod_chooses_cards_by_type():
    models = [{"type": f"AMD Instinct {model}"} for model in ("MI210", "MI300A", "MI300X")]
    wishes = {"amd.com/use-gputype": "mi300", "amd.com/nouse-gputype": "MI300A"}
    report = outcome(AMD.node(count=3, details=models), pod("p", AMD.limits(), annotations=wishes))
    assert report["cards"] == [2]


@pytest.mark.parametrize(
    ("vendor", "key", "groups"),
    [(VASTAI, "AIC", ["a", "b", "c", "b"]), (ASCEND, "NetworkID", [1, 0, 2, 0])],
    ids=name_of,
)
def test_several_cards_come_from_one_board_or_network(vendor, key, groups):
    linked = vendor.node(count=4, details=[{"custominfo": {key: each}} for each in groups])
    assert outcome(linked, pod("p", vendor.limits(count=2)))["cards"] == [1, 3]


def test_a_kunlun_cards_tenants_are_of_one_size():
    sizes = (24576, 49152, 24576, 49152, 49152)
    pods = simulate(XPU.node(count=2), *numbered(*map(XPU.limits, sizes)))
    assert cards_of(pods) == [[0], [1], [0], [1], []]
    assert "whose tenants are of this size" in pods["p04"]["reason"]


def test_a_kunlun_card_need_not_list_its_cores():
    coreless = replace(XPU, card=replace(XPU.card, cores=0))
    assert shares_of(outcome(coreless.node(), pod("p", XPU.limits(1)))) == [(24576, 25)]


def test_paired_cards_are_given_only_with_their_mates():
    health = [{"health": index not in (0, 3)} for index in range(6)]
    pods = simulate(PAIRED.node(count=6, details=health), *numbered(*[PAIRED.limits(count=2)] * 2))
    assert cards_of(pods) == [[4, 5], []]


@pytest.mark.parametrize(
    ("limits", "complaint"),
    [
        (ASCEND.limits(65537), '-memory]: "65537" is more than the 65536 MiB of a card'),
        (ASCEND.limits(1000, count=2), "so huawei.com/Ascend910B3 must be 1"),
        (ASCEND.limits(cores=10), "needs the annotation huawei.com/vnpu-mode: hami-core"),
        (PAIRED.limits(count=3), '910C]: "3" is odd, and these cards come in pairs'),
        (ILUVATAR.limits(2**30), "is too large: the unit is 256 MiB"),
        (DCU.limits() | gpu(), "cannot be had by a pod that also asks for hygon.com/dcunum"),
    ],
)
def test_a_request_against_its_vendors_rules_is_refused_by_name(limits, complaint):
    assert complaint in outcome(ASCEND.node(), pod("p", limits))["reason"]


def test_a_soft_ascend_slice_is_not_rounded_and_needs_a_node_that_offers_it():
    nodes = [ASCEND.node("a", 2), ASCEND.node("b", 2, annotations=ASCEND_SOFT_NODE)]
    limits = ASCEND.limits(1000, count=2, cores=60)
    pods = simulate(*nodes, *numbered(limits, limits, annotations=ASCEND_SOFT_POD))
    assert nodes_of(pods) == {"p00": "b", "p01": None}
    assert shares_of(pods["p00"]) == [(1000, 60)] * 2


def test_an_ascend_pod_that_names_no_mode_may_have_a_soft_node():
    soft = ASCEND.node(annotations=ASCEND_SOFT_NODE)
    assert shares_of(outcome(soft, pod("p", ASCEND.limits(1000)))) == [(16384, 0)]


@pytest.mark.parametrize(
    "resource",
    [
        "cambricon.com/vmlu",
        "mthreads.com/vgpu",
        "metax-tech.com/sgpu",
        "enflame.com/drs-gcu",
        "enflame.com/vgcu",
        "iluvatar.ai/vgpu",
    ],
)
def test_a_pod_waits_if_its_plugin_needs_a_record_that_allot_cannot_write(resource):
    report = outcome(node("n", {resource: 1}), pod("p", {resource: 1}))
    assert "cards, which allot cannot hand out" in report["reason"]


@pytest.mark.parametrize("resource", ["aws.amazon.com/neuron", "kunlunxin.com/xpu", AMD.count])
def test_whole_cards_of_a_stock_plugin_are_counted(resource):
    pods = simulate(node("n", {resource: 3}), *numbered({resource: 2}, {resource: 2}))
    assert nodes_of(pods) == {"p00": "n", "p01": None}


def test_a_node_with_two_vendors_cards_keeps_them_apart_even_if_their_ids_are_equal():
    both = DCU.node(annotations=AMD.node()["metadata"]["annotations"])
    both["status"]["allocatable"][AMD.count] = "10"
    pods = simulate(both, shared_node("other"), *numbered(DCU.limits(), AMD.limits(), gpu()))
    assert nodes_of(pods) == {"p00": "n", "p01": "n", "p02": "other"}
    assert [shares_of(pods[name]) for name in ("p00", "p01")] == [[(32000, 100)], [(192000, 304)]]


@pytest.mark.parametrize(
    ("vendor", "asked", "hard"),
    [
        (DCU, {"memory": 1000, "cores": 10}, {DCU.memory: 2999}),
        (ILUVATAR, {"memory": 4}, {ILUVATAR.memory: 8}),
        (AMD, {"memory": 1000, "cores": 25}, {AMD.cores: 50}),
        (ASCEND, {"memory": 1}, {ASCEND.memory: 32768}),
    ],
    ids=name_of,
)
def test_a_quota_is_in_the_units_of_its_vendors_requests_and_binds_no_other(vendor, asked, hard):
    requests = numbered(gpu(), *[vendor.limits(**asked)] * 3)
    pods = simulate(vendor.node(), shared_node("other"), quota("q", hard), *requests)
    assert list(nodes_of(pods).values()) == ["other", "n", "n", None]
    assert "has a quota of" in pods["p03"]["reason"]
