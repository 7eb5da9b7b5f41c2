"""How queues share out a cluster, who goes first, and how that is shown."""

import pytest

from testbed import volcano
from testbed.manifests import GPU, GPU_CORES, GPU_MEMORY, cards, gpu, node, pod, quota, shared_node
from testbed.storage import claim, storage_class, uses
from testbed.volcano import queue

from .sharing import Outcome, gpus, machine, queued, run, several, team

NODE_GROUP = "volcano.sh/nodegroup-name"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def crowd(*queues, count=12):
    return [each for name in queues for each in several(name, count)]


# Shares


def test_busy_queues_split_the_cluster_by_weight():
    outcome = Outcome(machine(12), queue("a", weight=3), queue("b"), *crowd("b", "a"))

    assert outcome.sizes == {"a": 9, "b": 3}
    assert outcome.deserved("a", "b") == ["9", "3"]


def test_what_a_queue_does_not_want_is_split_among_the_others():
    queues = queue("a", weight=100), queue("b", weight=4), queue("c")
    outcome = Outcome(machine(12), *queues, *several("a", 2), *crowd("b", "c"))

    assert outcome.sizes == {"a": 2, "b": 8, "c": 2}


def test_a_branch_gets_no_more_for_having_more_children():
    tree = queue("x"), queue("a", parent="x", weight=2), queue("b", parent="x"), queue("c")
    outcome = Outcome(machine(12), *tree, *crowd("a", "b", "c"))

    assert outcome.sizes == {"a": 4, "b": 2, "c": 6}
    assert outcome.queues["x"]["allocated"][GPU] == "6"


def test_a_deserved_amount_comes_first_and_weights_split_the_rest():
    queues = queue("a", deserved=gpus(6)), queue("b", weight=2), queue("c")

    assert Outcome(machine(12), *queues, *crowd("c", "b", "a")).sizes == {"a": 6, "b": 4, "c": 2}


def test_a_queue_borrows_the_share_of_an_idle_one():
    queues = queue("a", deserved=gpus(2)), queue("b", deserved=gpus(6))
    outcome = Outcome(machine(8), *queues, *crowd("a"))

    assert outcome.sizes == {"a": 8}
    assert outcome.queues["a"]["share"] == 4


@pytest.mark.parametrize(
    "ask", [gpu(), gpu(percent=100), gpu(16000)], ids=["whole", "percent", "mib"]
)
def test_weights_hold_in_whichever_words_pods_ask_for_sliceable_cards(ask):
    pods = *several("b", 8, gpu(16000)), *several("a", 8, ask)
    outcome = Outcome(shared_node("n", cards("n", 8)), queue("a", weight=3), queue("b"), *pods)

    assert outcome.sizes == {"a": 6, "b": 2}
    assert [outcome.queues[name]["share"] for name in "ab"] == [1, 1]


def test_a_queue_of_slices_gets_as_many_cards_as_one_of_whole_cards():
    pods = *several("a", 16, gpu(4000)), *several("b", 4, gpu())
    outcome = Outcome(shared_node("n", cards("n", 4)), queue("a"), queue("b"), *pods)

    assert outcome.sizes == {"a": 8, "b": 2}


# Limits


def test_a_guarantee_is_withheld_even_while_it_is_idle():
    outcome = Outcome(machine(8), queue("a"), queue("idle", guarantee=gpus(3)), *crowd("a"))

    assert outcome.sizes == {"a": 5}
    assert "other queues' guarantees leave too little nvidia.com/gpu" in outcome.reason("a-5")


def test_a_parents_guarantee_is_for_its_children_alone():
    tree = queue("x", guarantee=gpus(6)), queue("a", parent="x"), queue("b", priority=1)

    assert Outcome(machine(8), *tree, *crowd("b", "a")).sizes == {"a": 6, "b": 2}


def test_guarantees_beyond_the_cluster_do_not_lock_each_other_out():
    queues = queue("a", guarantee=gpus(4)), queue("b", guarantee=gpus(4))

    assert Outcome(machine(4), *queues, *crowd("a")).sizes == {"a": 4}


def test_a_pod_waits_unless_all_of_it_is_within_the_cap():
    pods = queued("old", "a", gpus(9), nodeName="n"), queued("big", "a", gpus(4)), queued("s", "a")
    outcome = Outcome(machine(64), queue("a", capability=gpus(10)), *pods)

    assert outcome.placed == {"s"}
    assert "queue a is capped at 10 nvidia.com/gpu, too little for 4 more" in outcome.reason("big")


def test_a_gang_waits_unless_all_of_it_is_within_the_cap():
    outcome = Outcome(machine(8), queue("a", capability=gpus(3)), *team("g", 4, queue="a"))

    assert outcome.placed == set()
    assert "queue a is capped at 3" in outcome.reason("g-0")


def test_the_cap_of_an_ancestor_holds_for_its_descendants_together():
    tree = queue("x", capability=gpus(4)), queue("y", parent="x")
    leaves = queue("a", parent="y", capability=gpus(100)), queue("b", parent="x")
    outcome = Outcome(machine(12), *tree, *leaves, *crowd("a", "b"))

    assert outcome.sizes == {"a": 2, "b": 2}
    assert "queue x is capped at 4" in outcome.reason("a-2")


@pytest.mark.parametrize(
    ("cap", "ask", "fitting"),
    [
        ({GPU: 1}, gpu(4000), 4),
        ({GPU: "500m"}, gpu(4000), 2),
        ({GPU: 1}, gpu(percent=33), 3),
        ({GPU: 1}, gpu(1000, cores=50), 2),
        ({GPU: 1}, gpu(4000, count=2), 2),
        ({GPU: 0}, gpu(1), 0),
        ({GPU_MEMORY: 10000}, gpu(3000), 3),
        ({GPU_MEMORY: 20000}, gpu(), 1),
        ({GPU_CORES: 50}, gpu(1000, cores=20), 2),
        ({"pods": 2}, {}, 2),
        ({"cpu": "1500m"}, {"cpu": "500m"}, 3),
    ],
    ids=str,
)
def test_a_cap_counts_slices_as_fractions_and_holds_for_any_resource(cap, ask, fitting):
    cluster = shared_node("n", cards("n", 4)), queue("a", capability=cap)

    assert len(Outcome(*cluster, *several("a", 8, ask)).placed) == fitting


def test_a_slice_goes_to_a_card_on_which_it_is_within_the_cap():
    nodes = shared_node("a-small"), shared_node("large", cards("large", memory_mib=80000))
    capped = queue("a", capability={GPU: "200m"})

    assert Outcome(*nodes, capped, queued("p", "a", gpu(8000))).pods["p"]["node"] == "large"


def test_volcanos_slices_are_charged_as_nvidias_cards():
    cluster = volcano.vgpu_node("n", cards("n", 4)), queue("a", capability=gpus(1))

    assert Outcome(*cluster, *several("a", 8, volcano.vgpu(8000))).sizes == {"a": 2}


def node_groups(rule, *groups):
    return {rule: {REQUIRED: list(groups)}}


def grouped_nodes():
    return [machine(1, name, labels={NODE_GROUP: name}) for name in "xy"] + [machine(1, "z")]


@pytest.mark.parametrize(
    ("affinity", "allowed"),
    [
        (node_groups("nodeGroupAffinity", "y"), {"y"}),
        (node_groups("nodeGroupAntiAffinity", "y"), {"x", "z"}),
    ],
    ids=["affinity", "anti-affinity"],
)
def test_a_queue_keeps_to_its_node_groups(affinity, allowed):
    outcome = Outcome(*grouped_nodes(), queue("a", affinity=affinity), *several("a", 3))

    assert {outcome.pods[name]["node"] for name in outcome.placed} == allowed


def test_a_queue_keeps_to_the_node_groups_of_its_ancestors():
    tree = queue("x", affinity=node_groups("nodeGroupAffinity", "y")), queue("a", parent="x")
    outcome = Outcome(*grouped_nodes(), *tree, *several("a", 3))

    assert {outcome.pods[name]["node"] for name in outcome.placed} == {"y"}


def test_alike_pods_of_another_queue_are_not_kept_to_those_node_groups():
    confined = queue("a", priority=1, affinity=node_groups("nodeGroupAffinity", "y"))

    outcome = Outcome(*grouped_nodes(), confined, queue("b"), *crowd("a", "b"))

    assert outcome.sizes == {"a": 1, "b": 2}


# Order


def test_a_queue_of_higher_priority_is_served_first_whatever_the_weights():
    queues = queue("a", weight=100), queue("b", priority=1)

    assert Outcome(machine(4), *queues, *crowd("a", "b")).sizes == {"b": 4}


def test_a_pods_priority_counts_within_its_queue_and_not_against_others():
    pods = *several("a", 4, priority=9), *several("b", 4), queued("b-9", "b", priority=1)
    outcome = Outcome(machine(4), queue("a"), queue("b"), *pods, flags=["--preemption=false"])

    assert outcome.placed == {"a-0", "a-1", "b-9", "b-0"}


@pytest.mark.parametrize(("strategy", "placed"), [("traverse", {"small"}), ("fifo", set())])
def test_later_work_passes_a_pod_that_does_not_fit_unless_the_queue_is_fifo(strategy, placed):
    pods = queued("old", "a", nodeName="n"), queued("big", "a", gpus(2)), queued("small", "a")

    assert Outcome(machine(2), queue("a", dequeueStrategy=strategy), *pods).placed == placed


def test_a_fifo_queue_names_who_is_ahead_and_stops_no_other_queue():
    queues = queue("a", dequeueStrategy="fifo", capability=gpus(2)), queue("b")
    work = queued("old", "a", nodeName="n"), *team("g", 2, queue="a"), queued("late", "a")
    outcome = Outcome(machine(8), *queues, *work, queued("other", "b"))

    assert outcome.placed == {"other"}
    assert "first in, first out, and gang default/g is ahead" in outcome.reason("late")


@pytest.mark.parametrize(
    "hopeless",
    [
        [queued("p", "a", gpus(5))],
        [queued("p", "a", gpus(3))],
        [queued("p", "a", nodeSelector={"no": "where"})],
        team("g", 5, queue="a"),
        team("g", 1, min_member=2, queue="a"),
    ],
    ids=["node", "cap", "selector", "gang", "too few"],
)
def test_work_that_could_never_run_does_not_stop_a_fifo_queue(hopeless):
    fifo = queue("a", dequeueStrategy="fifo", capability=gpus(2))

    assert Outcome(machine(4), fifo, *hopeless, queued("late", "a")).placed == {"late"}


@pytest.mark.parametrize(
    ("limits", "others", "fields"),
    [
        ({}, [quota("q", {GPU_MEMORY: 2000})], {}),
        ({"capability": {GPU_MEMORY: 2000}}, [], {}),
        ({"affinity": node_groups("nodeGroupAffinity", "y")}, [], {"nodeSelector": {"big": "yes"}}),
        (
            {},
            [storage_class("local", "kubernetes.io/no-provisioner"), claim("c", "local")],
            {"volumes": uses("c")},
        ),
    ],
    ids=["quota", "cap in MiB", "node group", "volume"],
)
@pytest.mark.parametrize("is_gang", [False, True], ids=["pod", "gang"])
def test_nor_does_work_that_has_room_but_is_barred_from_it(limits, others, fields, is_gang):
    nodes = shared_node("x", labels={"big": "yes"}), shared_node("y", labels={NODE_GROUP: "y"})
    half = gpu(percent=50)
    gang = volcano.gang("g", 2, half, queue="a", pod_options=fields)
    barred = gang if is_gang else [queued("p", "a", half, **fields)]
    fifo = queue("a", dequeueStrategy="fifo", **limits)

    outcome = Outcome(*nodes, fifo, *others, *barred, queued("late", "a", gpu(1000)))

    assert outcome.placed == {"late"}


def test_elastic_gangs_grow_to_equal_dominant_shares():
    """The example of the DRF paper."""
    first = team("a", 9, {"cpu": 1, "memory": "4Gi"}, min_member=1)
    second = team("b", 9, {"cpu": 3, "memory": "1Gi"}, min_member=1)

    outcome = Outcome(node("n", {"cpu": 9, "memory": "18Gi"}), *first, *second)

    assert outcome.sizes == {"a": 3, "b": 2}


def test_a_gang_that_has_not_started_goes_before_elastic_members():
    outcome = Outcome(machine(4), *team("a", 4, min_member=1), *team("b", 3))

    assert outcome.sizes == {"a": 1, "b": 3}


# Queues that take no work


@pytest.mark.parametrize(
    ("queues", "trouble"),
    [
        ([], "does not exist"),
        ([queue("a", state="Closed")], "is closed"),
        ([queue("a", state="Closing")], "is closed"),
        ([queue("a", state="Unknown")], "is closed"),
        ([queue("x", state="Closed"), queue("a", parent="x")], "is under x, which is closed"),
        ([queue("a", parent="x")], "has the parent x, which does not exist"),
        ([queue("a", parent="a")], "is its own ancestor"),
        ([queue("a", parent="x"), queue("x", parent="a")], "is its own ancestor"),
        ([queue("a"), queue("x", parent="a")], "has child queues"),
    ],
)
def test_a_queue_in_trouble_stops_only_its_own_work(queues, trouble):
    outcome = Outcome(machine(4), *queues, queue("b"), *team("g", 2, queue="a"), *crowd("a", "b"))

    assert outcome.sizes == {"b": 4}
    assert f"queue a {trouble}" in outcome.reason("a-0")
    assert f"queue a {trouble}" in outcome.reason("g-0")


def test_work_that_a_closed_queue_cannot_start_takes_nothing_from_the_shares_of_others():
    queues = queue("closed", state="Closed", weight=100), queue("a"), queue("b")
    pods = queued("old", "closed", gpus(2), nodeName="n"), *crowd("closed", "missing", "a", "b")

    assert Outcome(machine(8), *queues, *pods).deserved("closed", "a", "b") == ["2", "3", "3"]


def test_a_branch_is_given_no_more_than_its_children_may_use():
    tree = queue("x", weight=100), queue("a", parent="x", capability=gpus(2)), queue("b")

    assert Outcome(machine(8), *tree, *crowd("a", "b")).deserved("x", "b") == ["2", "6"]


def test_a_malformed_queue_withholds_nothing():
    malformed = queue("a", guarantee=gpus(4), capability=gpus(2))
    outcome = Outcome(machine(4), malformed, queue("b"), *crowd("a", "b"), status=1)

    assert outcome.sizes == {"b": 4}
    assert "is more than spec.capability allows" in outcome.queues["a"]["trouble"]


def test_a_very_deep_tree_stops_only_what_lies_too_deep():
    chain = [queue("q0"), *(queue(f"q{depth + 1}", parent=f"q{depth}") for depth in range(100))]

    assert "p" in Outcome(machine(1), *chain, pod("p", gpus(1))).placed


def test_work_that_names_no_queue_is_in_the_default_one():
    cluster = machine(4), queue("a", capability=gpus(0)), pod("p", gpus(1))

    assert Outcome(*cluster).queues["default"]["allocated"][GPU] == "1"
    assert "queue a is capped" in Outcome(*cluster, flags=["--default-queue=a"]).reason("p")


# Reports


def small_tree():
    queues = queue("x", weight=3), queue("a", parent="x", capability=gpus(7)), queue("b")
    work = *team("g", 8, min_member=2, queue="a"), *several("b", 4), queued("p", "lost")
    return machine(8), *queues, queue("idle"), *work


def test_the_text_shows_the_tree_with_each_queues_use_of_its_share():
    output, _ = run(*small_tree())

    assert (
        "Queues, and how much each uses of its share\n"
        "  root    weight 1    100%  nvidia.com/gpu 8 of 8\n"
        "    b     weight 1    100%  nvidia.com/gpu 2 of 2\n"
        "    idle  weight 1      0%  idle\n"
        "    lost  weight 1      0%  it does not exist\n"
        "    x     weight 3    100%  nvidia.com/gpu 6 of 6\n"
        "      a   weight 1    100%  nvidia.com/gpu 6 of 6 (at most 7)\n"
    ) in output


def test_the_text_has_no_tree_where_there_are_no_queues():
    assert "Queues" not in run(machine(1), pod("p", gpus(1)))[0]


def test_the_json_has_each_queue_and_gang():
    outcome = Outcome(*small_tree())

    assert list(outcome.queues) == ["a", "b", "idle", "lost", "root", "x"]
    shown = outcome.queues["a"]
    assert (shown["parent"], shown["weight"], shown["share"], shown["trouble"]) == ("x", 1, 1, "")
    assert [shown[key][GPU] for key in ("allocated", "requested", "deserved")] == ["6", "8", "6"]
    assert outcome.queues["lost"]["trouble"] == "does not exist"
    counts = {"minMember": 2, "placed": 6, "waiting": 2}
    assert outcome.gangs == {"g": {"name": "g", "namespace": "default", "queue": "a", **counts}}
