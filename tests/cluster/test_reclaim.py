"""Evictions for gangs and between queues, on a real API server.

No kubelet runs, so a victim stays terminating until the test ends it.
"""

from http import HTTPStatus

import pytest

from testbed import volcano
from testbed.faults import Fail
from testbed.manifests import GPU, node, pod
from testbed.volcano import QUEUE_NAME, gang, queue

from .scenario import is_terminating, nominated_node_of
from .traffic import deletes_of

LOW, HIGH = 10, 30
ONE = {GPU: 1}
EVICTING = volcano.scheduler_conf("enqueue, allocate, preempt, reclaim, backfill")


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


def queued(name, queue_name, count=1, **fields):
    return pod(name, {GPU: count}, annotations={QUEUE_NAME: queue_name}, **fields)


def rank(cluster, priority):
    return {"priorityClassName": cluster.priority_class(priority, "PreemptLowerPriority")}


def terminating(cluster):
    return {each["metadata"]["name"] for each in cluster.bound_pods() if is_terminating(each)}


def ever_evicted(cluster):
    """After a canary, so that no eviction that allot has decided on is still to come."""
    cluster.place_canary()
    versions = (event.object for event in cluster.pod_recorder.history())
    return {each["metadata"]["name"] for each in versions if is_terminating(each)}


def wait_for_victims(cluster, count):
    cluster.until_equal(lambda: len(terminating(cluster)), count)
    return terminating(cluster)


def test_by_default_no_gang_or_queue_evicts(cluster):
    cluster.create(node("n", {GPU: 4}), queue("a"), queue("b"))
    cluster.create(*(queued(f"old-{index}", "a", nodeName="n") for index in range(4)))
    cluster.start()

    cluster.refuse_gang(gang("urgent", 2, ONE, queue="a", **rank(cluster, HIGH)))
    cluster.refuse_gang(gang("owed", 2, ONE, queue="b"))

    assert ever_evicted(cluster) == set()


def test_reclaimed_room_goes_to_its_claimant_though_the_victim_is_remade(cluster):
    cluster.create(
        node("n", {GPU: 5}), queue("p", deserved={GPU: 2}), queue("q", deserved={GPU: 3})
    )
    cluster.create(queued("p-old", "p", 3, nodeName="n"), queued("q-old", "q", nodeName="n"))
    cluster.start(*cluster.conf_flags(EVICTING))

    cluster.create(queued("q-new", "q", 2))
    assert wait_for_victims(cluster, 1) == {"p-old"}
    cluster.refuse(queued("p-new", "p", 3, **rank(cluster, HIGH)))
    cluster.delete_pod("p-old")

    cluster.wait_until_bound("q-new")
    assert ever_evicted(cluster) == {"p-old"}
    cluster.wait_until_refused("p-new")


def test_nobody_is_evicted_in_vain_and_no_more_than_are_needed(cluster):
    cluster.create(node("n", {GPU: 4}))
    for name, priority in {"low-0": LOW, "low-1": LOW, "peer-0": HIGH, "peer-1": HIGH}.items():
        cluster.create(pod(name, ONE, nodeName="n", **rank(cluster, priority)))
    cluster.start(*cluster.conf_flags(EVICTING))

    cluster.refuse_gang(gang("three", 3, ONE, **rank(cluster, HIGH)))
    assert ever_evicted(cluster) == set()

    for index in range(3):
        cluster.delete_pod(f"three-{index}")
    cluster.create(pod("single", ONE, **rank(cluster, HIGH)))
    (victim,) = wait_for_victims(cluster, 1)
    cluster.delete_pod(victim)

    cluster.wait_until_bound("single")
    assert ever_evicted(cluster) & {"low-0", "low-1", "peer-0", "peer-1"} == {victim}
    assert victim.startswith("low")


@pytest.mark.parametrize("claimants_queue", ["a", "b"], ids=["preempt", "reclaim"])
def test_a_gang_keeps_the_room_it_has_cleared_across_a_restart(cluster, claimants_queue):
    cluster.create(node("x", {GPU: 2}), node("y", {GPU: 2}), queue("a"), queue("b"))
    flags = cluster.conf_flags(EVICTING)
    allot = cluster.start(*flags)
    cluster.place_gang(gang("old", 4, ONE, min_member=2, queue="a"))
    cluster.create(*gang("new", 2, ONE, queue=claimants_queue, **rank(cluster, HIGH)))
    first, second = wait_for_victims(cluster, 2)

    cluster.kill(allot)
    cluster.delete_pod(first)
    cluster.create(volcano.member("old-again", "old", ONE))
    cluster.start(*flags)

    cluster.wait_until_refused("old-again")
    assert cluster.placement("new") == {}
    assert all(map(nominated_node_of, cluster.members("new")))
    cluster.delete_pod(second)
    cluster.wait_until_gang_bound("new")
    assert ever_evicted(cluster) == {first, second}


def test_a_gang_that_was_half_evicted_at_a_crash_is_released(cluster, proxy):
    cluster.create(node("x", {GPU: 2}), node("y", {GPU: 2}), queue("a"), queue("b"))
    flags = cluster.conf_flags(EVICTING)
    allot = cluster.start(*flags, via=proxy)
    old = set(cluster.place_gang(gang("old", 4, ONE, queue="a")))
    lost = proxy.inject(Fail(deletes_of("old-[23]"), HTTPStatus.SERVICE_UNAVAILABLE))
    cluster.create(*gang("new", 2, ONE, queue="b"))
    cluster.wait_for_hits(lost)
    wait_for_victims(cluster, 2)

    cluster.kill(allot)
    cluster.start(*flags, "--gang-repair-timeout=1s")

    assert wait_for_victims(cluster, 4) == old
    for name in old:
        cluster.delete_pod(name)
    cluster.wait_until_gang_bound("new")


def test_a_queue_reclaims_no_more_than_its_share_while_its_victims_linger(cluster):
    cluster.create(node("n", {GPU: 6}), queue("a", deserved=ONE), queue("b", deserved={GPU: 2}))
    cluster.create(*(queued(f"old-{index}", "a", nodeName="n") for index in range(6)))
    cluster.create(*(queued(f"new-{index}", "b") for index in range(4)))
    cluster.start(*cluster.conf_flags(EVICTING))

    cluster.wait_until_refused("new-3")
    victims = wait_for_victims(cluster, 2)
    assert ever_evicted(cluster) == victims
    for name in victims:
        cluster.delete_pod(name)

    cluster.wait_until_bound("new-1")
    assert ever_evicted(cluster) == victims


def test_a_victim_is_told_on_what_ground_it_goes(cluster):
    cluster.create(node("n", {GPU: 4}), queue("a"), queue("b"))
    cluster.create(*(queued(f"old-{index}", "a", nodeName="n") for index in range(4)))
    cluster.start(*cluster.conf_flags(EVICTING))

    cluster.create(*gang("owed", 2, ONE, queue="b", **rank(cluster, HIGH)))

    for name in wait_for_victims(cluster, 2):
        assert "give another queue back" in cluster.wait_for_event(name, "Preempted")["message"]


def test_a_victim_under_a_cap_is_waited_for_and_is_the_only_one(cluster):
    cluster.create(node("n", {GPU: 2}), queue("a", capability=ONE), queue("b"))
    cluster.create(queued("own", "a", nodeName="n", **rank(cluster, LOW)))
    cluster.create(queued("other", "b", nodeName="n"))
    cluster.start()

    cluster.create(queued("urgent", "a", **rank(cluster, HIGH)))
    assert wait_for_victims(cluster, 1) == {"own"}
    assert ever_evicted(cluster) == {"own"}
    cluster.delete_pod("own")

    cluster.wait_until_bound("urgent")
    assert ever_evicted(cluster) == {"own"}
