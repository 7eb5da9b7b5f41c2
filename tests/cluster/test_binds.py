"""A reservation lasts until the watch shows what became of its bind."""

from collections import Counter
from http import HTTPStatus

import pytest

from testbed.api import ApiError
from testbed.faults import DropReply, Fail, Hold, Stall
from testbed.hami import RECORD
from testbed.kubelet import SimulatedKubelet
from testbed.manifests import GPU_MEMORY, cards, gpu, pod, quota, shared_node

from .scenario import LONG_GRACE_SECONDS, booked_mib, card_ids, node_of
from .traffic import (
    BINDS,
    POD_WATCHES,
    binds_of,
    pod_of,
    status_writes_of,
    target_of,
    throttle_once,
    waited_as_asked,
)

HALF_CARD = gpu(8000)


@pytest.fixture
def room_for_one_pod(cluster):
    """One card, and a quota of the same size."""
    cluster.create(shared_node("n"), quota("memory", {GPU_MEMORY: 16000}))


def test_unconfirmed_binds_count_against_their_cards(cluster, proxy):
    cluster.create(shared_node("n", cards("n", 8)))
    cluster.api.create_all(pod(f"half-{index}", HALF_CARD) for index in range(17))
    proxy.inject(Stall(POD_WATCHES))
    allot = cluster.start(via=proxy)

    cluster.until_equal(lambda: len(cluster.bound_pods()), 16)

    (extra,) = cluster.unbound_pods()
    cluster.wait_until_refused(extra["metadata"]["name"], "no card with 8000 MiB free")
    tenants = Counter(card for bound in cluster.bound_pods() for card in card_ids(bound))
    assert list(tenants.values()) == [2] * 8
    cluster.check_books(allot)


def test_binds_do_not_wait_for_one_another(cluster, proxy):
    cluster.create(shared_node("n"))
    cluster.start(via=proxy)
    stuck = proxy.inject(Hold(binds_of("stuck")))
    cluster.create(pod("stuck", HALF_CARD))
    cluster.wait_for_hits(stuck)

    cluster.place(pod("other", HALF_CARD))

    assert len(stuck.hits) == 1


@pytest.mark.usefixtures("room_for_one_pod")
def test_pod_deleted_before_its_bind_lands_releases_card_and_quota(cluster, proxy):
    cluster.start(via=proxy)
    slow_bind = proxy.inject(Hold(BINDS, times=1))
    cluster.create(pod("doomed", gpu()))
    cluster.wait_for_hits(slow_bind)

    cluster.delete_pod("doomed")
    slow_bind.lift()

    cluster.place(pod("next", gpu()))


def test_bind_for_a_deleted_pod_does_not_reach_its_namesake(cluster, proxy):
    cluster.create(shared_node("n"))
    cluster.start(via=proxy)
    slow_bind = proxy.inject(Hold(BINDS, times=1))
    cluster.create(pod("namesake", gpu(1000)))
    stale = cluster.wait_for_hits(slow_bind)
    cluster.delete_pod("namesake")
    cluster.create(pod("namesake", gpu(20000)))

    slow_bind.lift()

    cluster.until_equal(lambda: stale.status, HTTPStatus.CONFLICT)
    cluster.wait_until_refused("namesake", "no card with 20000 MiB free")


def test_pod_changed_under_its_bind_is_bound_again(cluster, proxy):
    cluster.create(shared_node("n"))
    allot = cluster.start(via=proxy)
    slow_bind = proxy.inject(Hold(BINDS, times=1))
    cluster.create(pod("p", gpu(10000)))
    stale = cluster.wait_for_hits(slow_bind)

    cluster.annotate_pod("p", {"changed": "yes"})
    slow_bind.lift()

    cluster.wait_until_bound("p")
    cluster.until_equal(lambda: stale.status, HTTPStatus.CONFLICT)
    cluster.wait_for_metric(allot, 1, "allot_binds_total", result="conflict")


@pytest.mark.usefixtures("room_for_one_pod")
@pytest.mark.parametrize("status", [HTTPStatus.FORBIDDEN, HTTPStatus.GATEWAY_TIMEOUT], ids=int)
def test_failed_bind_is_voided_before_its_room_goes_to_another_pod(cluster, proxy, status):
    allot = cluster.start(via=proxy)
    failure = proxy.inject(Fail(binds_of("unlucky"), status))
    cluster.create(pod("unlucky", gpu()))
    failed = cluster.wait_for_hits(failure)

    cluster.place(pod("next", gpu()))

    assert allot.metric("allot_binds_total", result="error") >= 1
    with pytest.raises(ApiError, match=f"^{HTTPStatus.CONFLICT}"):
        cluster.api.post(failed.path, failed.json())  # As if it had only been slow.


def test_room_stays_reserved_while_a_failed_bind_could_still_land(cluster, proxy):
    cluster.create(shared_node("n"))
    allot = cluster.start(via=proxy)
    failure = proxy.inject(Fail(BINDS, HTTPStatus.GATEWAY_TIMEOUT, times=1))
    voiding = proxy.inject(Hold(status_writes_of("slow")))
    cluster.create(pod("slow", gpu(10000)))
    cluster.wait_for_hits(voiding)
    cluster.refuse(pod("rival", gpu(10000)), "no card with 10000 MiB free")

    (failed,) = failure.hits
    cluster.api.post(failed.path, failed.json())
    voiding.lift()

    cluster.until_equal(lambda: voiding.hits[0].status, HTTPStatus.CONFLICT)
    cluster.place_canary()
    assert booked_mib(allot, "n") == 10000
    assert proxy.seen(binds_of("rival")) == []


def test_room_stays_reserved_after_a_lost_reply(cluster, proxy):
    cluster.create(shared_node("n"), pod("a", gpu(10000)), pod("b", gpu(10000)))
    blindness = proxy.inject(Stall(POD_WATCHES))
    lost = proxy.inject(DropReply(BINDS, times=1))
    allot = cluster.start(via=proxy)
    winner = pod_of(cluster.wait_for_hits(lost))
    (loser,) = {"a", "b"} - {winner}

    cluster.until(
        lambda: any(write.status for write in proxy.seen(status_writes_of(winner))),
        "the attempt to void the bind",
    )
    cluster.wait_until_refused(loser)
    assert booked_mib(allot, "n") == 10000

    blindness.lift()
    cluster.place_canary()
    assert node_of(cluster.pod(winner)) == "n"
    assert proxy.seen(binds_of(loser)) == []


def test_node_and_card_agree_after_a_rejected_bind(cluster, proxy):
    cluster.create(shared_node("a"), shared_node("b"))
    cluster.start(via=proxy)
    slow_bind = proxy.inject(Hold(BINDS, times=1))
    cluster.create(pod("p", gpu(10000)))
    first_choice = target_of(cluster.wait_for_hits(slow_bind))
    (other,) = {"a", "b"} - {first_choice}

    proxy.inject(Fail(lambda r: BINDS(r) and target_of(r) == first_choice, HTTPStatus.FORBIDDEN))
    cluster.cordon(first_choice)
    slow_bind.lift()

    bound = cluster.wait_until_bound("p")
    assert (node_of(bound), card_ids(bound)) == (other, [f"GPU-{other}-0"])
    for version in cluster.versions_of("p"):
        assert node_of(version) or RECORD not in version["metadata"].get("annotations", {})


def test_throttled_bind_is_resent_after_the_time_asked_for(cluster, proxy):
    cluster.create(shared_node("n"))
    cluster.start(via=proxy)
    proxy.inject(throttle_once(BINDS))

    cluster.place(pod("p", gpu(10000)))

    assert waited_as_asked(*proxy.seen(BINDS))
    assert proxy.seen(status_writes_of("p")) == []


def test_backlog_drains_as_tenants_leave_one_by_one(cluster):
    """The closing checks replay every bind, each of which took room that had just been freed."""
    cluster.create(*(shared_node(name, cards(name, 2)) for name in ("a", "b")))
    cluster.start()
    remaining = {f"half-{index}" for index in range(40)}

    def bound_and_remaining():
        return remaining & {bound["metadata"]["name"] for bound in cluster.bound_pods()}

    with SimulatedKubelet(cluster.api):
        cluster.api.create_all(pod(name, HALF_CARD) for name in remaining)
        while remaining:
            leaving = min(cluster.until(bound_and_remaining, f"one of {remaining} to be bound"))
            cluster.delete_pod(leaving, LONG_GRACE_SECONDS)
            remaining.remove(leaving)
