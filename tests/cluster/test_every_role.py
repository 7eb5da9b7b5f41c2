"""Every role outlasts faults of the API server, of etcd, of the network and of its own replicas.

The roles meet each fault together, as most of a test's time is spent waiting for a timeout.
"""

import signal
from functools import partial
from http import HTTPStatus

import pytest

from testbed.allot import SCHEDULER
from testbed.control_plane import APISERVER, ETCD, USUAL_FLAGS, control_plane
from testbed.faults import DropReply, Expire, Fail, Hold, HoldReply, SmallPages, Stall, match
from testbed.manifests import gpu, pod, shared_node
from testbed.wire import Wire

from .duties import DUTIES
from .jobs import job_scenario
from .scenario import SHORT_WATCHES, leader_election
from .traffic import ANYTHING, BINDS, LEASE_WRITES, POD_LISTS, WRITES

# Longer than any wait, so that nobody loses it and a takeover can only come from a release.
ENDLESS_LEASE = leader_election(lease_seconds=300)
REFUSED = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)
EVENT_WRITES = match("POST", ".*/events")
ALL_WATCHES = match("GET", watch=True)


@pytest.fixture(scope="module")
def plane():
    """Pods and nodes come straight from etcd, so that no cache hides a compaction."""
    with control_plane(flags=[*USUAL_FLAGS, "--watch-cache-sizes=pods#0,nodes#0"]) as running:
        yield running


@pytest.fixture
def cluster(plane, tmp_path):
    with job_scenario(plane, tmp_path) as empty:
        yield empty


def on_duty(cluster, kinds):
    duties = [kind(cluster) for kind in kinds]
    yield duties
    for duty in duties:
        duty.check()


@pytest.fixture
def duties(cluster):
    yield from on_duty(cluster, DUTIES)


@pytest.fixture
def elected(cluster):
    """The duties of the roles that have a leader."""
    yield from on_duty(cluster, [kind for kind in DUTIES if kind.is_elected])


def begin(duties, *flags, via=lambda duty: duty.proxy, **options):
    """Returns a replica for each duty, once they are at work."""
    replicas = [duty.launch(*flags, via=via(duty), **options) for duty in duties]
    for duty in duties:
        duty.settle()
    return replicas


def assign(duties):
    for duty in duties:
        duty.assign()


def wait_until_done(duties):
    for duty in duties:
        duty.wait_until_done()


def do_chores(duties):
    assign(duties)
    wait_until_done(duties)


def inject(duties, fault_for):
    return [duty.proxy.inject(fault_for(duty)) for duty in duties]


def wait_for_hits(cluster, faults, count=1):
    for fault in faults:
        cluster.wait_for_hits(fault, count)


def wait_until_answered(cluster, faults):
    """Returns the requests that the faults applied to."""
    requests = [request for fault in faults for request in fault.hits]
    cluster.until(lambda: all(each.status for each in requests), "the late writes to be answered")
    return requests


def lift(faults):
    for fault in faults:
        fault.lift()


def wait_until_deposed(cluster, duties, replicas):
    for duty, replica in zip(duties, replicas, strict=True):
        if duty.is_elected:
            cluster.wait_for_metric(replica, 0, "allot_leader")


def hold_watches(cluster, duties):
    reconnects = inject(duties, lambda duty: Hold(duty.watches))
    for duty, reconnect in zip(duties, reconnects, strict=True):

        def has_met_the_fault(duty=duty, reconnect=reconnect):
            duty.proxy.cut_watches(duty.watches)  # One may just have been opening.
            return reconnect.hits

        cluster.until(has_met_the_fault, f"the {duty.role} to watch again")
    return reconnects


# The control plane


@pytest.mark.parametrize("server", [APISERVER, ETCD])
def test_work_goes_on_after_a_server_has_crashed(cluster, duties, server):
    replicas = begin(duties, via=lambda _: None)
    assign(duties)

    with cluster.plane.crashed(server):
        wait_until_deposed(cluster, duties, replicas)

    wait_until_done(duties)
    do_chores(duties)


def test_what_happened_before_a_compaction_is_not_missed(cluster, duties):
    begin(duties, lease=ENDLESS_LEASE)
    reconnects = hold_watches(cluster, duties)
    lists = [len(duty.proxy.seen(duty.lists)) for duty in duties]

    assign(duties)
    cluster.create(pod("latest", schedulerName="another"))  # No watch is then one version behind.
    cluster.plane.compact()
    lift(reconnects)

    wait_until_done(duties)
    for duty, before in zip(duties, lists, strict=True):
        assert len(duty.proxy.seen(duty.lists)) > before


def test_a_list_that_is_compacted_between_its_pages_starts_again(cluster):
    cluster.create(shared_node("n"), pod("first", gpu()), pod("second", gpu()))
    proxy = cluster.start_proxy()
    proxy.inject(SmallPages(POD_LISTS))
    next_page = proxy.inject(
        Hold(lambda request: POD_LISTS(request) and "continue" in request.query)
    )
    cluster.launch("--kubeconfig", cluster.kubeconfig(via=proxy, role=SCHEDULER))
    stale = cluster.wait_for_hits(next_page)

    cluster.delete_pod("first")
    cluster.plane.compact()
    next_page.lift()

    cluster.wait_until_bound("second")
    assert stale.status == HTTPStatus.GONE
    assert len(proxy.seen(BINDS)) == 1


def test_outages_at_the_start_and_at_work_are_waited_out(cluster, duties):
    unavailable = partial(Fail, ANYTHING, HTTPStatus.SERVICE_UNAVAILABLE)
    outages = inject(duties, lambda _: unavailable())
    replicas = [duty.launch(via=duty.proxy) for duty in duties]
    for duty, replica in zip(duties, replicas, strict=True):
        cluster.wait_for_requests(duty.proxy, duty.lists, 2)
        assert replica.status_of("/healthz") == HTTPStatus.OK
    lift(outages)
    for duty in duties:
        duty.settle()

    outages = inject(duties, lambda _: unavailable())
    for duty in duties:
        duty.proxy.cut_watches()
    wait_until_deposed(cluster, duties, replicas)
    assign(duties)
    lift(outages)

    wait_until_done(duties)


# The network


def test_half_open_connections_are_replaced(cluster, duties):
    with Wire(cluster.plane.port) as wire:
        begin(duties, *SHORT_WATCHES, via=lambda _: wire)

        wire.forget()

        do_chores(duties)


def test_nothing_is_written_before_the_first_list_has_come(cluster, duties):
    slow_lists = inject(duties, lambda duty: HoldReply(duty.lists))
    replicas = [duty.launch(*SHORT_WATCHES, via=duty.proxy, lease=ENDLESS_LEASE) for duty in duties]
    wait_for_hits(cluster, slow_lists)

    for duty, replica in zip(duties, replicas, strict=True):
        cluster.until(partial(has_renewed_a_watch, duty), f"the {duty.role} to have had time")
        assert not replica.is_ready()
        assert [each for each in duty.proxy.seen(WRITES) if not EVENT_WRITES(each)] == []

    lift(slow_lists)
    for duty in duties:
        duty.settle()


def has_renewed_a_watch(duty):
    paths = [each.path for each in duty.proxy.seen(ALL_WATCHES)]
    return len(paths) > len(set(paths))


def test_writes_that_fail_or_go_unanswered_are_done_once(cluster, duties):
    begin(duties, lease=ENDLESS_LEASE)
    errors = (HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)

    for kind in (DropReply, *(partial(Fail, status=status) for status in errors)):
        faults = inject(duties, lambda duty, kind=kind: kind(duty.is_deed, times=1))
        do_chores(duties)
        wait_for_hits(cluster, faults)


def test_a_namesake_is_served_though_a_write_for_its_predecessor_is_late(cluster, duties):
    begin(duties, lease=ENDLESS_LEASE)
    late = inject(duties, lambda duty: Hold(duty.is_deed, times=1))
    assign(duties)
    wait_for_hits(cluster, late)

    for duty in duties:
        duty.replace_subject()
    lift(late)

    wait_until_answered(cluster, late)
    wait_until_done(duties)
    do_chores(duties)


def test_work_that_a_lagging_watch_does_not_confirm_is_not_lost(cluster, duties):
    begin(duties, lease=ENDLESS_LEASE)
    deeds = inject(duties, lambda duty: Hold(duty.is_deed))
    assign(duties)
    wait_for_hits(cluster, deeds)

    lags = inject(duties, lambda duty: Stall(duty.watches))
    lift(deeds)
    wait_until_done(duties)
    assign(duties)  # Which undoes the deed before its doer has seen it.
    lift(lags)

    wait_until_done(duties)


# Replicas


def test_sigterm_hands_over_to_a_standby_that_has_written_nothing(cluster, elected):
    leaders = begin(elected, via=lambda _: None, lease=ENDLESS_LEASE)
    for duty in elected:
        duty.launch(via=duty.proxy, lease=ENDLESS_LEASE).wait_until_ready()
    do_chores(elected)
    assert [duty.proxy.seen(WRITES) for duty in elected] == [[]] * len(elected)

    for leader in leaders:
        cluster.stop(leader)

    do_chores(elected)


def test_late_writes_of_a_paused_leader_are_refused_and_it_adds_none(cluster, elected):
    sleepers = begin(elected)
    late = inject(elected, lambda duty: Hold(duty.is_deed))
    assign(elected)
    wait_for_hits(cluster, late)
    for duty, sleeper in zip(elected, sleepers, strict=True):
        sleeper.send(signal.SIGSTOP)
        duty.launch(lease=ENDLESS_LEASE)
    wait_until_done(elected)
    writes = [duty.proxy.seen(WRITES) for duty in elected]

    lift(late)
    for sleeper in sleepers:
        sleeper.send(signal.SIGCONT)

    assert [each for each in wait_until_answered(cluster, late) if each.status not in REFUSED] == []
    wait_until_deposed(cluster, elected, sleepers)
    do_chores(elected)
    assert [duty.proxy.seen(WRITES) for duty in elected] == writes


def test_a_list_from_an_earlier_term_repeats_no_work(cluster, elected):
    begin(elected)
    reconnects = hold_watches(cluster, elected)
    stale_lists = inject(elected, lambda duty: HoldReply(duty.lists, times=1))
    inject(elected, lambda duty: Expire(duty.watches, times=1))
    assign(elected)
    lift(reconnects)
    wait_for_hits(cluster, stale_lists)

    unavailable = HTTPStatus.SERVICE_UNAVAILABLE
    lease_outages = inject(elected, lambda _: Fail(LEASE_WRITES, unavailable))
    interim = [duty.launch(lease=ENDLESS_LEASE) for duty in elected]
    wait_until_done(elected)
    deeds = [len(duty.proxy.seen(duty.is_deed)) for duty in elected]
    for each in interim:
        cluster.stop(each)
    lift(lease_outages)
    for duty in elected:
        cluster.until(
            lambda duty=duty: cluster.lease(f"allot-{duty.role}")["spec"].get("holderIdentity"),
            f"the first {duty.role} to lead again",
        )
    lift(stale_lists)

    do_chores(elected)
    assert [len(duty.proxy.seen(duty.is_deed)) - 1 for duty in elected] == deeds
