"""allot outlasts an API server that fails or hangs, and never writes on a lapsed lease."""

import itertools
import time
from http import HTTPStatus

import pytest

from testbed import http1, http2
from testbed.allot import SCHEDULER
from testbed.faults import Fail, Hold, match
from testbed.manifests import gpu, node, pod, shared_node

from .scenario import LEASE_SECONDS, leader_election
from .traffic import ANYTHING, LEASE_WRITES, POD_LISTS, WRITES

# Backoff allows a handful of tries in one lease's time. A busy loop would make hundreds.
MOST_TRIES_PER_OUTAGE = 20
SECONDS_BETWEEN_PODS = 0.2

each_outage = pytest.mark.parametrize(
    "outage_of",
    [lambda matches: Fail(matches, HTTPStatus.SERVICE_UNAVAILABLE), Hold],
    ids=["failing", "hanging"],
)


def has_outlasted_the_lease(outage):
    return bool(outage.hits) and time.monotonic() > outage.hits[0].received_at + LEASE_SECONDS


@each_outage
def test_outage_at_start_up_is_waited_out(cluster, proxy, outage_of):
    cluster.create(node("n"), pod("p"))
    outage = proxy.inject(outage_of(ANYTHING))
    allot = cluster.launch(
        "--kubeconfig", cluster.kubeconfig(via=proxy, role=SCHEDULER), *leader_election()
    )

    cluster.until(lambda: has_outlasted_the_lease(outage), "the outage to last")
    assert allot.status_of("/healthz") == HTTPStatus.OK
    assert allot.status_of("/readyz") == HTTPStatus.SERVICE_UNAVAILABLE
    assert len(proxy.seen(POD_LISTS)) <= MOST_TRIES_PER_OUTAGE

    outage.lift()
    cluster.wait_until_bound("p")


@each_outage
@pytest.mark.parametrize("protocol", [http2.ALPN, http1.ALPN])
def test_leader_resumes_after_an_outage_with_what_changed_meanwhile(
    cluster, proxy, outage_of, protocol
):
    if protocol == http1.ALPN:
        proxy.refuse_http2()
    cluster.create(shared_node("n"))
    allot = cluster.start(*leader_election(), via=proxy)
    cluster.place(pod("before", gpu(10000)))

    outage = proxy.inject(outage_of(ANYTHING))
    proxy.cut_watches()
    cluster.wait_for_metric(allot, 0, "allot_leader")
    cluster.delete_pod("before")
    cluster.create(pod("during", gpu(10000)))
    cluster.until(lambda: has_outlasted_the_lease(outage), "the outage to last")
    outage.lift()

    cluster.wait_until_bound("during")
    cluster.refuse(pod("after", gpu(10000)), "no card with 10000 MiB free")
    assert {request.protocol for request in proxy.requests} == {protocol}


@each_outage
def test_leader_stops_writing_before_its_lease_can_lapse(cluster, proxy, outage_of):
    cluster.create(node("n"))
    cluster.start(*leader_election(), via=proxy)
    cluster.place_canary()
    outage = proxy.inject(outage_of(LEASE_WRITES))
    serials = itertools.count()

    def tempt_with_a_pod():
        cluster.create(pod(f"p-{next(serials)}"))
        return has_outlasted_the_lease(outage)

    cluster.until(tempt_with_a_pod, "the outage to last", poll_seconds=SECONDS_BETWEEN_PODS)

    renewals = [write for write in proxy.seen(LEASE_WRITES) if write not in outage.hits]
    assert proxy.seen(WRITES)[-1].received_at < renewals[-1].received_at + LEASE_SECONDS
    assert cluster.unbound_pods()

    outage.lift()
    cluster.until_equal(cluster.unbound_pods, [])


def test_throttled_events_hold_back_no_bind(cluster, proxy):
    cluster.create(node("n"))
    events = match("POST", ".*/events")
    throttle = proxy.inject(Fail(events, HTTPStatus.TOO_MANY_REQUESTS, retry_after=3600))
    cluster.start(via=proxy)
    cluster.place(pod("first"))
    cluster.wait_for_hits(throttle)

    cluster.place(pod("second"))
