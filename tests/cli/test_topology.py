"""Gangs that ask for one network domain, of HyperNodes or of node labels."""

import pytest

from testbed import volcano
from testbed.manifests import GPU, gpu, node, pod
from testbed.volcano import gang, hypernode, member, pod_group

from .running import simulate, simulate_malformed

CARD = gpu()
RACKS = {"a": 3, "b": 2, "c": 4}  # So many nodes of one card. Racks a and b share a row.
NODES = [
    node(f"{rack}{index}", {GPU: 1}, labels={"rack": rack, "row": "2" if rack == "c" else "1"})
    for rack, size in RACKS.items()
    for index in range(size)
]
TREE = [
    *(hypernode(rack, 1, labels={"rack": rack}, tierName="leaf") for rack in RACKS),
    hypernode("ab", 2, children=["a", "b"], tierName="spine"),
]
BY_LABELS = ("--topology-label", "rack", "--topology-label", "row")


def within(tier, mode="hard"):
    key = "highestTierName" if isinstance(tier, str) else "highestTierAllowed"
    return {"mode": mode, key: tier}


def near(size, tier=1, mode="hard", **options):
    return gang("g", size, CARD, networkTopology=within(tier, mode), **options)


def busy(*hosts):
    return [pod(f"on-{host}", CARD, nodeName=host) for host in hosts]


def hosts_of(pods):
    return sorted(each["node"] for each in pods.values() if each["state"] == "placed")


def racks_of(pods):
    """A letter for each pod that was placed."""
    return "".join(host[0] for host in hosts_of(pods))


@pytest.fixture(params=["HyperNodes", "labels"])
def in_racks(request):
    domains, flags = (TREE, ()) if request.param == "HyperNodes" else ((), BY_LABELS)
    return lambda *manifests: simulate(*NODES, *domains, *manifests, flags=flags)


@pytest.mark.parametrize(("size", "racks"), [(2, "bb"), (3, "aaa"), (4, "cccc"), (5, "aaabb")])
def test_gang_takes_the_tightest_domain_of_the_lowest_tier(in_racks, size, racks):
    assert racks_of(in_racks(*near(size, tier=2))) == racks


def test_hard_gang_waits_rather_than_cross_its_tier(in_racks):
    pods = in_racks(*near(5))

    assert racks_of(pods) == ""
    assert "5 pods in one network domain of tier 1 or lower" in pods["g-0"]["reason"]
    assert "no room is held for it" in pods["g-0"]["reason"]


@pytest.mark.parametrize(("size", "racks"), [(3, "aaa"), (5, "aaabb"), (9, "aaabbcccc")])
def test_soft_gang_spreads_only_as_far_as_it_must(in_racks, size, racks):
    assert racks_of(in_racks(*near(size, mode="soft"))) == racks


@pytest.mark.parametrize(("mode", "count"), [("hard", 4), ("soft", 6)])
def test_elastic_members_leave_the_domain_only_if_it_is_a_wish(in_racks, mode, count):
    racks = racks_of(in_racks(*near(6, mode=mode, min_member=2)))

    assert (racks.count("c"), len(racks)) == (4, count)


def test_replacement_joins_the_domain_of_those_that_run(in_racks):
    group = pod_group("g", 2, networkTopology=within(1))
    short = [group, member("old", "g", CARD, nodeName="b0"), member("new", "g", CARD)]

    assert hosts_of(in_racks(*short)) == ["b1"]
    assert hosts_of(in_racks(*busy("b1"), *short)) == []


def test_room_is_held_in_the_one_domain_where_the_fewest_pods_must_end(in_racks):
    later = [pod(f"later-{index}", CARD) for index in range(9)]

    pods = in_racks(*busy("a0", "c0", "c1", "c2"), *near(3), *later)

    assert hosts_of(pods) == ["b0", "b1", "c3"]


def test_each_sub_group_gets_a_domain_inside_the_gangs(in_racks):
    rule = {"name": "part", "subGroupSize": 2, "matchLabelKeys": ["part"]}
    rule |= {"networkTopology": within(1)}
    group = pod_group("g", 4, networkTopology=within(2), subGroupPolicy=[rule])
    members = [member(f"p{i}", "g", CARD, labels={"part": str(i % 2)}) for i in range(4)]

    pods = in_racks(*busy("c0"), group, *members)

    assert racks_of(pods) == "aabb"
    assert pods["p0"]["node"][0] == pods["p2"]["node"][0]


def test_tightest_domain_is_judged_by_room_and_not_by_its_number_of_nodes():
    small = [node(f"a{index}", {GPU: 1}, labels={"rack": "a"}) for index in range(2)]
    large = node("b0", {GPU: 8}, labels={"rack": "b"})

    assert racks_of(simulate(*small, large, *near(2, "rack"))) == "aa"


def test_gang_that_will_grow_takes_the_domain_with_the_most_room():
    small = [node(f"a{index}", {GPU: 1}, labels={"rack": "a"}) for index in range(2)]
    large = node("b0", {GPU: 8}, labels={"rack": "b"})

    assert racks_of(simulate(*small, large, *near(4, "rack", min_member=2))) == "bbbb"


# Naming a tier


@pytest.mark.parametrize(("name", "racks"), [("leaf", ""), ("spine", "aaabb")])
def test_tier_may_be_named_as_its_hypernodes_name_it(name, racks):
    assert racks_of(simulate(*NODES, *TREE, *near(5, name))) == racks


def test_any_node_label_names_a_tier_without_a_flag():
    assert racks_of(simulate(*NODES, *near(5, "row"))) == "aaabb"


@pytest.mark.parametrize("tier", [1, "no-such-label"])
def test_hard_gang_says_when_the_cluster_has_no_such_domain(tier):
    assert "there is no such domain" in simulate(*NODES, *near(2, tier))["g-0"]["reason"]


def test_soft_gang_needs_no_domains():
    assert len(hosts_of(simulate(*NODES, *near(2, mode="soft")))) == 2


def test_tier_and_its_name_together_are_malformed():
    both = gang("g", 1, networkTopology=within(1) | within("leaf"))

    pods, _ = simulate_malformed(*NODES, *TREE, *both)

    assert "cannot be given together" in pods["g-0"]["reason"]


@pytest.mark.parametrize(
    "tier",
    [
        {"volcano.sh/network-topology-highest-tier": "1"},
        {"allot.dev/network-topology-tier-name": "rack"},
    ],
    ids=["by number", "by name"],
)
def test_workload_asks_by_annotations(tier):
    job = volcano.workload("Job", "w", 4, CARD)
    job["metadata"]["annotations"] |= {"volcano.sh/network-topology-mode": "hard", **tier}

    assert racks_of(simulate(*NODES, *TREE, job)) == "cccc"


# The members of a HyperNode


def members_of(*hypernodes):
    """The nodes that an elastic gang fills."""
    return hosts_of(simulate(*NODES, *hypernodes, *near(len(NODES), min_member=1)))


def test_members_by_name_pattern_and_labels_add_up():
    mixed = hypernode("h", 1, nodes=["a0", "gone"], pattern="^c[12]$", labels={"rack": "b"})

    assert members_of(mixed) == ["a0", "b0", "b1", "c1", "c2"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("2", ["a2", "c2"]),
        (r"^b\d+$", ["b0", "b1"]),
        (r"^(?:a|b)[^\d]?0$", ["a0", "b0"]),
        (r"^\w{1,2}3$", ["c3"]),
        (r"^[a\-c]0", ["a0", "c0"]),
        (r"^a\.|b1", ["b1"]),
        (r"^[[:alpha:]]3", ["c3"]),
        (r"^[]\d]*b0", ["b0"]),
        (r"^a0x+?$|^b0*?$|^c{2}?1", ["b0"]),
    ],
)
def test_patterns_mean_what_they_do_in_go(pattern, expected):
    assert members_of(hypernode("h", 1, pattern=pattern)) == expected


def test_children_may_be_picked_by_pattern():
    parent = hypernode("parent", 1)
    selector = {"regexMatch": {"pattern": "^child-"}}
    parent["spec"]["members"] = [{"type": "HyperNode", "selector": selector}]
    children = [hypernode(f"child-{host}", 5, nodes=[host]) for host in ("a0", "c0")]

    assert members_of(parent, *children, hypernode("other", 5, nodes=["b0"])) == ["a0", "c0"]


def test_ring_of_hypernodes_holds_the_nodes_of_all():
    ring = [
        hypernode("x", 1, nodes=["a0"], children=["x", "y", "missing"]),
        hypernode("y", 2, nodes=["b0"], children=["x"]),
    ]

    assert members_of(*ring) == ["a0", "b0"]


@pytest.mark.parametrize("pattern", ["(", "(?i)a", r"\bfoo", r"(a)\1", "((a{99}){99}){99}"])
def test_malformed_hypernode_has_no_members_and_is_named(pattern):
    domains = [
        hypernode("bad", 1, nodes=["a0", "a1"], pattern=pattern),
        hypernode("h", 1, nodes=["b0"]),
    ]

    pods, errors = simulate_malformed(*NODES, *domains, *near(2, min_member=1))

    assert hosts_of(pods) == ["b0"]
    assert "HyperNode bad: spec.members[2].selector.regexMatch.pattern" in errors
