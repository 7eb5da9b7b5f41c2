"""Whom gangs and queues evict, and whom they spare."""

import pytest

from testbed import volcano
from testbed.hami import RECORD, Grant, encode_record
from testbed.manifests import GPU, cards, disruption_budget, gpu, node, pod, shared_node
from testbed.volcano import PREEMPTABLE, queue

from .sharing import (
    BOTH,
    BY_CAPACITY,
    EVICTING_ACTIONS,
    PREEMPT,
    RECLAIM,
    Outcome,
    gpus,
    machine,
    queued,
    several,
    team,
)

HIGH = 10
TWO_QUEUES = queue("a"), queue("b")
SHIELD = {PREEMPTABLE: "false"}


def running(queue_name, count, *limits, **options):
    return several(queue_name, count, *limits, nodeName="n", **options)


def on_card(name, queue_name, card, mib):
    record = {RECORD: encode_record([Grant(f"GPU-n-{card}", mib)])}
    return queued(name, queue_name, gpu(mib), nodeName="n", annotations=record)


# Preemption


def test_gangs_and_queues_evict_nobody_by_default():
    work = *running("a", 4), *team("g", 2, queue="a", priority=HIGH), queued("p", "b")

    assert Outcome(machine(4), *TWO_QUEUES, *work).evicted == set()


def test_a_gang_preempts_the_lowest_pods_of_its_own_queue_alone():
    old = *running("a", 2, priority=2), *running("a", 2, stem="low", priority=1), *running("b", 2)
    gang = team("g", 2, queue="a", priority=HIGH)
    outcome = Outcome(machine(6), *TWO_QUEUES, *old, *gang, conf=PREEMPT)

    assert (outcome.evicted, outcome.placed) == ({"low-0", "low-1"}, {"g-0", "g-1"})


def test_nobody_is_evicted_for_a_gang_that_would_still_not_fit():
    old = *running("default", 2), *running("default", 2, stem="peer", priority=HIGH)

    assert Outcome(machine(4), *old, *team("g", 3, priority=HIGH), conf=BOTH).evicted == set()


@pytest.mark.parametrize(
    "claimant",
    [[pod("p", gpus(2), priority=HIGH)], team("p", 2, priority=HIGH)],
    ids=["pod", "gang"],
)
def test_elastic_members_go_before_any_job_is_ended(claimant):
    old = *team("elastic", 4, min_member=2, on="n"), *team("rigid", 2, on="n")
    outcome = Outcome(machine(8), *old, *running("default", 1, gpus(2)), *claimant, conf=PREEMPT)

    assert len(outcome.evicted) == 2
    assert outcome.sizes["elastic"] == 2


@pytest.mark.parametrize("conf", [None, PREEMPT], ids=["default", "preempt"])
def test_a_lone_pod_takes_a_gang_whole_from_every_node(conf):
    group, *members = team("g", 3)
    for member, host in zip(members, "xyz", strict=True):
        member["spec"]["nodeName"] = host
    nodes = [machine(1, name) for name in "xyz"]
    outcome = Outcome(*nodes, group, *members, pod("p", gpus(1), priority=HIGH), conf=conf)

    assert (outcome.evicted, outcome.placed) == ({"g-0", "g-1", "g-2"}, {"p"})


def test_a_lone_victim_is_preferred_to_a_whole_gang():
    old = *team("g", 3, on="n"), *running("default", 1)

    assert Outcome(machine(4), *old, pod("p", gpus(1), priority=HIGH)).evicted == {"default-0"}


def test_a_gang_with_one_shielded_member_is_not_broken():
    group, first, second = team("g", 2, on="n")
    second["metadata"]["annotations"] |= SHIELD

    outcome = Outcome(machine(2), group, first, second, pod("p", gpus(1), priority=HIGH))

    assert outcome.evicted == set()


def test_a_role_is_not_left_below_its_minimum():
    group = volcano.pod_group("g", 2, minTaskMember={"chief": 1, "worker": 1})
    chief = volcano.member("chief", "g", gpus(2), role="chief", nodeName="n")
    workers = [volcano.member(name, "g", gpus(1), role="worker", nodeName="n") for name in "xyz"]
    outcome = Outcome(machine(5), group, chief, *workers, pod("p", gpus(2), priority=HIGH))

    assert len(outcome.evicted) == 2
    assert "chief" not in outcome.evicted


def test_a_gang_preempts_to_get_under_the_cap_though_nodes_are_free():
    cluster = machine(8), queue("a", capability=gpus(3))
    gang = team("g", 2, queue="a", priority=HIGH)
    outcome = Outcome(*cluster, *running("a", 3), *gang, conf=PREEMPT)

    assert outcome.sizes == {"a": 1, "g": 2}


def test_a_victim_for_the_cap_also_gives_its_node_so_no_second_one_is_taken():
    cluster = machine(2), queue("a", capability=gpus(1)), queue("b")
    old = *running("a", 1, priority=1), *running("b", 1)
    outcome = Outcome(*cluster, *old, queued("p", "a", priority=HIGH))

    assert (outcome.evicted, outcome.placed) == ({"a-0"}, {"p"})


@pytest.mark.parametrize("conf", [PREEMPT, RECLAIM], ids=["preempt", "reclaim"])
def test_pods_that_never_preempt_evict_nobody(conf):
    options = {"priority": HIGH, "preemptionPolicy": "Never"}
    gang = volcano.gang("g", 2, gpus(1), queue="a", pod_options=options)
    old = *running("a", 1), *running("b", 7)

    assert Outcome(machine(8), *TWO_QUEUES, *old, *gang, conf=conf).evicted == set()


# Reclaim


@pytest.mark.parametrize("work", [several("b", 8), team("b", 8, min_member=2, queue="b")])
def test_a_queue_takes_back_its_share_and_no_more(work):
    queues = queue("a"), queue("b", weight=3)
    outcome = Outcome(machine(8), *queues, *running("a", 8, priority=HIGH), *work, conf=RECLAIM)

    assert outcome.sizes == {"a": 2, "b": 6}


@pytest.mark.parametrize(
    "ask", [gpu(), gpu(percent=100), gpu(16000)], ids=["whole", "percent", "mib"]
)
def test_a_queue_reclaims_sliceable_cards_in_whichever_words_it_asks(ask):
    old = [on_card(f"a-{card}", "a", card, 16000) for card in range(4)]
    cluster = shared_node("n", cards("n", 4)), *TWO_QUEUES

    assert Outcome(*cluster, *old, *several("b", 4, ask), conf=RECLAIM).sizes == {"a": 2, "b": 2}


def test_slices_are_reclaimed_as_fractions_of_a_card():
    old = [on_card(f"a-{index}", "a", 0, 4000) for index in range(4)]
    queues = queue("a"), queue("b", deserved={GPU: "250m"})
    outcome = Outcome(shared_node("n"), *queues, *old, *several("b", 2, gpu(4000)), conf=RECLAIM)

    assert outcome.sizes == {"a": 3, "b": 1}


def test_a_gang_beyond_its_queues_share_reclaims_nothing():
    work = *running("a", 4), *team("g", 3, queue="b")

    assert Outcome(machine(4), *TWO_QUEUES, *work, conf=BOTH).evicted == set()


def test_only_queues_beyond_their_share_lose_pods():
    queues = [queue(name, deserved=gpus(2)) for name in "abc"]
    old = *running("a", 2), *running("b", 4, priority=HIGH)
    outcome = Outcome(machine(6), *queues, *old, *several("c", 4), conf=RECLAIM)

    assert outcome.sizes == {"a": 2, "b": 2, "c": 2}


def test_a_branch_within_its_share_is_safe_though_a_child_borrows_from_its_sibling():
    tree = queue("x", deserved=gpus(4)), queue("a", parent="x", deserved=gpus(1))
    others = queue("b", deserved=gpus(2)), queue("c", deserved=gpus(2))
    old = *running("a", 4), *running("b", 4, priority=HIGH)
    outcome = Outcome(machine(8), *tree, *others, *old, *several("c", 4), conf=RECLAIM)

    assert outcome.sizes == {"a": 4, "b": 2, "c": 2}


def test_siblings_reclaim_from_each_other_under_their_parents_cap():
    tree = queue("x", capability=gpus(4)), queue("a", parent="x"), queue("b", parent="x")
    outcome = Outcome(machine(8), *tree, *running("a", 4), *several("b", 4), conf=RECLAIM)

    assert outcome.sizes == {"a": 2, "b": 2}


def test_a_whole_gang_is_reclaimed_when_it_has_no_member_to_spare():
    work = *team("g", 4, queue="a", on="n"), queued("p", "b")
    outcome = Outcome(machine(4), *TWO_QUEUES, *work, conf=RECLAIM)

    assert (len(outcome.evicted), outcome.placed) == (4, {"p"})


@pytest.mark.parametrize("conf", [None, RECLAIM], ids=["by priority", "by reclaim"])
def test_a_gang_that_holds_its_queues_guarantee_is_not_taken(conf):
    queues = queue("a", guarantee=gpus(1)), queue("b")
    work = *team("g", 4, queue="a", on="n"), queued("p", "b", priority=HIGH)

    assert Outcome(machine(4), *queues, *work, conf=conf).evicted == set()


@pytest.mark.parametrize(("conf", "kept"), [(None, 0), (RECLAIM, 2)], ids=["default", "reclaim"])
def test_lone_pods_preempt_across_queues_but_with_reclaim_leave_them_their_shares(conf, kept):
    work = *running("a", 4), *several("b", 4, priority=HIGH)

    assert Outcome(machine(4), *TWO_QUEUES, *work, conf=conf).sizes["a"] == kept


@pytest.mark.parametrize(("share", "taken"), [(None, 0), (gpus(1), 1)], ids=["weight", "deserved"])
def test_with_the_capacity_plugin_a_weight_gives_no_right_to_reclaim(share, taken):
    conf = volcano.scheduler_conf(EVICTING_ACTIONS, BY_CAPACITY)
    queues = queue("a"), queue("b", deserved=share)
    outcome = Outcome(machine(4), *queues, *running("a", 4), *several("b", 4), conf=conf)

    assert len(outcome.evicted) == taken


def test_a_pod_beyond_its_share_does_not_take_a_queue_below_its_own():
    old = *running("a", 1, gpus(3)), *running("b", 2, priority=HIGH)
    queues = queue("a", deserved=gpus(2)), queue("b", deserved=gpus(3))
    claimant = queued("p", "b", gpus(2), priority=HIGH)

    assert Outcome(machine(5), *queues, *old, claimant, conf=RECLAIM).evicted == set()


def test_reclaimed_room_does_not_pass_to_a_higher_pod_that_is_beyond_the_share():
    queues = queue("a", deserved=gpus(2)), queue("b", deserved=gpus(2), priority=1)
    large = *running("a", 1, gpus(3)), queued("big", "b", gpus(3), priority=HIGH)
    small = queued("small-a", "a", gpus(2)), queued("small-b", "b", gpus(2))
    outcome = Outcome(machine(4), *queues, *large, *small, conf=BOTH)

    assert (outcome.evicted, outcome.placed) == ({"a-0"}, {"small-a", "small-b"})


@pytest.mark.parametrize(
    ("rival", "evicted"),
    [([], {"a-0"}), (several("b", 1, {"cpu": 100}), {"a-0"}), (several("b", 1), set())],
    ids=["none", "for cpu", "for cards"],
)
def test_preemption_takes_a_queue_beyond_its_share_only_if_no_other_is_owed(rival, evicted):
    queues = queue("a", deserved=gpus(2), priority=1), queue("b")
    gang = team("g", 3, {GPU: 1, "cpu": 1}, queue="a", priority=HIGH)
    work = *running("a", 1, gpus(2)), *gang, *rival

    assert Outcome(machine(3), *queues, *work, conf=BOTH).evicted == evicted


def test_a_closed_queue_reclaims_nothing_and_still_gives_back():
    def evicted(*queues):
        return Outcome(machine(4), *queues, *running("a", 4), queued("p", "b"), conf=BOTH).evicted

    assert evicted(queue("a"), queue("b", state="Closed")) == set()
    assert len(evicted(queue("a", state="Closed"), queue("b"))) == 1


def test_a_disruption_budget_steers_reclaim():
    guarded = {"app": "guarded"}
    old = *running("a", 1, stem="free", priority=HIGH), *running("a", 3, labels=guarded)
    cluster = machine(4), *TWO_QUEUES, disruption_budget("budget", guarded, 0)

    assert Outcome(*cluster, *old, queued("p", "b"), conf=RECLAIM).evicted == {"free-0"}


def test_cpu_is_reclaimed_like_cards():
    work = *running("a", 4, {"cpu": 1}), *several("b", 4, {"cpu": 1})
    outcome = Outcome(node("n", {"cpu": 4}), *TWO_QUEUES, *work, conf=RECLAIM)

    assert outcome.sizes == {"a": 2, "b": 2}


# Shields


@pytest.mark.parametrize("claimants_queue", ["a", "b"], ids=["preempt", "reclaim"])
@pytest.mark.parametrize(
    ("old", "taken"),
    [
        (running("a", 4), 2),
        (running("a", 4, annotations=SHIELD), 0),
        (running("a", 4, labels=SHIELD), 0),
        (running("a", 4, annotations={PREEMPTABLE: "perhaps"}), 0),
        (running("a", 4, annotations={PREEMPTABLE: "true"}, labels=SHIELD), 2),
        (team("old", 4, min_member=1, queue="a", on="n", annotations=SHIELD), 0),
        (running("a", 4, namespace="kube-system"), 0),
        (running("a", 4, priorityClassName="system-node-critical", priority=0), 0),
    ],
    ids=["none", "annotation", "label", "odd", "overruled", "group", "namespace", "class"],
)
def test_shielded_and_system_pods_are_spared(old, taken, claimants_queue):
    gang = team("g", 2, queue=claimants_queue, priority=HIGH)

    assert len(Outcome(machine(4), *TWO_QUEUES, *old, *gang, conf=BOTH).evicted) == taken


@pytest.mark.parametrize(("claimants_queue", "taken"), [("a", 2), ("b", 0)])
def test_an_unreclaimable_queue_loses_pods_only_to_its_own(claimants_queue, taken):
    queues = queue("a", reclaimable=False), queue("b")
    gang = team("g", 2, queue=claimants_queue, priority=HIGH)

    assert len(Outcome(machine(4), *queues, *running("a", 4), *gang, conf=BOTH).evicted) == taken


def test_pods_of_other_schedulers_are_in_no_queue_and_are_not_reclaimed():
    old = [pod(f"old-{i}", gpus(1), nodeName="n", schedulerName="other") for i in range(4)]
    cluster = machine(4), queue("b"), *old, queued("p", "b")
    outcome = Outcome(*cluster, conf=RECLAIM, flags=["--scheduler-name=allot"])

    assert outcome.evicted == set()
