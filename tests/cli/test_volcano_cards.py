"""Cards in Volcano's two dialects: its vGPUs, and the older gpu-memory and gpu-number."""

import json

import pytest

from testbed import hami
from testbed.hami import Card, Grant
from testbed.manifests import (
    GPU,
    GPU_MEMORY,
    cards,
    container,
    gpu,
    node,
    pod,
    quota,
    shared_node,
)
from testbed.volcano import (
    OLDER_GPU_MEMORY,
    OLDER_GPU_NUMBER,
    OLDER_GPU_RECORD,
    QUEUE_NAME,
    VGPU_CORES,
    VGPU_INVENTORY,
    VGPU_MEMORY,
    VGPU_MEMORY_PERCENT,
    VGPU_NUMBER,
    VGPU_RECORD,
    gang,
    member,
    older_gpu_node,
    pod_group,
    queue,
    vgpu,
    vgpu_node,
    vgpu_record,
)

from .devices import cards_of, numbered, outcome, shares_of
from .running import allot, as_text, nodes_of, simulate

SPREAD = {"volcano.sh/vgpu-podgroup-policy": "spread"}
IN_TEAM = {QUEUE_NAME: "team"}
NO_GPUS = "has no GPUs"


def older(memory=None, *, count=None):
    asked = {OLDER_GPU_MEMORY: memory, OLDER_GPU_NUMBER: count}
    return {name: amount for name, amount in asked.items() if amount is not None}


def running(name, *limits, annotations):
    return pod(name, *limits, annotations=annotations, nodeName="n")


def annotated(manifest, annotations):
    manifest["metadata"].setdefault("annotations", {}).update(annotations)
    return manifest


def offering(manifest, resources):
    """Changes what is allocatable and not the capacity, as the kubelet does when a plugin goes."""
    status = manifest["status"]
    status["allocatable"] = status["allocatable"] | {k: str(v) for k, v in resources.items()}
    return manifest


def report_of(*manifests):
    return json.loads(allot("simulate", "-o", "json", "-", stdin=as_text(*manifests))[0])


def trouble_of(*manifests):
    return report_of(*manifests)["nodes"][0]["trouble"]


def used_by_team(*manifests):
    return next(each for each in report_of(*manifests)["queues"] if each["name"] == "team")[
        "allocated"
    ]


def states_of(pods):
    return [each["state"] for each in pods.values()]


# A node of so many cards of 16000 MiB, and a request for so many MiB.
each_dialect = pytest.mark.parametrize(
    ("node_of_cards", "mib"),
    [
        pytest.param(lambda count: shared_node("n", cards("n", count)), gpu, id="hami"),
        pytest.param(lambda count: vgpu_node("n", cards("n", count)), vgpu, id="vgpu"),
        pytest.param(lambda count: older_gpu_node("n", count), older, id="older"),
    ],
)


# vGPUs


@pytest.mark.parametrize(
    ("limits", "shares"),
    [
        pytest.param(vgpu(3000, cores=30), [(3000, 30)], id="memory and cores"),
        pytest.param(vgpu(), [(16000, 0)], id="no memory is all of it, without the cores"),
        pytest.param(vgpu(percent=25), [(4000, 0)], id="percentage"),
        pytest.param(vgpu(1000, percent=50), [(8000, 0)], id="the percentage wins"),
        pytest.param(vgpu(3000, count=None), [(3000, 0)], id="memory alone is one card"),
        pytest.param(vgpu(3000, count=2), [(3000, 0)] * 2, id="memory is for each card"),
        pytest.param(vgpu(3000, count=0), [], id="no cards"),
        pytest.param(vgpu(count=None, cores=30), [], id="cores alone are no card"),
        pytest.param(vgpu(count=None, percent=30), [], id="a percentage alone is no card"),
    ],
)
def test_vgpu_request_means_what_it_does_to_volcano(limits, shares):
    report = outcome(vgpu_node("n", cards("n", 2)), pod("p", limits))

    assert (report["node"], shares_of(report)) == ("n", shares)


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        (pod("p", vgpu("16Gi")), "write 16384 with no suffix"),
        (pod("p", vgpu(percent=101)), "is more than 100"),
        (pod("p", initContainers=[container("first", vgpu(1000))]), "no init container"),
        (pod("p", vgpu(1000), gpu(1000)), f"also asks for {VGPU_NUMBER}"),
        (pod("p", older(1000), older(count=1)), f"both {OLDER_GPU_NUMBER}"),
    ],
)
def test_request_that_no_plugin_could_serve_says_why(manifest, complaint):
    assert complaint in outcome(vgpu_node("n"), older_gpu_node("m"), manifest)["reason"]


@pytest.mark.parametrize(
    ("first", "second", "lack"),
    [
        (vgpu(9000), vgpu(7001), "7001 MiB free"),
        (vgpu(1000, cores=60), vgpu(1000, cores=41), "41% of cores free"),
        (vgpu(1000, cores=100), vgpu(1000), "cores"),
        (vgpu(1000), vgpu(1000, cores=100), "use"),
    ],
)
def test_vgpus_share_a_card_only_within_its_memory_and_cores(first, second, lack):
    pods = simulate(vgpu_node("n"), *numbered(first, second))

    assert states_of(pods) == ["placed", "waiting"]
    assert lack in pods["p01"]["reason"]


def test_card_takes_no_more_sharers_than_it_lists():
    inventory = [Card("small", slots=2), Card("broken", healthy=False)]

    pods = simulate(vgpu_node("n", inventory), *numbered(*[vgpu(1000)] * 3))

    assert cards_of(pods) == [[0], [0], []]
    assert "free slot" in pods["p02"]["reason"]


@pytest.mark.parametrize(
    ("annotations", "allowed"),
    [
        ({"nvidia.com/use-gputype": "l4,v100"}, [1]),
        ({"nvidia.com/nouse-gputype": "a100"}, [1, 2]),
        ({"volcano.sh/vgpu-use-gpuuuid": "GPU-a, GPU-c"}, [0, 2]),
        ({"volcano.sh/vgpu-nouse-gpuuuid": "GPU-a,GPU-b"}, [2]),
        ({"volcano.sh/vgpu-mode": "hami-core"}, [0, 1, 2]),
        ({"volcano.sh/vgpu-mode": "mig"}, []),
        ({"nvidia.com/use-gpuuuid": "GPU-a"}, [0, 1, 2]),  # HAMi's word, not Volcano's.
    ],
    ids=str,
)
def test_filters_leave_only_the_cards_they_name(annotations, allowed):
    models = {"GPU-a": "NVIDIA-A100", "GPU-b": "NVIDIA-L4", "GPU-c": "NVIDIA-T4"}
    inventory = [Card(card, model=model) for card, model in models.items()]

    pods = simulate(vgpu_node("n", inventory), *numbered(*[vgpu()] * 3, annotations=annotations))

    assert sorted(card for each in cards_of(pods) for card in each) == allowed


def test_running_pods_are_counted_by_volcano_s_record():
    record = vgpu_record([Grant("GPU-n-0", 9000, 10)], [Grant("GPU-n-1", 12000)])
    old = running("old", {}, vgpu(9000, cores=10), {}, vgpu(12000), annotations=record)

    (reported,) = report_of(vgpu_node("n", cards("n", 2)), old)["nodes"]

    left = [(card["freeMemoryMiB"], card["freeCores"]) for card in reported["cards"]]
    assert (left, reported["trouble"]) == ([(7000, 90), (4000, 100)], "")


def test_running_pod_that_volcano_gave_no_card_does_not_close_its_node():
    old = running("old", vgpu(count=None, cores=30), annotations={})

    assert outcome(vgpu_node("n"), old, pod("p", vgpu(1000)))["node"] == "n"


def test_partitioned_cards_are_counted_but_not_given_out():
    old = running("old", vgpu(3000), annotations=vgpu_record([Grant("GPU-n-0[group1-3]", 5000)]))

    report = report_of(vgpu_node("n", mode="mig"), old, pod("p", vgpu(1000)))

    assert report["nodes"][0]["cards"][0]["freeMemoryMiB"] == 11000
    assert "sharing mode" in report["pods"][-1]["reason"]


def test_vgpu_gets_no_partition_from_hami_s_inventory():
    profile = {"name": "1g.5gb", "memoryMB": 5000, "placements": [{"start": 0, "size": 1}]}
    card = {"id": "GPU-a", "count": 7, "devmem": 40000, "health": True, "mode": "mig"}
    inventory = {hami.INVENTORY: json.dumps([card | {"migProfiles": [profile]}])}
    both = offering(shared_node("n", annotations=inventory), {VGPU_NUMBER: 10})

    assert states_of(simulate(both, *numbered(vgpu(1000), gpu(1000)))) == ["waiting", "placed"]


def test_inventory_of_a_plugin_that_names_no_mode_is_read():
    manifest = annotated(vgpu_node("n"), {VGPU_INVENTORY: "GPU-a,10,8000,NVIDIA-T4,true:"})

    assert shares_of(outcome(manifest, pod("p", vgpu()))) == [(8000, 0)]


@pytest.mark.parametrize(
    ("inventory", "complaint"),
    [
        ("GPU-a,10,8000,T4,true,hami-core", "no card ends in a colon"),
        ("GPU-a,10,8000:", "has 3 fields, not 5 or 6"),
        ("GPU-a,10,8GB,T4,true,hami-core:", "is not a whole number"),
        ("GPU-a,10,8000,T4,yes,hami-core:", "is not true or false"),
        ("GPU-a,10,8000,T4,true,hami-core:" * 2, "is listed twice"),
    ],
)
def test_malformed_inventory_closes_only_its_own_node(inventory, complaint):
    broken = annotated(vgpu_node("n"), {VGPU_INVENTORY: inventory})

    pods = simulate(broken, vgpu_node("sound"), *numbered(vgpu(), vgpu(1000)))

    assert nodes_of(pods) == {"p00": "sound", "p01": None}
    assert VGPU_INVENTORY in trouble_of(broken)
    assert complaint in trouble_of(broken)


@pytest.mark.parametrize(
    ("manifest", "asks", "record", "complaint"),
    [
        (vgpu_node("n"), vgpu, {}, "it has none"),
        (vgpu_node("n"), vgpu, {VGPU_RECORD: "GPU-n-0,NVIDIA,much,0:"}, "is not id,vendor,MiB"),
        (vgpu_node("n"), vgpu, vgpu_record(*[[Grant("GPU-n-0", 1)]] * 2), "for 2 containers"),
        (older_gpu_node("n", 2), older, {}, "it has none"),
        (older_gpu_node("n", 2), older, {OLDER_GPU_RECORD: "first"}, "is not a list of 1"),
        (older_gpu_node("n", 2), older, {OLDER_GPU_RECORD: "-1"}, "is not a list of 1"),
        (older_gpu_node("n", 2), older, {OLDER_GPU_RECORD: "0,1"}, "is not a list of 1"),
    ],
)
def test_unreadable_record_closes_the_node_s_cards(manifest, asks, record, complaint):
    report = report_of(
        manifest, running("old", asks(1000), annotations=record), pod("p", asks(1000))
    )

    assert report["pods"][-1]["state"] == "waiting"
    assert "default/old" in report["nodes"][0]["trouble"]
    assert complaint in report["nodes"][0]["trouble"]


# One pod of a group on each card


def test_spread_members_keep_off_each_other_s_cards_but_not_off_strangers():
    options = {"pod_options": {"annotations": SPREAD}}

    pods = simulate(
        vgpu_node("n", cards("n", 2)),
        *gang("a", 2, vgpu(1000), **options),
        *gang("b", 3, vgpu(1000), min_member=2, **options),
    )

    assert cards_of(pods) == [[0], [1], [0], [1], []]
    assert "without a pod of the same group" in pods["b-2"]["reason"]


def test_members_share_a_card_unless_they_ask_to_be_spread():
    assert cards_of(simulate(vgpu_node("n", cards("n", 2)), *gang("a", 2, vgpu(1000)))) == [[0]] * 2


def test_spread_gang_larger_than_the_cards_does_not_start():
    members = gang("a", 3, vgpu(1000), pod_options={"annotations": SPREAD})

    assert states_of(simulate(vgpu_node("n", cards("n", 2)), *members)) == ["waiting"] * 3


def test_spread_member_keeps_off_the_card_of_one_that_runs():
    record = vgpu_record([Grant("GPU-n-0", 1000)])
    old = member("old", "a", vgpu(1000), annotations=record, nodeName="n")
    new = member("new", "a", vgpu(1000), annotations=SPREAD)

    assert outcome(vgpu_node("n", cards("n", 2)), pod_group("a", 1), old, new)["cards"] == [1]


def test_spread_replica_that_waits_does_not_hold_up_another_workload():
    def replica(name, owner):
        manifest = pod(name, vgpu(1000), annotations=SPREAD)
        reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": owner}
        manifest["metadata"]["ownerReferences"] = [reference | {"controller": True}]
        return manifest

    pods = simulate(vgpu_node("n"), replica("a-0", "a"), replica("a-1", "a"), replica("b-0", "b"))

    assert nodes_of(pods) == {"a-0": "n", "a-1": None, "b-0": "n"}


# Plugins that come and go


def with_both_inventories(offers):
    """HAMi's list has a card of 8000 MiB where Volcano's has 16000."""
    by_hami = {hami.INVENTORY: hami.encode_inventory(cards("n", memory_mib=8000))}
    return offering(annotated(vgpu_node("n"), by_hami), offers)


@pytest.mark.parametrize(
    ("manifest", "hami_s_gets", "volcano_s_gets"),
    [
        pytest.param(vgpu_node("n"), [], [16000], id="only volcano's"),
        pytest.param(shared_node("n"), [16000], [], id="only hami's"),
        pytest.param(with_both_inventories({GPU: 0}), [], [16000], id="hami's is stale"),
        pytest.param(
            with_both_inventories({GPU: 10, VGPU_NUMBER: 0}), [8000], [], id="volcano's is stale"
        ),
        pytest.param(with_both_inventories({GPU: 10}), [8000], [8000], id="both serve"),
        pytest.param(offering(vgpu_node("n"), {GPU: 1}), [], [16000], id="beside nvidia's"),
    ],
)
def test_cards_go_to_pods_whose_plugin_runs_there(manifest, hami_s_gets, volcano_s_gets):
    def memory_for(limits):
        return [mib for mib, _ in shares_of(outcome(manifest, pod("p", limits)))]

    assert (memory_for(gpu()), memory_for(vgpu())) == (hami_s_gets, volcano_s_gets)


def test_two_plugins_on_one_node_share_one_set_of_books():
    pods = simulate(with_both_inventories({GPU: 10}), *numbered(gpu(5000), vgpu(4000), vgpu(3000)))

    assert states_of(pods) == ["placed", "waiting", "placed"]


def test_stale_inventory_does_not_hide_the_whole_cards_of_nvidia_s_plugin():
    manifest = offering(vgpu_node("n"), {VGPU_NUMBER: 0, GPU: 1})

    assert states_of(simulate(manifest, *numbered(vgpu(1000), gpu()))) == ["waiting", "placed"]


@pytest.mark.parametrize(
    ("manifest", "limits"),
    [
        (offering(vgpu_node("n"), {VGPU_NUMBER: 0}), vgpu(1000, count=None)),
        (offering(vgpu_node("n"), {VGPU_MEMORY: 0}), vgpu(1000)),
        (offering(vgpu_node("n"), {VGPU_CORES: 0}), vgpu(1000, cores=10)),
        (offering(older_gpu_node("n"), {OLDER_GPU_MEMORY: 0}), older(1000)),
    ],
    ids=["vgpu-number", "vgpu-memory", "vgpu-cores", "gpu-memory"],
)
def test_no_pod_is_sent_to_a_kubelet_that_has_lost_the_plugin(manifest, limits):
    assert NO_GPUS in outcome(manifest, pod("p", limits))["reason"]


def test_slices_stay_fractions_while_their_plugin_restarts():
    record = vgpu_record([Grant("GPU-n-0", 4000)])
    old = running("old", vgpu(4000), annotations=record | IN_TEAM)

    used = used_by_team(offering(vgpu_node("n"), {VGPU_NUMBER: 0}), queue("team"), old)

    assert used[GPU] == "250m"


# The older scheme


def test_gpu_memory_must_fit_on_one_card():
    pods = simulate(older_gpu_node("n", 2), *numbered(*map(older, (10000, 10000, 10000, 6000))))

    assert cards_of(pods) == [[0], [1], [], [0]]
    assert f"10000 {OLDER_GPU_MEMORY} free" in pods["p02"]["reason"]


@pytest.mark.parametrize(("init_mib", "charged"), [(4000, 5000), (6000, 6000)])
def test_gpu_memory_is_the_most_that_the_containers_ask_at_once(init_mib, charged):
    manifest = pod(
        "p", older(2000), older(3000), initContainers=[container("first", older(init_mib))]
    )

    assert shares_of(outcome(older_gpu_node("n", 2), manifest)) == [(charged, 0)]


def test_whole_cards_and_gpu_memory_keep_off_each_other():
    requests = (older(1000), older(count=3), older(count=2), older(15001))

    assert cards_of(simulate(older_gpu_node("n", 3), *numbered(*requests))) == [[0], [], [1, 2], []]


def test_running_pods_are_counted_by_their_indexes():
    whole = running("whole", older(count=2), annotations={OLDER_GPU_RECORD: "0,2"})
    part = running("part", older(9000), annotations={OLDER_GPU_RECORD: "1"})

    pods = simulate(older_gpu_node("n", 3), whole, part, *numbered(older(7001), older(7000)))

    assert (pods["p00"]["cards"], pods["p01"]["cards"]) == ([], [1])


@pytest.mark.parametrize("limits", [older(16000), older(count=1)], ids=str)
def test_unhealthy_indexes_are_not_given_out(limits):
    manifest = annotated(older_gpu_node("n", 3), {"volcano.sh/gpu-unhealthy-ids": "0, 2,junk,9"})

    assert cards_of(simulate(manifest, *numbered(limits, limits))) == [[1], []]


def test_plugin_that_offers_no_memory_still_needs_its_cards_chosen():
    """That is how it shows when it is run with --gpu-strategy=number."""
    manifest = annotated(older_gpu_node("n", 3, 0), {"volcano.sh/gpu-unhealthy-ids": "0"})

    pods = simulate(manifest, *numbered(older(1), older(count=2), older(count=1)))

    assert [[grant["card"] for grant in each["grants"]] for each in pods.values()] == [
        [],
        ["1", "2"],
        [],
    ]


@pytest.mark.parametrize(
    ("offered", "complaint"),
    [
        (older(16000, count=0), f"needs {OLDER_GPU_NUMBER} beside it"),
        (older(16000, count=65), "from 1 to 64, not 65"),
        (older(count=65), "is not from 1 to 64"),
    ],
)
def test_unusable_count_of_cards_is_reported(offered, complaint):
    manifest = node("n", offered)

    assert complaint in trouble_of(manifest)
    assert outcome(manifest, pod("p", older(100)))["state"] == "waiting"


# Gangs and queues


@each_dialect
def test_gang_of_slices_starts_whole_or_not_at_all(node_of_cards, mib):
    pods = simulate(node_of_cards(2), *gang("large", 5, mib(6000)), *gang("small", 4, mib(6000)))

    assert cards_of(pods) == [[]] * 5 + [[0], [0], [1], [1]]
    assert "gang default/large needs room for 5 pods" in pods["large-0"]["reason"]


@pytest.mark.parametrize(
    ("manifest", "limits"),
    [
        (shared_node("n"), gpu(4000)),
        (shared_node("n"), gpu(percent=25)),
        (vgpu_node("n"), vgpu(4000, cores=25)),
        (vgpu_node("n"), vgpu(percent=25)),
        (older_gpu_node("n"), older(4000)),
    ],
    ids=[GPU_MEMORY, "gpumem-percentage", VGPU_MEMORY, VGPU_MEMORY_PERCENT, OLDER_GPU_MEMORY],
)
def test_gang_whose_minimum_is_the_sum_of_its_slices_fits_one_card(manifest, limits):
    """Controllers add up the pods' requests, and so count each slice as a card."""
    total = {name: amount * 4 for name, amount in limits.items()}
    members = gang("a", 4, limits, queue="team", min_resources=total)

    pods = simulate(manifest, queue("team", capability={GPU: 1}), *members)

    assert cards_of(pods) == [[0]] * 4


@each_dialect
def test_slices_are_fractions_under_a_cap_on_cards(node_of_cards, mib):
    capped = queue("team", capability={GPU: 1})

    pods = simulate(node_of_cards(4), capped, *numbered(*[mib(4000)] * 5, annotations=IN_TEAM))

    assert states_of(pods) == ["placed"] * 4 + ["waiting"]
    assert "queue team" in pods["p04"]["reason"]


@each_dialect
def test_gang_of_slices_beyond_the_cap_does_not_start(node_of_cards, mib):
    capped = queue("team", capability={GPU: 1})

    pods = simulate(node_of_cards(4), capped, *gang("a", 3, mib(6000), queue="team"))

    assert states_of(pods) == ["waiting"] * 3
    assert "queue team" in pods["a-0"]["reason"]


@pytest.mark.parametrize(
    ("limits", "charged"),
    [
        (vgpu(4000), "250m"),
        (vgpu(4000, cores=60), "600m"),
        (vgpu(4000, count=2), "500m"),
        (vgpu(), "1"),
        (older(2000), "125m"),
        (older(count=2), "2"),
    ],
    ids=str,
)
def test_slice_is_charged_the_larger_of_its_shares(limits, charged):
    nodes = (vgpu_node("n", cards("n", 2)), older_gpu_node("m", 2), older_gpu_node("whole", 2, 0))

    assert (
        used_by_team(*nodes, queue("team"), pod("p", limits, annotations=IN_TEAM))[GPU] == charged
    )


def test_one_cap_covers_all_dialects():
    nodes = (shared_node("a"), vgpu_node("b"), older_gpu_node("c"))
    requests = (gpu(8000), vgpu(4000), older(8000), older(4000))

    pods = simulate(
        *nodes, queue("team", capability={GPU: 1}), *numbered(*requests, annotations=IN_TEAM)
    )

    assert list(nodes_of(pods).values()) == ["a", "b", None, "c"]


@pytest.mark.parametrize(
    ("cap", "limits"),
    [
        ({VGPU_NUMBER: 2}, vgpu(1000)),
        ({VGPU_MEMORY: 8000}, vgpu(percent=25)),
        ({VGPU_CORES: 50}, vgpu(1000, cores=25)),
        ({GPU_MEMORY: 2000}, vgpu(1000)),
        ({OLDER_GPU_MEMORY: 2000}, older(1000)),
        ({OLDER_GPU_NUMBER: 2}, older(count=1)),
    ],
    ids=str,
)
def test_queue_may_cap_volcano_s_own_resources(cap, limits):
    nodes = (vgpu_node("n"), older_gpu_node("m", 4))

    pods = simulate(
        *nodes, queue("team", capability=cap), *numbered(*[limits] * 3, annotations=IN_TEAM)
    )

    assert states_of(pods) == ["placed", "placed", "waiting"]


def test_vgpus_do_not_slip_past_a_namespace_s_quota():
    pods = simulate(
        vgpu_node("n"), quota("q", {GPU_MEMORY: 5000}), *numbered(vgpu(3000), vgpu(3000))
    )

    assert states_of(pods) == ["placed", "waiting"]
    assert "quota" in pods["p01"]["reason"]
