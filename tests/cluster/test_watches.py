"""allot's view of the cluster stays whole through slow, broken and expired lists and watches."""

from http import HTTPStatus

import pytest

from testbed import http1, http2
from testbed.allot import SCHEDULER
from testbed.api import NODES
from testbed.faults import Expire, Fail, Hold, Silence, Truncate, match
from testbed.hami import RECORD, Grant, encode_record
from testbed.manifests import GPU_MEMORY, cards, gpu, node, pod, quota, shared_node

from .scenario import SHORT_WATCHES
from .traffic import (
    BINDS,
    NODE_WATCHES,
    POD_LISTS,
    POD_WATCHES,
    WRITES,
    throttle_once,
    waited_as_asked,
)

PAGE_SIZE = 500


def tenant(node_name, card):
    record = {RECORD: encode_record([Grant(card.id, card.memory_mib)])}
    return pod(
        f"on-{card.id.lower()}", gpu(card.memory_mib), nodeName=node_name, annotations=record
    )


def test_nothing_is_written_until_the_last_page_of_pods_is_applied(cluster, proxy):
    inventories = {name: cards(name, 3) for name in (f"n{index}" for index in range(200))}
    cluster.api.create_all(shared_node(name, each) for name, each in inventories.items())
    cluster.api.create_all(tenant(name, c) for name, each in inventories.items() for c in each)
    cluster.create(pod("extra", gpu(1000)))  # By its name, it is on the first page.
    last_page = proxy.inject(Hold(lambda r: POD_LISTS(r) and "continue" in r.query))
    allot = cluster.launch("--kubeconfig", cluster.kubeconfig(via=proxy, role=SCHEDULER))

    assert cluster.wait_for_hits(last_page).query["limit"] == str(PAGE_SIZE)
    cluster.until(lambda: proxy.seen(NODE_WATCHES), "the nodes to be loaded")
    assert not allot.is_ready()
    assert proxy.seen(WRITES) == []

    last_page.lift()
    cluster.wait_until_refused("extra", "200 have no card with 1000 MiB free")
    assert proxy.seen(BINDS) == []


def test_nothing_is_bound_until_the_quotas_are_loaded(cluster, proxy):
    cluster.create(shared_node("n"), quota("none", {GPU_MEMORY: 0}), pod("p", gpu(1000)))
    slow_list = proxy.inject(Hold(match("GET", "/api/v1/resourcequotas")))
    allot = cluster.launch("--kubeconfig", cluster.kubeconfig(via=proxy, role=SCHEDULER))
    cluster.until(lambda: proxy.seen(NODE_WATCHES) and proxy.seen(POD_WATCHES), "the other lists")
    assert not allot.is_ready()

    slow_list.lift()

    cluster.wait_until_refused("p", reason="QuotaExceeded")


def test_truncated_list_is_fetched_again(cluster, proxy):
    (card,) = cards("n")
    cluster.create(shared_node("n"), pod("extra", gpu(1000)), tenant("n", card))
    truncation = proxy.inject(Truncate(POD_LISTS, times=1))

    cluster.start(via=proxy)

    cluster.wait_until_refused("extra", "no card with 1000 MiB free")
    assert len(proxy.seen(POD_LISTS)) > len(truncation.hits) == 1


@pytest.mark.parametrize("protocol", [http2.ALPN, http1.ALPN])
def test_cut_watch_resumes_where_it_was_without_a_list(cluster, proxy, protocol):
    if protocol == http1.ALPN:
        proxy.refuse_http2()
    cluster.create(shared_node("n"))
    allot = cluster.start(via=proxy)
    cluster.place(pod("holder", gpu()))
    cluster.refuse(pod("next", gpu()))
    reconnect = proxy.inject(Hold(POD_WATCHES))
    proxy.cut_watches(POD_WATCHES)
    cluster.wait_for_hits(reconnect)

    cluster.delete_pod("holder")
    reconnect.lift()

    cluster.wait_until_bound("next")
    assert allot.metric("allot_lists_total", resource="pods") == 1
    assert reconnect.hits[0].query["allowWatchBookmarks"] == "true"
    assert {request.protocol for request in proxy.requests} == {protocol}


@pytest.mark.parametrize("stripped", [False, True], ids=["record kept", "record stripped"])
@pytest.mark.parametrize("as_event", [False, True], ids=["410 status", "410 event"])
def test_pod_deleted_during_an_expired_watch_releases_its_card(cluster, proxy, as_event, stripped):
    cluster.create(shared_node("n"))
    allot = cluster.start(via=proxy)
    cluster.place(pod("holder", gpu()))
    if stripped:
        cluster.annotate_pod("holder", {RECORD: None})
    cluster.place_canary()
    reconnect = proxy.inject(Hold(POD_WATCHES))
    proxy.cut_watches(POD_WATCHES)
    cluster.wait_for_hits(reconnect)

    cluster.delete_pod("holder")
    gone = Expire(POD_WATCHES, times=1) if as_event else Fail(POD_WATCHES, HTTPStatus.GONE, times=1)
    proxy.inject(gone)
    reconnect.lift()

    cluster.place(pod("replacement", gpu()))
    assert allot.metric("allot_lists_total", resource="pods") == 2


def test_node_deleted_during_an_expired_watch_is_forgotten(cluster, proxy):
    cluster.create(node("n"))
    reconnect = proxy.inject(Hold(NODE_WATCHES))
    allot = cluster.start(via=proxy)
    cluster.wait_for_hits(reconnect)

    cluster.api.delete(f"{NODES}/n")
    proxy.inject(Expire(NODE_WATCHES, times=1))
    reconnect.lift()

    cluster.wait_for_metric(allot, None, "allot_node_allocatable", node="n", resource="cpu")
    cluster.refuse(pod("p"))


def test_silent_watch_is_replaced(cluster, proxy):
    cluster.create(node("n"))
    silence = proxy.inject(Silence(POD_WATCHES, times=1))
    cluster.start(*SHORT_WATCHES, via=proxy)
    cluster.wait_for_hits(silence)

    cluster.place(pod("p"))


def test_throttled_list_is_resent_after_the_time_asked_for(cluster, proxy):
    proxy.inject(throttle_once(POD_LISTS))

    cluster.start(via=proxy)

    assert waited_as_asked(*proxy.seen(POD_LISTS))
