"""Which cards a pod gets."""

import json

import pytest

from testbed.hami import RECORD, Card
from testbed.manifests import GPU, GPU_CORES, GPU_MEMORY, cards, container, gpu, node, pod, quota
from testbed.manifests import shared_node as shared

from .running import allot, as_text, pods_by_name, simulate

POLICY = "hami.io/gpu-scheduler-policy"
MIXED = [
    Card("GPU-a", model="NVIDIA A10", healthy=False),
    Card("GPU-b", model="NVIDIA A10"),
    Card("GPU-c", model="NVIDIA Tesla T4", numa=1),
    Card("GPU-d", model="NVIDIA A100", numa=1),
]


def sized(*sizes):
    return shared("n", [Card(f"GPU-{index}", size) for index, size in enumerate(sizes)])


def cards_of(pods):
    return [each["cards"] for each in pods.values()]


def shares_of(report):
    return [(grant["memoryMiB"], grant["cores"]) for grant in report["grants"]]


@pytest.mark.parametrize(
    ("limits", "share"),
    [
        (gpu(), (16000, 100)),
        (gpu("1k"), (1000, 0)),
        (gpu(percent=33), (5280, 0)),
        (gpu(percent=100), (16000, 100)),
        (gpu(percent=0), (16000, 100)),
        (gpu(2000, percent=50, cores=30), (2000, 30)),
        (gpu(cores=30), (16000, 30)),
        (gpu(2000, cores=250), (2000, 100)),
        ({GPU_MEMORY: 2000}, (2000, 0)),
    ],
)
def test_a_request_means_what_it_does_under_hami(limits, share):
    assert shares_of(simulate(shared("n"), pod("p", limits))["p"]) == [share]


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        (pod("p", gpu("16Gi")), 'gpumem]: "16Gi" is too large: the unit is MiB, so write 16384'),
        (pod("p", gpu("1.5")), 'gpumem]: "1.5" is not a whole number'),
        (pod("p", gpu(percent=101)), 'gpumem-percentage]: "101" is more than 100'),
        (pod("p", gpu(count=2**63 - 1)), "512 of it"),
        (pod("p", *[gpu(1)] * 65), "spec.containers[64]: takes the pod past 64 containers"),
        (pod("p", gpu(), annotations={"nvidia.com/numa-bind": "yes"}), 'numa-bind]: "yes"'),
        (pod("p", gpu(), annotations={"hami.io/device-scoring-weights": "slot=1"}), '"slot=1"'),
    ],
)
def test_a_senseless_request_is_refused_by_name(manifest, complaint):
    text = as_text(shared("n"), manifest, pod("other", gpu()))
    output, errors = allot("simulate", "-o", "json", "-", stdin=text)
    pods = pods_by_name(output)
    assert complaint in pods["p"]["reason"]
    assert f"Pod default/p: {pods['p']['reason']}" in errors
    assert cards_of(pods) == [[], [0]]


def test_an_unknown_policy_is_only_a_warning():
    text = as_text(shared("n"), pod("p", gpu(), annotations={POLICY: "tight"}))
    output, errors = allot("simulate", "-o", "json", "-", stdin=text)
    assert pods_by_name(output)["p"]["node"] == "n"
    assert f'{POLICY}]: "tight"' in errors


def test_containers_are_fitted_together_where_taking_turns_would_fail():
    report = simulate(sized(8000, 7000), pod("p", gpu(4000), gpu(3500), gpu(4000), gpu(3500)))["p"]
    assert [grant["card"] for grant in report["grants"]] == ["GPU-0", "GPU-1", "GPU-0", "GPU-1"]


def test_a_tight_fit_of_many_containers_is_found():
    sizes = [size for index in range(8) for size in (9000 + 500 * index, 4000, 3000 - 500 * index)]
    containers = [gpu(size) for size in sizes if size > 0]
    assert simulate(sized(*[16500] * 8), pod("p", *containers))["p"]["node"] == "n"


def test_a_search_that_could_explode_gives_up_and_stalls_no_one():
    nodes = [shared(f"n{i}", cards(f"n{i}", 16, memory_mib=16001)) for i in range(200)]
    hard = pod("hard", *(gpu(4400 + 40 * index + index**2 % 7) for index in range(47)))
    pods = simulate(*nodes, hard, pod("easy", gpu()))
    assert "too many ways to try" in pods["hard"]["reason"]
    assert pods["easy"]["node"]


def test_an_init_container_reuses_its_pods_card_even_when_spreading():
    manifest = pod(
        "p", gpu(8000), initContainers=[container("i", gpu(12000))], annotations={POLICY: "spread"}
    )
    assert simulate(sized(16000, 16000), manifest)["p"]["cards"] == [0]


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (gpu(1000, cores=100), gpu(1000), "no card with any cores free"),
        (gpu(1000), gpu(1000, cores=100), "no unused card"),
        (gpu(1000), gpu(), "no unused card"),
        (gpu(1000, cores=60), gpu(1000, cores=50), "no card with 50% of cores free (largest 40%)"),
        (gpu(9000), gpu(percent=50), "no card with 50% of memory free (largest 7000 MiB)"),
        (gpu(1), gpu(1, count=2), "fewer than 2 cards (at most 1)"),
    ],
)
def test_a_card_refuses_what_it_cannot_give(first, second, words):
    pods = simulate(shared("n"), pod("a", first), pod("b", second))
    assert pods["b"]["reason"] == f"0/1 nodes: 1 has {words}"


def test_slots_limit_the_tenants_of_a_card():
    pods = simulate(shared("n", cards("n", slots=2)), *(pod(name, gpu(1)) for name in "abc"))
    assert cards_of(pods) == [[0], [0], []]
    assert "no card with a free slot" in pods["c"]["reason"]


@pytest.mark.parametrize(
    ("annotations", "count", "expected"),
    [
        ({}, 1, [1]),
        ({"nvidia.com/use-gputype": "v100, t4"}, 1, [2]),
        ({"nvidia.com/use-gputype": "A10"}, 2, [1, 3]),
        ({"nvidia.com/use-gputype": "A10", "nvidia.com/nouse-gputype": "A100"}, 2, []),
        ({"nvidia.com/use-gputype": " "}, 1, [1]),
        ({"nvidia.com/use-gpuuuid": "GPU-a, GPU-d"}, 1, [3]),
        ({"nvidia.com/nouse-gpuuuid": "GPU-b"}, 1, [2]),
        ({"nvidia.com/numa-bind": "true"}, 2, [2, 3]),
        ({"nvidia.com/numa-bind": "true"}, 3, []),
        ({"nvidia.com/vgpu-mode": "mps,hami-core"}, 1, [1]),
        ({"nvidia.com/vgpu-mode": "mig"}, 1, []),
        ({POLICY: "numa"}, 1, [2]),
    ],
)
def test_filters_narrow_the_cards(annotations, count, expected):
    pods = simulate(shared("n", MIXED), pod("p", gpu(1000, count=count), annotations=annotations))
    assert pods["p"]["cards"] == expected


def test_a_cordoned_card_takes_no_pod():
    cordoned = shared("n", MIXED, annotations={"hami.io/device-cordon": "GPU-b, GPU-c"})
    assert simulate(cordoned, pod("p", gpu()))["p"]["cards"] == [3]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [(None, [0, 0]), ("binpack", [0, 0]), ("spread", [0, 1]), ("mutex", [0, 1])],
)
def test_card_policy(policy, expected):
    pods = [pod(name, gpu(1000), annotations={POLICY: policy}) for name in "ab"]
    assert cards_of(simulate(sized(16000, 16000), *pods)) == [[card] for card in expected]


def test_a_small_request_leaves_the_large_card_free():
    pods = simulate(sized(20000, 10000), pod("small", gpu(9000)), pod("large", gpu(18000)))
    assert cards_of(pods) == [[1], [0]]


@pytest.mark.parametrize(
    ("weights", "expected"), [("1,core=0,memory=9", 0), ("1,core=9,memory=0", 1)]
)
def test_weights_decide_which_card_is_fuller(weights, expected):
    def tenant(card, memory, cores):
        record = {RECORD: f"GPU-{card},NVIDIA,{memory},{cores}:;"}
        return pod(f"on-{card}", gpu(memory), nodeName="n", annotations=record)

    newcomer = pod("p", gpu(1), annotations={"hami.io/device-scoring-weights": f"slot={weights}"})
    pods = simulate(sized(16000, 16000), tenant(0, 9000, 0), tenant(1, 1000, 50), newcomer)
    assert pods["p"]["cards"] == [expected]


@pytest.mark.parametrize(
    ("policy", "count", "expected"),
    [("topology-aware", 2, [1, 3]), (None, 2, [1, 3]), ("topology-aware", 1, [2])],
)
def test_nvlink_scores_choose_the_cards(policy, count, expected):
    links = [
        {"uuid": "GPU-n-0", "score": {"GPU-n-1": 40, "GPU-n-2": 10, "GPU-n-3": 10}},
        {"uuid": "GPU-n-1", "score": {"GPU-n-0": 40, "GPU-n-2": 10, "GPU-n-3": 420}},
    ]
    linked = shared(
        "n", cards("n", 4), annotations={"hami.io/node-nvidia-score": json.dumps(links)}
    )
    pods = simulate(linked, pod("p", gpu(count=count), annotations={POLICY: policy}))
    assert pods["p"]["cards"] == expected


def test_a_stock_plugin_node_takes_only_unfiltered_whole_cards():
    pods = simulate(
        node("n", {GPU: 4}),
        pod("two", gpu(count=2)),
        pod("slice", gpu(1000)),
        pod("picky", gpu(), annotations={"nvidia.com/use-gputype": "T4"}),
        pod("one", gpu()),
    )
    assert cards_of(pods) == [[0, 1], [], [], [2]]
    assert "no card inventory" in pods["slice"]["reason"]


def test_a_quota_steers_a_percentage_to_a_card_that_it_can_afford():
    pods = simulate(
        shared("a-large", cards("a", memory_mib=80000)),
        shared("b-small"),
        quota("q", {GPU_MEMORY: 10000}),
        pod("first", gpu(percent=50)),
        pod("second", gpu(percent=50)),
    )
    assert pods["first"]["node"] == "b-small"
    assert "quota" in pods["second"]["reason"]


def test_a_quota_counts_every_card_of_a_container():
    pods = simulate(
        sized(16000, 16000), quota("q", {GPU_CORES: 50}), pod("p", gpu(1, count=2, cores=30))
    )
    assert pods["p"]["reason"] == (
        "namespace default has a quota of 50 GPU cores, too little for 60 more (0 in use)"
    )


@pytest.mark.parametrize("limits", [gpu(8000), gpu(percent=50)])
def test_spoiling_a_record_wins_no_quota_back(limits):
    pods = simulate(
        shared("a"),
        shared("b"),
        quota("q", {GPU_MEMORY: 10000}),
        pod("spoiler", limits, nodeName="a", annotations={RECORD: "garbled"}),
        pod("p", gpu(8000)),
    )
    assert "quota" in pods["p"]["reason"]
