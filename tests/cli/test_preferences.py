"""How soft rules weigh against packing and against each other."""

import pytest

from testbed.manifests import GPU, HOSTNAME_LABEL, gpu, node, pod

from .running import nodes_of, simulate

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SOFT_TAINT = {"key": "spot", "effect": "PreferNoSchedule"}
WEB = {"app": "web"}
NEAR_WEB = {"topologyKey": HOSTNAME_LABEL, "labelSelector": {"matchLabels": WEB}}


def labelled(manifest, labels=WEB):
    manifest["metadata"]["labels"] = labels
    return manifest


def prefers_nodes(**weights):
    def term(name):
        return {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}

    terms = [{"weight": weight, "preference": term(name)} for name, weight in weights.items()]
    return {"nodeAffinity": {PREFERRED: terms}}


def prefers_pods(side):
    return {side: {PREFERRED: [{"weight": 1, "podAffinityTerm": NEAR_WEB}]}}


def choice(newcomer, *others, full_taints=()):
    """Packing alone would take `full`, which has one of its eight cards left."""
    nodes = node("empty", {GPU: 8}), node("full", {GPU: 8}, taints=full_taints)
    tenant = pod("tenant", gpu(count=7), nodeName="full")
    return simulate(*nodes, tenant, *others, newcomer)[newcomer["metadata"]["name"]]["node"]


def test_packing_decides_when_nothing_is_preferred():
    assert choice(pod("p", gpu())) == "full"


@pytest.mark.parametrize(
    ("weights", "expected"),
    [({"empty": 1}, "empty"), ({"empty": 51, "full": 50}, "empty"), ({"absent": 100}, "full")],
)
def test_preferred_node_affinity_outweighs_packing(weights, expected):
    assert choice(pod("p", gpu(), affinity=prefers_nodes(**weights))) == expected


@pytest.mark.parametrize(
    ("side", "peer_on"), [("podAffinity", "empty"), ("podAntiAffinity", "full")]
)
def test_preferred_pod_affinity_outweighs_packing_whichever_pod_states_it(side, peer_on):
    wish = prefers_pods(side)
    assert choice(pod("p", gpu(), affinity=wish), labelled(pod("q", nodeName=peer_on))) == "empty"
    assert choice(labelled(pod("p", gpu())), pod("q", nodeName=peer_on, affinity=wish)) == "empty"


def test_a_soft_taint_outweighs_one_preference_unless_it_is_tolerated():
    wish = prefers_nodes(full=100)
    assert choice(pod("p", gpu(), affinity=wish), full_taints=[SOFT_TAINT]) == "empty"
    assert choice(pod("p", gpu(), tolerations=[SOFT_TAINT]), full_taints=[SOFT_TAINT]) == "full"


def test_no_preference_keeps_a_pod_from_the_only_node_that_fits():
    only = node("n", {GPU: 1}, taints=[SOFT_TAINT])
    wary = pod("p", gpu(), affinity=prefers_pods("podAntiAffinity"))
    assert simulate(only, labelled(pod("q", nodeName="n")), wary)["p"]["node"] == "n"


def test_soft_spread_evens_out_zones_and_then_gives_way():
    spread = NEAR_WEB | {"topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
    pods = simulate(
        node("a", {GPU: 4}, labels={"zone": "1"}),
        node("b", {GPU: 1}, labels={"zone": "2"}),
        node("0-unlabelled", {GPU: 1}),
        *(labelled(pod(f"p{i}", gpu(), topologySpreadConstraints=[spread])) for i in range(4)),
    )
    assert list(nodes_of(pods).values()) == ["b", "a", "a", "a"]


def test_a_pod_without_gpus_keeps_off_a_gpu_node_that_it_prefers():
    nodes = node("gpus", {GPU: 1}), node("plain", taints=[SOFT_TAINT])
    assert simulate(*nodes, pod("p", affinity=prefers_nodes(gpus=100)))["p"]["node"] == "plain"


def test_a_pod_follows_a_peer_that_comes_later_in_the_input():
    follower = pod("follower", affinity={"podAffinity": {REQUIRED: [NEAR_WEB]}})
    pods = simulate(node("a"), node("b", {GPU: 1}), follower, labelled(pod("peer", gpu())))
    assert nodes_of(pods) == {"follower": "b", "peer": "b"}


def test_pods_that_differ_only_in_a_label_are_judged_apart():
    averse = pod("averse", nodeName="n", affinity={"podAntiAffinity": {REQUIRED: [NEAR_WEB]}})
    pods = simulate(node("n"), labelled(pod("web")), pod("other"), averse)
    assert nodes_of(pods) == {"web": None, "other": "n", "averse": "n"}


def test_a_manifests_label_keys_are_merged_as_the_api_server_would():
    apart = {"podAntiAffinity": {REQUIRED: [NEAR_WEB | {"matchLabelKeys": ["version"]}]}}
    pods = [
        labelled(pod(name, affinity=apart), WEB | {"version": version})
        for name, version in (("old", "1"), ("new", "2"), ("twin", "2"))
    ]
    assert nodes_of(simulate(node("n"), *pods)) == {"old": "n", "new": "n", "twin": None}
