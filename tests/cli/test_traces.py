"""Replaying traces: the files, the protocol, the policies and what is reported."""

import json
from collections import Counter
from xml.etree import ElementTree

import pytest

from testbed import traces
from testbed.traces import Node, Pod

from .running import allot

ONE_CARD = [Node("n", gpu=1)]
POLICIES = ["default", "best-fit", "binpack", "spread"]


@pytest.fixture
def files(tmp_path):
    def write(nodes, pods):
        return [
            f"--trace-nodes={traces.write(tmp_path / 'nodes.csv', Node._fields, nodes)}",
            f"--trace-pods={traces.write(tmp_path / 'pods.csv', Pod._fields, pods)}",
        ]

    return write


@pytest.fixture
def replay(files):
    def run(nodes, pods, *flags):
        return json.loads(allot("simulate", "-o", "json", *files(nodes, pods), *flags)[0])

    return run


def places(result):
    return {each["name"]: (each["node"], each["cards"]) for each in result["pods"]}


def slice_of(name, milli, **fields):
    return Pod(name, gpu_milli=milli, **fields)


class Books:
    """An independent account of what is free."""

    def __init__(self, nodes):
        self.models = {each.sn: each.model for each in nodes}
        self.free = {each.sn: [each.cpu_milli, each.memory_mib] for each in nodes}
        self.cards = {each.sn: [traces.WHOLE] * each.gpu for each in nodes}

    def fits(self, pod, node, cards):
        cpu, memory = self.free[node]
        return (
            pod.cpu_milli <= cpu
            and pod.memory_mib <= memory
            and (not pod.gpu_spec or self.models[node] in pod.gpu_spec.split("|"))
            and sum(self.cards[node][card] >= pod.gpu_milli for card in cards) >= pod.num_gpu
        )

    def fits_anywhere(self, pod):
        return any(self.fits(pod, node, range(len(cards))) for node, cards in self.cards.items())

    def take(self, pod, node, cards):
        assert len(set(cards)) == pod.num_gpu
        assert self.fits(pod, node, cards)
        self.free[node][0] -= pod.cpu_milli
        self.free[node][1] -= pod.memory_mib
        for card in cards:
            self.cards[node][card] -= pod.gpu_milli


@pytest.mark.parametrize("policy", POLICIES)
def test_no_policy_overbooks_or_refuses_a_pod_that_fits(replay, policy):
    nodes = traces.made_up_nodes(40, seed=1)
    pods = [
        each._replace(gpu_spec="T4|P100") if each.num_gpu == 1 and index % 9 == 0 else each
        for index, each in enumerate(traces.made_up_pods(500, seed=1))
    ]
    result = replay(nodes, pods, f"--policy={policy}")
    books = Books(nodes)
    capacity = sum(each.gpu for each in nodes) * traces.WHOLE
    demand = allocated = 0
    failures = []
    for pod, outcome in zip(pods, result["pods"], strict=True):
        assert outcome["name"] == pod.name
        assert bool(outcome["reason"]) == (outcome["node"] is None)
        demand += pod.num_gpu * pod.gpu_milli
        if outcome["node"]:
            books.take(pod, outcome["node"], outcome["cards"])
            allocated += pod.num_gpu * pod.gpu_milli
        else:
            assert not books.fits_anywhere(pod)
            failures.append(
                {"pod": pod.name, "demandPercent": pytest.approx(100 * demand / capacity)}
            )
    [run] = result["runs"]
    assert (run["firstFailure"], run["unplaced"]) == (failures[0], len(failures))
    assert run["allocatedPercent"] == pytest.approx(100 * allocated / capacity)


def test_the_default_policy_packs_best_on_made_up_workloads(replay):
    totals = Counter()
    for seed in range(3):
        nodes, pods = traces.made_up_nodes(100, seed), traces.made_up_pods(600, seed, shapes=40)
        for run in replay(nodes, pods, "--demand=110", f"--policy={','.join(POLICIES)}")["runs"]:
            totals[run["policy"]] += dict(run["curve"])[100]
    assert totals.most_common(1)[0][0] == "default"


def test_a_pod_is_placed_without_knowing_those_behind_it(replay):
    nodes, pods = traces.made_up_nodes(30, seed=2), traces.made_up_pods(200, seed=2)
    assert places(replay(nodes, pods[:80])).items() <= places(replay(nodes, pods)).items()


def test_hamis_flags_override_the_default_policy(replay):
    nodes, pods = [Node("a", gpu=2), Node("b", gpu=2)], [slice_of(name, 300) for name in "pq"]
    assert places(replay(nodes, pods))["q"] == ("a", [0])
    assert places(replay(nodes, pods, "--node-scheduler-policy=spread"))["q"] == ("b", [0])
    assert places(replay(nodes, pods, "--gpu-scheduler-policy=spread"))["q"] == ("a", [1])


def test_a_model_is_matched_exactly_and_an_impossible_pod_is_no_failure(replay):
    nodes = [Node("a", model="A100"), Node("b", model="A10")]
    result = replay(nodes, [Pod("p", gpu_spec="T4|A10"), Pod("q", gpu_spec="A1")])
    assert places(result) == {"p": ("b", [0]), "q": (None, [])}
    assert (result["runs"][0]["unsuited"], result["runs"][0]["firstFailure"]) == (1, None)


def test_a_seed_shuffles_the_arrivals_but_not_the_list(replay):
    pods = [slice_of(f"p{index}", 10) for index in range(20)]
    first, again, other = (replay(ONE_CARD, pods, f"--seed={seed}")["pods"] for seed in (1, 1, 2))
    assert first == again != other
    assert [each["name"] for each in first] == [each.name for each in pods]
    assert sorted(each["arrival"] for each in first) == list(range(20))


def test_demand_is_reached_by_repeating_or_dropping_pods(replay):
    pods = [slice_of("p", 200), slice_of("q", 200)]
    more, fewer = (replay(ONE_CARD, pods, f"--demand={percent}") for percent in (130, 30))
    assert [bool(each["node"]) for each in more["pods"]] == [True] * 5 + [False]
    assert more["runs"][0]["curve"] == [[x, min(x, 100)] for x in range(20, 121, 20)]
    assert [each["arrival"] for each in fewer["pods"]] == [0, None]


TIMED = [
    Pod("late", creation_time=300),
    Pod("first", creation_time=0, deletion_time=100),
    Pod("patient", creation_time=10, deletion_time=300),
    Pod("hasty", creation_time=20, deletion_time=50),
    Pod("just-missed", creation_time=40, deletion_time=300),
]


def test_timed_pods_wait_for_others_to_leave(replay):
    result = replay(ONE_CARD, TIMED, "--timed")
    assert [(each["node"], each["waitedSeconds"]) for each in result["pods"]] == [
        ("n", 0),
        ("n", 0),
        ("n", 90),
        (None, 30),
        (None, 260),
    ]
    assert result["runs"][0]["waits"] == {
        "pods": 3,
        "meanSeconds": 76,
        "medianSeconds": 30,
        "p99Seconds": 260,
        "longestSeconds": 260,
    }


def test_times_count_only_when_asked_for(replay):
    assert [each["node"] for each in replay(ONE_CARD, TIMED)["pods"]] == ["n"] + [None] * 4


def test_the_text_has_a_row_for_each_policy(files):
    flags = files(ONE_CARD, TIMED)
    rows = [
        line.split()
        for line in allot("simulate", *flags, "--policy=spread,default")[0].splitlines()
    ]
    assert rows[3:5] == [
        [policy, "1", "4", "100.00%", "200.00%", "100.00%", "-"] for policy in ("spread", "default")
    ]
    timed = allot("simulate", *flags, "--timed")[0].splitlines()[3].split()
    assert timed[-5:] == ["3", "1m16s", "30s", "4m20s", "4m20s"]


def test_the_plot_has_each_policy_in_both_panels(files, tmp_path):
    plot = tmp_path / "plot.svg"
    flags = files(traces.made_up_nodes(10, seed=3), traces.made_up_pods(100, seed=3))
    allot("simulate", *flags, "--policy=default,spread", f"--plot={plot}")
    lines = [each.get("points").split() for each in ElementTree.parse(plot).findall("{*}polyline")]
    assert len(lines) == 4
    heights = [float(point.split(",")[1]) for point in lines[0]]
    assert len(heights) > 20
    assert heights == sorted(heights, reverse=True)
    _, errors = allot("simulate", *flags, f"--plot={tmp_path}/absent/plot.svg", status=1)
    assert "absent/plot.svg: No such file" in errors


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spreadsheets_file_reads_as_a_clean_one(files, tmp_path, encoding):
    flags = files(ONE_CARD, [slice_of("é;x", 600), Pod("q", num_gpu=0), slice_of("r", 500)])
    clean = allot("simulate", "-o", "json", *flags)
    text = (
        'Pods\r\nnum_gpu;Name;gpu_milli;memory_mib;cpu_milli\r\n1;"é;x";600;1024;1000\r\n;;;;\r\n'
    )
    text += "0;q;;1024;1000\r\n\r\n1; r ;500;1024;1000"
    (tmp_path / "pods.csv").write_bytes(text.encode(encoding))
    assert allot("simulate", "-o", "json", *flags) == clean


@pytest.mark.parametrize(
    ("nodes", "pods", "complaint"),
    [
        (ONE_CARD * 2, [], 'nodes.csv: row 3, column sn: "n" is in an earlier row too'),
        ([Node("n", gpu=65)], [], 'nodes.csv: row 2, column gpu: "65" is not from 0 to 64'),
        (ONE_CARD, [slice_of("p", 0.5)], 'pods.csv: row 2, column gpu_milli: "0.5" is not a whole'),
        (ONE_CARD, [Pod("")], 'pods.csv: row 2, column name: "" is no name'),
        (
            ONE_CARD,
            [Pod("p", creation_time=5, deletion_time=4)],
            'deletion_time: "4" is not from 5',
        ),
    ],
)
def test_an_error_names_the_file_row_column_and_value(files, nodes, pods, complaint):
    output, errors = allot("simulate", *files(nodes, pods), "--timed", status=1)
    assert complaint in errors
    assert not output


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--policy=fgd"], '"fgd" is none of default, best-fit'),
        (["--timed", "--seed=1"], "neither --seed nor --demand"),
        (["cluster.yaml"], "neither a PATH"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(files, flags, complaint):
    assert complaint in allot("simulate", *files(ONE_CARD, []), *flags, status=2)[1]


def test_a_trace_needs_both_files():
    assert "needs both" in allot("simulate", "--trace-pods=p.csv", status=2)[1]


def test_empty_tables_are_a_trace_too(replay, tmp_path):
    assert replay([], [], f"--plot={tmp_path / 'plot.svg'}")["pods"] == []
    assert "nan" not in (tmp_path / "plot.svg").read_text()
    assert "the cluster has none" in replay([], [Pod("p")])["pods"][0]["reason"]
