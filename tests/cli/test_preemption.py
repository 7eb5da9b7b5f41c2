"""Who is evicted, judged against trying every set of victims."""

import itertools
import random

import pytest

from testbed.hami import RECORD
from testbed.manifests import cards, gpu, pod, shared_node

from .running import allot, as_text, simulate

CARD_MIB = 16000
CARDS = 3
NODES = ("a", "b")
PRIORITY = 3
CANDIDATES_MAX = 512


def tenant(name, node, card, mib, priority):
    record = {RECORD: f"GPU-{node}-{card},NVIDIA,{mib},0:;"}
    return pod(name, gpu(mib), nodeName=node, annotations=record, priority=priority)


def random_tenants(rng):
    """Tuples of name, node, card, MiB and priority that nearly fill every card."""
    tenants = []
    for node, card in itertools.product(NODES, range(CARDS)):
        left = CARD_MIB
        while left >= 4000:
            mib = rng.choice([size for size in (4000, 4000, 6000, 12000) if size <= left])
            tenants.append((f"t{len(tenants)}", node, card, mib, rng.choice([1, 1, 2, PRIORITY])))
            left -= mib
    return tenants


def makes_room(tenants, victims, mib, count):
    def free(node, card):
        return CARD_MIB - sum(t[3] for t in tenants if t[1:3] == (node, card) and t not in victims)

    return any(sum(free(node, card) >= mib for card in range(CARDS)) >= count for node in NODES)


def cost(victims):
    priorities = [victim[4] for victim in victims]
    return max(priorities), len(priorities), sum(priorities)


def least_cost(tenants, mib, count):
    costs = []
    for node in NODES:
        lesser = [t for t in tenants if t[1] == node and t[4] < PRIORITY]
        for size in range(1, len(lesser) + 1):
            sets = itertools.combinations(lesser, size)
            costs += [cost(each) for each in sets if makes_room(tenants, each, mib, count)]
    return min(costs, default=None)


def test_the_victims_are_the_lowest_and_then_the_fewest_that_make_room():
    nodes = [shared_node(name, cards(name, CARDS)) for name in NODES]
    outcomes = set()
    for seed in range(150):
        rng = random.Random(seed)
        tenants = random_tenants(rng)
        mib, count = rng.choice([6000, 10000, CARD_MIB]), rng.choice([1, 1, 2])
        newcomer = pod("p", gpu(mib, count=count), priority=PRIORITY)
        pods = simulate(*nodes, *(tenant(*each) for each in tenants), newcomer)
        victims = [each for each in tenants if pods[each[0]]["state"] == "preempted"]
        assert (cost(victims) if victims else None) == least_cost(tenants, mib, count), seed
        assert (pods["p"]["node"] is not None) == bool(victims), seed
        outcomes.add(min(len(victims), 3))
    assert outcomes == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("needed", "evicted"), [(CANDIDATES_MAX, CANDIDATES_MAX), (CANDIDATES_MAX + 1, 0)]
)
def test_only_the_cheapest_pods_of_a_crowded_node_are_candidates(needed, evicted):
    crowd = CANDIDATES_MAX + 1
    crowded = shared_node("n")
    crowded["status"]["allocatable"] |= {"cpu": str(crowd), "pods": str(crowd + 1)}
    tenants = [pod(f"t{rank}", {"cpu": 1}, nodeName="n", priority=rank) for rank in range(crowd)]

    pods = simulate(crowded, *tenants, pod("p", {"cpu": needed}, priority=crowd))

    victims = {name for name, each in pods.items() if each["state"] == "preempted"}
    assert victims == {f"t{rank}" for rank in range(evicted)}
    assert pods["p"]["node"] == ("n" if evicted else None)


def test_the_map_names_each_victim_and_its_beneficiary():
    text = as_text(shared_node("n"), tenant("low", "n", 0, 9000, 0), pod("p", gpu(), priority=1))
    output, _ = allot("simulate", "-", stdin=text)
    assert "Preempted\n  default/low: it is preempted from n by default/p\n" in output


@pytest.mark.parametrize(
    ("flags", "class_fields"), [(["--preemption=false"], {}), ([], {"preemptionPolicy": "Never"})]
)
def test_preemption_can_be_turned_off(flags, class_fields):
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 1, **class_fields}
    newcomer = pod("p", gpu(), priorityClassName="high")
    pods = simulate(shared_node("n"), high, tenant("low", "n", 0, 1, 0), newcomer, flags=flags)
    assert [each["state"] for each in pods.values()] == ["running", "waiting"]


def test_a_pod_waits_for_one_that_is_leaving_and_evicts_no_other():
    leaving = tenant("leaving", "n", 0, 9000, 1)
    leaving["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    node = shared_node("n", cards("n", 2))
    pods = simulate(node, leaving, tenant("low", "n", 1, 9000, 0), pod("p", gpu(), priority=2))
    assert pods["low"]["state"] == "running"
    assert (pods["p"]["node"], pods["p"]["cards"]) == (None, [])
    assert (
        pods["p"]["reason"] == "room is held on node n until the pods that give way to it have left"
    )
