"""One replica writes at a time, and a new leader fences the old before it binds."""

import signal
from http import HTTPStatus

import pytest

from bench import failover
from testbed.allot import SCHEDULER
from testbed.faults import Delay, Expire, Fail, Hold, HoldReply, Stall
from testbed.manifests import gpu, node, pod, shared_node

from .scenario import LEASE_SECONDS, leader_election, node_of
from .traffic import (
    BINDS,
    LEASE_WRITES,
    POD_LISTS,
    POD_WATCHES,
    WRITES,
    binds_of,
    is_fence,
    pod_of,
    status_writes_of,
)

SETTLED_ANNOTATION = "allot.dev/settled"
# Longer than any wait, so that a takeover can only come from a release.
ENDLESS_LEASE = leader_election(lease_seconds=300)
SHORT_LEASE = leader_election()
SLOW_BIND_SECONDS = 1


def start_leader(cluster, *flags, **options):
    leader = cluster.start(*flags, **options)
    cluster.wait_for_metric(leader, 1, "allot_leader")
    return leader


def holder(cluster):
    return cluster.lease()["spec"].get("holderIdentity")


def was_released_clean(cluster):
    annotations = cluster.lease()["metadata"].get("annotations", {})
    return not holder(cluster) and SETTLED_ANNOTATION in annotations


def fenced_pods(proxy):
    return set(map(pod_of, proxy.seen(is_fence)))


@pytest.fixture
def waiting_pods(cluster):
    """A node, and the names of pods that are too large for it."""
    names = {f"oversized-{index}" for index in range(5)}
    cluster.create(shared_node("n"), *(pod(name, gpu(20000)) for name in names))
    return names


def test_standby_keeps_the_books_and_writes_nothing(cluster, proxy):
    cluster.create(shared_node("n"))
    start_leader(cluster, *ENDLESS_LEASE)
    standby = cluster.start(*ENDLESS_LEASE, via=proxy)

    cluster.refuse(pod("waiting", gpu(20000)))
    cluster.place(pod("bound", gpu(10000)))

    cluster.check_books(standby)
    assert standby.metric("allot_leader") == 0
    assert proxy.seen(WRITES) + proxy.seen(LEASE_WRITES) == []


def test_lease_has_the_name_namespace_and_duration_asked_for(cluster):
    namespace = cluster.namespace("other")
    names = ("--leader-elect-resource-name", "mine", "--leader-elect-resource-namespace", namespace)

    start_leader(cluster, "--leader-elect", *names)

    assert cluster.lease("mine", namespace)["spec"]["leaseDurationSeconds"] == 15


def test_lease_is_in_the_kubeconfigs_namespace_by_default(cluster):
    start_leader(cluster, "--leader-elect", namespace=cluster.namespace("other"))

    assert cluster.lease(namespace="other")["spec"]["holderIdentity"]


@pytest.mark.usefixtures("waiting_pods")
def test_sigterm_hands_over_with_one_fence_and_no_reload(cluster, proxy):
    leader = start_leader(cluster, *ENDLESS_LEASE)
    cluster.place_canary()
    first_holder = holder(cluster)
    standby = cluster.start(*ENDLESS_LEASE, via=proxy)

    cluster.stop(leader)

    cluster.place_canary()
    assert holder(cluster) != first_holder
    assert len(fenced_pods(proxy)) == 1
    assert standby.metric("allot_lists_total", resource="pods") == 1


def test_sigterm_settles_binds_in_flight_before_the_release(cluster, proxy):
    cluster.create(node("n"))
    leader = start_leader(cluster, *ENDLESS_LEASE, via=proxy)
    slow_bind = proxy.inject(Delay(BINDS, SLOW_BIND_SECONDS))
    cluster.create(pod("p"))
    bind = cluster.wait_for_hits(slow_bind)

    cluster.stop(leader)

    assert was_released_clean(cluster)
    cluster.until_equal(lambda: bind.status, HTTPStatus.CREATED)
    # The watch can show the bind before its answer is back, so only etcd knows the order.
    bound, released = (each["metadata"] for each in (cluster.pod("p"), cluster.lease()))
    assert int(bound["resourceVersion"]) < int(released["resourceVersion"])


def test_release_is_not_clean_while_a_bind_could_still_land(cluster, proxy):
    cluster.create(node("n"))
    leader = start_leader(cluster, *ENDLESS_LEASE, via=proxy)
    cluster.place_canary()
    stuck = proxy.inject(Hold(WRITES))
    cluster.create(pod("p"))
    cluster.wait_for_hits(stuck)

    cluster.stop(leader)

    assert not was_released_clean(cluster)


def test_takeover_after_sigkill_fences_every_waiting_pod_first(cluster, proxy, waiting_pods):
    leader = start_leader(cluster, *SHORT_LEASE)
    cluster.start(*SHORT_LEASE, via=proxy)

    cluster.kill(leader)

    cluster.place_canary()
    first_bind = proxy.seen(BINDS)[0]
    sent_before = [f for f in proxy.seen(is_fence) if f.received_at < first_bind.received_at]
    assert set(map(pod_of, sent_before)) >= waiting_pods


@pytest.mark.parametrize("fate", ["dead", "paused"])
def test_late_bind_of_a_former_leader_is_voided(cluster, proxy, fate):
    cluster.create(shared_node("n"))
    late = proxy.inject(Hold(BINDS))
    leader = start_leader(cluster, *SHORT_LEASE, via=proxy)
    cluster.create(pod("first", gpu(10000)))
    late_bind = cluster.wait_for_hits(late)
    leader.send(signal.SIGSTOP)
    if fate == "dead":
        cluster.kill(leader)

    # A condition would void the bind too, so only the fence is let through.
    successors_proxy = cluster.start_proxy()
    successors_proxy.inject(Hold(lambda r: status_writes_of("first")(r) and not is_fence(r)))
    cluster.create(pod("urgent", gpu(10000), priorityClassName=cluster.priority_class(100)))
    cluster.start(*SHORT_LEASE, via=successors_proxy)
    cluster.wait_until_bound("urgent")
    late.lift()
    leader.send(signal.SIGCONT)

    cluster.until_equal(lambda: late_bind.status, HTTPStatus.CONFLICT)
    assert node_of(cluster.pod("first")) is None


def test_leader_paused_past_its_lease_writes_nothing_on_waking(cluster, proxy):
    cluster.create(shared_node("n"))
    sleeper = start_leader(cluster, *SHORT_LEASE, via=proxy)
    cluster.place_canary()
    cluster.start(*SHORT_LEASE)
    writes = proxy.seen(WRITES)

    sleeper.send(signal.SIGSTOP)
    cluster.place(pod("meanwhile", gpu(10000)))
    sleeper.send(signal.SIGCONT)

    cluster.wait_for_metric(sleeper, 0, "allot_leader")
    cluster.check_books(sleeper)
    cluster.place_canary()
    assert proxy.seen(WRITES) == writes


def test_new_leader_binds_nothing_until_its_view_is_proved_current(cluster, proxy):
    cluster.create(shared_node("n", unschedulable=True))
    leader = start_leader(cluster, *ENDLESS_LEASE)
    cluster.refuse(pod("second", gpu(10000)), "cordoned")
    blindness = proxy.inject(Stall(POD_WATCHES))
    cluster.start(*ENDLESS_LEASE, via=proxy)
    cluster.refuse(pod("first", gpu(10000), priorityClassName=cluster.priority_class(100)))
    cluster.cordon("n", closed=False)
    cluster.wait_until_bound("first")

    cluster.stop(leader)  # The standby still sees an empty card, and `second` waiting for it.
    cluster.until(lambda: any(fence.status for fence in proxy.seen(is_fence)), "a fence")
    blindness.lift()

    cluster.place_canary()
    assert proxy.seen(binds_of("second")) == []


def test_reload_begun_in_an_earlier_term_is_not_trusted(cluster, proxy):
    cluster.create(shared_node("n"))
    start_leader(cluster, *SHORT_LEASE, via=proxy)
    canary = cluster.place_canary()
    first_holder = holder(cluster)
    stale_list = proxy.inject(HoldReply(POD_LISTS, times=1))
    proxy.inject(Expire(POD_WATCHES, times=1))
    proxy.cut_watches(POD_WATCHES)
    cluster.wait_for_hits(stale_list)

    lease_outage = proxy.inject(Fail(LEASE_WRITES, HTTPStatus.SERVICE_UNAVAILABLE))
    interim = start_leader(cluster, *SHORT_LEASE)
    cluster.place(pod("first", gpu(10000)))
    cluster.stop(interim)
    lease_outage.lift()
    cluster.until_equal(lambda: holder(cluster), first_holder)
    stale_list.lift()

    cluster.refuse(pod("second", gpu(10000)), "no card with 10000 MiB free")
    cluster.place(pod("small", gpu(4000)))
    assert set(map(pod_of, proxy.seen(BINDS))) == {canary, "small"}


def test_mark_that_never_comes_back_is_replaced_by_a_fresh_list(cluster, proxy):
    cluster.create(node("n"), pod("p"))
    proxy.inject(Fail(is_fence, HTTPStatus.OK, times=1))
    cluster.start(*ENDLESS_LEASE, via=proxy)

    cluster.wait_until_bound("p")

    assert len(proxy.seen(POD_LISTS)) == 2


def test_benchmark_times_both_kinds_of_takeover(cluster):
    cluster.create(node("n"), pod("waiting-0", gpu()))

    verdicts = failover.judge(cluster.plane, SCHEDULER, 1, LEASE_SECONDS)

    assert [each.goal.name.split()[-1] for each in verdicts] == ["SIGTERM", "SIGKILL"]
    assert len(cluster.bound_pods()) == 3
    assert cluster.lease()["spec"]["leaseTransitions"] >= 2
