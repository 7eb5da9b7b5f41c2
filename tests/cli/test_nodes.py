"""Which node a pod gets, and what it is told when it gets none."""

import pytest

from testbed.manifests import GPU, gpu, node, pod, shared_node

from .running import nodes_of, simulate

TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("resource", "has", "asks", "words"),
    [
        ("cpu", "1", "600m", "less than 600m cpu free (largest 400m)"),
        ("memory", "1Gi", "768Mi", "less than 768Mi memory free (largest 256Mi)"),
        ("ephemeral-storage", "10G", "6G", "less than 6G ephemeral-storage free (largest 4G)"),
        ("hugepages-2Mi", "6Mi", "4Mi", "less than 4Mi hugepages-2Mi free (largest 2Mi)"),
        ("example.com/fpga", "1", "1", "less than 1 example.com/fpga free (largest 0)"),
        (GPU, "3", "2", "less than 2 nvidia.com/gpu free (largest 1)"),
        ("pods", "1", "1", "no room for more pods"),
    ],
)
def test_every_resource_is_counted(resource, has, asks, words):
    pods = simulate(
        node("n", {resource: has}), pod("a", {resource: asks}), pod("b", {resource: asks})
    )
    assert nodes_of(pods) == {"a": "n", "b": None}
    assert pods["b"]["reason"] == f"0/1 nodes: 1 has {words}"


@pytest.mark.parametrize(
    ("toleration", "placed"),
    [
        ({"key": "team", "value": "a"}, True),
        ({"key": "team", "value": "b"}, False),
        ({"key": "team"}, False),
        ({"key": "team", "operator": "Exists"}, True),
        ({"operator": "Exists"}, True),
        ({"operator": "Exists", "effect": "NoExecute"}, False),
    ],
)
def test_taints_need_a_matching_toleration(toleration, placed):
    pods = simulate(node("n", taints=[TAINT]), pod("p", tolerations=[toleration]))
    assert (pods["p"]["node"] == "n") == placed


def expression(key, operator, *values):
    return {"key": key, "operator": operator, "values": values}


@pytest.mark.parametrize(
    ("terms", "placed"),
    [
        ([{"matchExpressions": [expression("size", "In", "1", "8")]}], True),
        ([{"matchExpressions": [expression("size", "NotIn", "8")]}], False),
        ([{"matchExpressions": [expression("absent", "NotIn", "8")]}], True),
        ([{"matchExpressions": [expression("size", "DoesNotExist")]}], False),
        (
            [{"matchExpressions": [expression("size", "Gt", "7"), expression("size", "Lt", "10")]}],
            True,
        ),
        (
            [{"matchExpressions": [expression("size", "Exists"), expression("size", "Gt", "8")]}],
            False,
        ),
        ([{}, {"matchFields": [expression("metadata.name", "In", "n")]}], True),
        ([{}], False),
    ],
)
def test_required_node_affinity(terms, placed):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    pods = simulate(node("n", labels={"size": "8"}), pod("p", affinity={"nodeAffinity": required}))
    assert (pods["p"]["node"] == "n") == placed


def test_the_reason_counts_nodes_and_gives_the_nearest_miss():
    nodes = [shared_node(f"full-{index}") for index in range(8)]
    nodes += [node(f"tainted-{index}", taints=[TAINT]) for index in range(4)]
    assert simulate(*nodes, pod("p", gpu(20000)))["p"]["reason"] == (
        "0/12 nodes: 8 have no card with 20000 MiB free (largest 16000), "
        "4 are tainted team=a:NoSchedule"
    )


def test_the_reason_stays_short_however_many_causes_there_are():
    nodes = [node(f"n{index}", taints=[TAINT | {"value": str(index)}]) for index in range(50)]
    assert simulate(*nodes, pod("p"))["p"]["reason"].endswith(", 42 have other reasons")


def test_higher_priority_goes_first_and_the_report_keeps_input_order():
    pods = simulate(
        node("n", {GPU: 1}),
        pod("low", gpu()),
        pod("high", gpu(), priorityClassName="high"),
        {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 10},
    )
    assert list(nodes_of(pods).items()) == [("low", None), ("high", "n")]


@pytest.mark.parametrize(("policy", "nodes_used"), [(None, 1), ("binpack", 1), ("spread", 2)])
def test_node_policy(policy, nodes_used):
    annotations = {"hami.io/node-scheduler-policy": policy}
    pods = simulate(
        shared_node("a"),
        shared_node("b"),
        *(pod(name, gpu(1000), annotations=annotations) for name in "pq"),
    )
    assert len(set(nodes_of(pods).values())) == nodes_used


def test_pods_without_gpus_spread_over_nodes_without_gpus_first():
    pods = simulate(
        node("a-gpu", {GPU: 1}),
        node("b", {"cpu": 2}),
        node("c", {"cpu": 2}),
        *(pod(f"p{index}", {"cpu": 1}) for index in range(5)),
    )
    assert list(nodes_of(pods).values()) == ["b", "c", "b", "c", "a-gpu"]


def test_pods_that_are_not_to_be_placed_say_so():
    done = pod("done", gpu(), nodeName="n") | {"status": {"phase": "Succeeded"}}
    pods = simulate(
        node("n", {GPU: 1}),
        done,
        pod("gated", gpu(), schedulingGates=[{"name": "wait"}]),
        pod("other", gpu(), schedulerName="other"),
        pod("ours", gpu()),
        flags=("--scheduler-name", "allot"),
    )
    assert {name: each["reason"] for name, each in pods.items()} == {
        "done": "it has finished",
        "gated": "it is held by spec.schedulingGates",
        "other": "it is for scheduler other",
        "ours": "",
    }
