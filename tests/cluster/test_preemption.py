"""Who is evicted for a pod of higher priority, how, and who gets the room.

No kubelet runs, so a victim stays terminating until the test ends it.
"""

from http import HTTPStatus

import pytest

from testbed import rules
from testbed.faults import Fail, Hold
from testbed.hami import RECORD, Grant, encode_record
from testbed.manifests import (
    GPU_MEMORY,
    HOSTNAME_LABEL,
    cards,
    disruption_budget,
    gpu,
    node,
    pod,
    quota,
    shared_node,
)

from .scenario import LONG_GRACE_SECONDS, card_ids, is_terminating, node_of, nominated_node_of
from .traffic import ANY_POD, deletes_of, status_writes_of

LOW, MIDDLE, HIGH, HIGHEST = 10, 20, 30, 40
CARD_MIB = 16000
HALF, QUARTER = CARD_MIB // 2, CARD_MIB // 4
WAITING = "WaitingForPreemption"
GUARDED = {"app": "guarded"}


def ranked(cluster, name, priority, *limits, policy="PreemptLowerPriority", **fields):
    return pod(name, *limits, priorityClassName=cluster.priority_class(priority, policy), **fields)


def settle(cluster, name, priority, mib, *, host="n", card=0, **fields):
    """Create a pod that has its slice already."""
    record = {RECORD: encode_record([Grant(f"GPU-{host}-{card}", mib)])}
    fields |= {"nodeName": host, "annotations": record}
    cluster.create(ranked(cluster, name, priority, gpu(mib), **fields))


def evicted(cluster):
    """After a canary, so that no eviction that allot has decided on is still to come."""
    cluster.place_canary()
    return terminating(cluster)


def terminating(cluster):
    return {each["metadata"]["name"] for each in cluster.bound_pods() if is_terminating(each)}


def expect_victims(cluster, *names):
    cluster.until_equal(lambda: terminating(cluster), set(names))
    assert evicted(cluster) == set(names)


def preempt(cluster, manifest, *victims):
    """Return the pod once it has taken the place of just these victims."""
    cluster.create(manifest)
    expect_victims(cluster, *victims)
    for name in victims:
        cluster.delete_pod(name)
    placed = cluster.wait_until_bound(manifest["metadata"]["name"])
    assert evicted(cluster) == set()
    return placed


@pytest.fixture
def full_card(cluster):
    cluster.create(shared_node("n"))
    settle(cluster, "victim", LOW, CARD_MIB, terminationGracePeriodSeconds=LONG_GRACE_SECONDS)


@pytest.fixture
def two_cards(cluster):
    cluster.create(shared_node("n", cards("n", 2)))


def start_preempting(cluster):
    """On the full card: returns the scheduler once `urgent` waits for `victim` to go."""
    allot = cluster.start()
    cluster.create(ranked(cluster, "urgent", HIGH, gpu(CARD_MIB)))
    assert cluster.wait_until_nominated("urgent", WAITING) == "n"
    expect_victims(cluster, "victim")
    return allot


# The choice of victims


def test_one_large_victim_is_preferred_to_several_small_ones(cluster):
    cluster.create(shared_node("n"))
    for name, mib in {"a-small": QUARTER, "large": HALF, "z-small": QUARTER}.items():
        settle(cluster, name, LOW, mib)
    cluster.start()

    preempt(cluster, ranked(cluster, "urgent", HIGH, gpu(HALF)), "large")


def test_victims_come_from_the_one_card_where_they_make_room(cluster, two_cards):
    settle(cluster, "lowest-but-useless", LOW, QUARTER, card=0)
    settle(cluster, "untouchable", HIGHEST, CARD_MIB - QUARTER, card=0)
    settle(cluster, "one", MIDDLE, QUARTER, card=1)
    settle(cluster, "other", MIDDLE, QUARTER, card=1)
    settle(cluster, "peer", HIGH, HALF, card=1)
    cluster.start()

    placed = preempt(cluster, ranked(cluster, "urgent", HIGH, gpu(HALF)), "one", "other")

    assert card_ids(placed) == ["GPU-n-1"]


def test_lower_priority_counts_for_more_than_fewer_victims(cluster, two_cards):
    settle(cluster, "middle", MIDDLE, CARD_MIB, card=0)
    settle(cluster, "one", LOW, HALF, card=1)
    settle(cluster, "other", LOW, HALF, card=1)
    cluster.start()

    preempt(cluster, ranked(cluster, "urgent", HIGH, gpu(CARD_MIB)), "one", "other")


def test_node_with_the_lowest_victim_is_chosen(cluster):
    for host, priority in {"a": MIDDLE, "b": LOW, "c": MIDDLE}.items():
        cluster.create(shared_node(host))
        settle(cluster, f"on-{host}", priority, CARD_MIB, host=host)
    cluster.start()

    assert node_of(preempt(cluster, ranked(cluster, "urgent", HIGH, gpu(HALF)), "on-b")) == "b"


@pytest.mark.parametrize(("allowed", "victim"), [(0, "unguarded"), (1, "guarded")])
def test_lowest_pod_is_spared_if_its_budget_allows_no_disruption(cluster, allowed, victim):
    cluster.create(shared_node("n"), disruption_budget("budget", GUARDED, allowed))
    settle(cluster, "guarded", LOW, HALF, labels=GUARDED)
    settle(cluster, "unguarded", MIDDLE, HALF)
    cluster.start()

    preempt(cluster, ranked(cluster, "urgent", HIGH, gpu(HALF)), victim)


def test_budget_is_broken_when_there_is_no_other_way(cluster):
    cluster.create(shared_node("n"), disruption_budget("budget", GUARDED, allowed=0))
    settle(cluster, "guarded", LOW, CARD_MIB, labels=GUARDED)
    cluster.start()

    preempt(cluster, ranked(cluster, "urgent", HIGH, gpu(HALF)), "guarded")


AVOIDS_GUARDED = {"affinity": rules.pod_anti_affinity(rules.pod_term(GUARDED))}
CONFLICTS = {
    "host-port": ({"containers": [rules.listener(80)]}, {"containers": [rules.listener(80)]}),
    "own-anti-affinity": ({"labels": GUARDED}, AVOIDS_GUARDED),
    "victims-anti-affinity": (AVOIDS_GUARDED, {"labels": GUARDED}),
}


@pytest.mark.parametrize(("resident", "newcomer"), CONFLICTS.values(), ids=CONFLICTS)
def test_pod_in_the_way_is_evicted_rather_than_a_lower_one(cluster, one_node, resident, newcomer):
    cluster.create(ranked(cluster, "bystander", LOW, nodeName="n"))
    cluster.create(ranked(cluster, "obstacle", MIDDLE, nodeName="n", **resident))
    cluster.start()

    preempt(cluster, ranked(cluster, "urgent", HIGH, **newcomer), "obstacle")


# When nobody is evicted


@pytest.mark.parametrize(
    ("priority", "limits", "fields"),
    [
        pytest.param(HIGH, gpu(CARD_MIB + 1), {}, id="larger-than-the-card"),
        pytest.param(HIGH, {**gpu(HALF), "cpu": 1000}, {}, id="larger-than-the-node"),
        pytest.param(HIGH, gpu(HALF), {"nodeSelector": {"no": "such"}}, id="other-node"),
        pytest.param(LOW, gpu(HALF), {}, id="equal-priority"),
        pytest.param(HIGH, gpu(HALF), {"policy": "Never"}, id="policy-never"),
    ],
)
def test_pod_that_cannot_or_may_not_preempt_just_waits(
    cluster, full_card, priority, limits, fields
):
    cluster.start()

    cluster.refuse(ranked(cluster, "p", priority, limits, **fields))

    assert evicted(cluster) == set()
    assert nominated_node_of(cluster.pod("p")) is None


def test_nobody_is_evicted_from_a_node_that_the_pod_does_not_tolerate(cluster, full_card):
    cluster.create(node("for-the-canary"))
    cluster.patch_node("n", spec={"taints": [{"key": "team", "effect": "NoSchedule"}]})
    cluster.start()

    cluster.refuse(ranked(cluster, "p", HIGH, gpu(HALF)), "taint")

    assert evicted(cluster) == set()


def test_nobody_is_evicted_for_a_pod_that_is_over_its_quota(cluster, full_card):
    cluster.create(quota("team", {GPU_MEMORY: CARD_MIB}))
    cluster.start()

    cluster.refuse(ranked(cluster, "p", HIGH, gpu(HALF)), reason="QuotaExceeded")

    assert evicted(cluster) == set()


def test_preemption_can_be_turned_off(cluster, full_card):
    cluster.start("--preemption=false")

    cluster.refuse(ranked(cluster, "p", HIGH, gpu(HALF)))

    assert evicted(cluster) == set()


# The eviction


def test_victim_is_told_why_and_gets_its_own_grace_period(cluster, full_card):
    allot = start_preempting(cluster)

    victim = next(filter(is_terminating, cluster.versions_of("victim")))
    conditions = {each["type"]: each for each in victim["status"]["conditions"]}
    assert conditions["DisruptionTarget"]["status"] == "True"
    assert conditions["DisruptionTarget"]["reason"] == "PreemptionByScheduler"
    assert victim["metadata"]["deletionGracePeriodSeconds"] == LONG_GRACE_SECONDS
    assert cluster.wait_for_event("victim", "Preempted")["type"] == "Normal"
    assert node_of(cluster.pod("urgent")) is None
    cluster.wait_for_metric(allot, 1, "allot_preemptions_total")


def test_nobody_is_evicted_until_the_nomination_is_stored(cluster, proxy, full_card):
    nomination = proxy.inject(Hold(status_writes_of("urgent")))
    cluster.start(via=proxy)
    cluster.create(ranked(cluster, "urgent", HIGH, gpu(HALF)))
    cluster.wait_for_hits(nomination)
    assert evicted(cluster) == set()

    nomination.lift()

    expect_victims(cluster, "victim")


@pytest.mark.parametrize("step", [status_writes_of, deletes_of])
def test_failed_eviction_is_retried(cluster, proxy, full_card, step):
    uid = cluster.pod("victim")["metadata"]["uid"]
    failure = proxy.inject(Fail(step("victim"), HTTPStatus.INTERNAL_SERVER_ERROR, times=2))
    cluster.start(via=proxy)

    preempt(cluster, ranked(cluster, "urgent", HIGH, gpu(HALF)), "victim")

    assert len(failure.hits) == 2
    assert {each.json()["preconditions"]["uid"] for each in proxy.seen(deletes_of(ANY_POD))} == {
        uid
    }


@pytest.mark.parametrize("killed", [False, True], ids=["running", "killed"])
def test_no_more_pods_are_evicted_while_the_victims_terminate(cluster, killed):
    cluster.create(shared_node("n"))
    settle(cluster, "victim", MIDDLE, CARD_MIB)
    allot = start_preempting(cluster)

    # A cheaper victim turns up, with a departure that gives allot cause to think again.
    cluster.create(shared_node("other", unschedulable=True))
    settle(cluster, "cheaper", LOW, CARD_MIB, host="other")
    cluster.place_canary()
    cluster.cordon("other", closed=False)
    cluster.place(pod("passer-by", nodeSelector={HOSTNAME_LABEL: "other"}))
    cluster.delete_pod("passer-by")
    if killed:
        cluster.restart(allot)

    assert evicted(cluster) == {"victim"}
    assert nominated_node_of(cluster.pod("urgent")) == "n"


# The freed room


@pytest.mark.parametrize("killed", [False, True], ids=["running", "killed"])
@pytest.mark.parametrize("priority", [LOW, HIGH], ids=["lower", "equal"])
def test_freed_room_is_held_against_an_older_pod(cluster, priority, killed):
    cluster.create(shared_node("n"))
    for name in ("quick", "slow"):
        settle(cluster, name, MIDDLE, HALF)
    cluster.create(ranked(cluster, "older", priority, gpu(HALF), policy="Never"))
    allot = cluster.start()
    cluster.create(ranked(cluster, "urgent", HIGH, gpu(CARD_MIB)))
    expect_victims(cluster, "quick", "slow")

    if killed:
        cluster.kill(allot)
    cluster.delete_pod("quick")
    if killed:
        cluster.start()
    cluster.place_canary()
    cluster.delete_pod("slow")

    cluster.wait_until_bound("urgent")
    cluster.wait_until_refused("older")


def test_pod_of_higher_priority_may_take_the_freed_room(cluster, full_card):
    start_preempting(cluster)
    cluster.refuse(ranked(cluster, "supreme", HIGHEST, gpu(CARD_MIB), policy="Never"))

    cluster.delete_pod("victim")

    cluster.wait_until_bound("supreme")
    cluster.wait_until_refused("urgent")
    cluster.until_equal(lambda: nominated_node_of(cluster.pod("urgent")), None)


@pytest.fixture
def held_half(cluster):
    """Half of the card is free but held for `urgent`, and `humble` waits for it."""
    cluster.create(shared_node("n"))
    settle(cluster, "victim", LOW, HALF)
    start_preempting(cluster)
    cluster.refuse(pod("humble", gpu(HALF)))


def test_hold_ends_when_its_pod_is_deleted(cluster, held_half):
    cluster.delete_pod("urgent")

    cluster.wait_until_bound("humble")


def test_hold_ends_when_its_pod_finds_room_elsewhere(cluster, held_half):
    cluster.create(shared_node("new"))

    assert node_of(cluster.wait_until_bound("urgent")) == "new"
    assert node_of(cluster.wait_until_bound("humble")) == "n"


@pytest.mark.parametrize("status", [HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY])
def test_delayed_eviction_is_not_sent_once_its_beneficiary_has_gone(cluster, proxy, status):
    cluster.create(shared_node("a"), shared_node("b"))
    settle(cluster, "spared", LOW, CARD_MIB, host="a")
    settle(cluster, "evicted", MIDDLE, CARD_MIB, host="b")
    fault = proxy.inject(Fail(deletes_of("spared"), status, retry_after=2, times=1))
    allot = cluster.start(via=proxy)
    cluster.create(ranked(cluster, "brief", HIGH, gpu(HALF)))
    cluster.wait_for_hits(fault)

    cluster.delete_pod("brief")
    cluster.wait_for_metric(allot, 0, "allot_pods", state="waiting")
    # This eviction is delayed as long, and later, so it marks when the first would have been sent.
    proxy.inject(Fail(deletes_of("evicted"), status, retry_after=2, times=1))
    cluster.create(ranked(cluster, "later", HIGH, gpu(HALF), nodeSelector={HOSTNAME_LABEL: "b"}))

    cluster.wait_for_requests(proxy, deletes_of("evicted"), 2)
    assert len(proxy.seen(deletes_of("spared"))) == 1


def test_victim_that_cannot_be_deleted_is_passed_over_for_another(cluster, proxy):
    cluster.create(shared_node("a"), shared_node("b"))
    settle(cluster, "guarded", LOW, CARD_MIB, host="a")
    settle(cluster, "other", LOW, CARD_MIB, host="b")
    proxy.inject(Fail(deletes_of("guarded"), HTTPStatus.FORBIDDEN))
    cluster.start(via=proxy)

    cluster.create(ranked(cluster, "urgent", HIGH, gpu(HALF)))

    cluster.until_equal(lambda: terminating(cluster), {"other"})


def test_nominated_pod_does_not_loosen_a_spread(cluster):
    labels = {"app": "spread"}
    cluster.create(node("a"), shared_node("b"), pod("first", labels=labels, nodeName="a"))
    settle(cluster, "victim", LOW, CARD_MIB, host="b")
    cluster.start()
    cluster.create(ranked(cluster, "nominee", HIGH, gpu(HALF), labels=labels))
    cluster.wait_until_nominated("nominee", WAITING)

    spread = [rules.spread(labels, HOSTNAME_LABEL)]
    cluster.refuse(pod("second", labels=labels, topologySpreadConstraints=spread), "spread")
