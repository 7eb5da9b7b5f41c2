"""allot where gpushare's extender was, with only its rights."""

import itertools
import time
from http import HTTPStatus

import pytest

from testbed import gpushare, rights
from testbed.api import ALL_PODS, NODES, object_path
from testbed.extender_client import ExtenderClient, bind_order
from testbed.faults import Fail, Hold
from testbed.gpushare import Share, gpushare_node, share_of, unhealthy_cards
from testbed.gpushare_plugin import SimulatedGpusharePlugin
from testbed.manifests import container, node, pod
from testbed.processes import reserve_port
from testbed.recount import gpushare_cards

from .guests import (
    GUEST_SCHEDULER,
    annotations_of,
    forbidden_writes,
    guest,
    in_background,
    link_named,
    submit,
)
from .scenario import LONG_GRACE_SECONDS, MIB, node_of
from .traffic import BINDS, binds_of, pod_of

NO_ROOM = "Insufficient GPU Memory in one device"
MANAGED = {"managedResources": [{"name": gpushare.MEMORY}]}


def units(amount):
    return {gpushare.MEMORY: amount}


def running(name, node_name, share, request=None):
    limits = units(request or share.amount)
    return guest(name, limits, annotations=gpushare.record(share), nodeName=node_name)


def start_as_gpushare(cluster, proxy=None):
    port = reserve_port()
    allot = cluster.start(
        env={"PORT": str(port), "LOG_LEVEL": "debug"},
        program=link_named(cluster, "gpushare-schd-extender"),
        user=cluster.user_of(rights.GPUSHARE),
        via=proxy,
    )
    return allot, ExtenderClient(port, gpushare.PREFIX)


def bind(cluster, client, name, *limits, **options):
    assert client.bind(submit(cluster, name, *limits, **options), "n") == ""
    return cluster.pod(name)


def inspect(client, path=""):
    """With each card's pods in a fixed order."""
    page = client.request(f"/inspect{path}").json()
    for card in (card for each in page["nodes"] for card in each["devs"]):
        card["pods"].sort(key=lambda tenant: tenant["name"])
    return page


def recounted_page(cluster):
    pods = cluster.bound_pods()

    def describe_card(node_name, index, size):
        tenants = [
            {"name": each["metadata"]["name"], "namespace": "default", "usedGPU": share.amount}
            for each in pods
            if node_of(each) == node_name and (share := share_of(each)).card == index
        ]
        used = sum(tenant["usedGPU"] for tenant in tenants)
        return {"id": index, "totalGPU": size, "usedGPU": used, "pods": tenants}

    def describe_node(manifest):
        name = manifest["metadata"]["name"]
        devs = [describe_card(name, *card) for card in enumerate(gpushare_cards(manifest))]
        sums = {key: sum(card[key] for card in devs) for key in ("totalGPU", "usedGPU")}
        return {"name": name, **sums, "devs": devs}

    return {"nodes": [describe_node(each) for each in cluster.api.items(NODES)]}


@pytest.mark.parametrize("node_cache", [True, False], ids=["names", "whole nodes"])
def test_kube_scheduler_fills_the_cards_that_running_pods_have_left(cluster, proxy, node_cache):
    cluster.create(gpushare_node("n", 2), node("plain"), running("old", "n", Share(0, 10)))
    _, client = start_as_gpushare(cluster, proxy)
    extender = client.configuration(nodeCacheCapable=node_cache, **MANAGED)
    cluster.start_kube_scheduler(GUEST_SCHEDULER, extender)

    assert share_of(cluster.place(guest("large", units(10)))) == Share(1, 10)
    cluster.refuse(guest("extra", units(10)), NO_ROOM)  # The node has 12 free, but on two cards.
    cluster.delete_pod("old")

    assert share_of(cluster.wait_until_bound("extra")) == Share(0, 10)
    assert forbidden_writes(proxy) == []


def test_plugin_can_tell_apart_a_burst_of_pods_of_one_size(cluster):
    cluster.create(gpushare_node("n", 8))
    _, client = start_as_gpushare(cluster)
    cluster.start_kube_scheduler(GUEST_SCHEDULER, client.configuration(**MANAGED))

    with SimulatedGpusharePlugin(cluster.api) as plugin:
        cluster.api.create_all(guest(f"half-{index}", units(8)) for index in range(16))
        cluster.until_equal(lambda: len(plugin.served), 16)

    assert plugin.mix_ups == []


def test_kube_scheduler_retries_a_pod_when_its_card_is_healthy_again(cluster, proxy):
    """It does not watch ConfigMaps."""
    ban = unhealthy_cards("n", "0")
    cluster.create(gpushare_node("n"), ban)
    _, client = start_as_gpushare(cluster, proxy)
    cluster.start_kube_scheduler(GUEST_SCHEDULER, client.configuration(**MANAGED))
    cluster.refuse(guest("p", units(1)), NO_ROOM)

    cluster.api.delete(object_path(ban))

    cluster.wait_until_bound("p")
    assert forbidden_writes(proxy) == []


def test_inspect_equals_a_recount_after_churn_of_pods_and_unhealthy_cards(cluster):
    ban = unhealthy_cards("a", "0")
    cluster.create(gpushare_node("a", 8, 23), gpushare_node("b", 8, 23), ban)
    _, client = start_as_gpushare(cluster)
    cluster.start_kube_scheduler(GUEST_SCHEDULER, client.configuration(**MANAGED))
    indexes = itertools.cycle(range(8))

    def churn(owner):
        for serial in range(9):
            name = f"{owner}-{serial}"
            cluster.create(guest(name, units(3 + serial)))
            if serial % 3:
                cluster.wait_until_bound(name)
            if serial % 3 < 2:
                cluster.delete_pod(name)

    def change_and_inspect():
        cluster.api.patch(object_path(ban), {"data": {"gpus": f"{next(indexes)},{next(indexes)}"}})
        inspect(client)
        return all(each.done() for each in clients)

    clients = [in_background(churn, owner) for owner in "wxyz"]
    cluster.until(change_and_inspect, "the clients to finish")

    assert [each.result() for each in clients] == [None] * 4
    assert len(cluster.api.items(ALL_PODS)) == 12
    cluster.until_equal(lambda: inspect(client), recounted_page(cluster))


def test_filter_passes_every_node_that_fits_and_keeps_nothing(cluster):
    fitting = [gpushare_node("a"), gpushare_node("b")]
    nodes = [cluster.api.create(m) for m in (*fitting, gpushare_node("small", 4, 8), node("plain"))]
    _, client = start_as_gpushare(cluster)
    verdict = {
        "NodeNames": ["a", "b"],
        "FailedNodes": {
            "small": NO_ROOM,
            "plain": "The node plain is not for GPU share, need skip",
        },
        "Error": "",
    }

    by_name = client.filter(submit(cluster, "first", units(16)), "a", "b", "small", "plain")
    by_object = client.filter_objects(submit(cluster, "second", units(16)), *nodes)

    assert by_name == verdict | {"Nodes": {"items": [{"metadata": {"name": n}} for n in "ab"]}}
    assert by_object == verdict | {"Nodes": {"items": nodes[:2]}}


@pytest.mark.parametrize(("size", "unit_mib"), [(16, 1024), (16384, 1)], ids=["GiB", "MiB"])
def test_bind_records_the_sum_of_the_containers_for_the_plugin(cluster, size, unit_mib):
    cluster.create(gpushare_node("n", 2, size))
    allot, client = start_as_gpushare(cluster)
    before_ns = time.time_ns()

    bound = bind(
        cluster, client, "p", units(2), {}, units(3), initContainers=[container("init", units(4))]
    )

    written = {k: v for k, v in annotations_of(bound).items() if not k.startswith("allot.dev/")}
    assert before_ns - 10**6 <= int(written.pop(gpushare.ASSUME_TIME)) <= time.time_ns()
    assert written == {
        gpushare.INDEX: "0",
        gpushare.POD_AMOUNT: "5",
        gpushare.CARD_AMOUNT: str(size),
        gpushare.ASSIGNED: "false",
    }
    assert allot.metric("allot_card_memory_booked_bytes", node="n", card="0") == 5 * unit_mib * MIB


def test_pod_gets_the_fullest_card_that_has_room(cluster):
    """By memory alone, however many pods share it."""
    cluster.create(gpushare_node("n", 4), running("too-full", "n", Share(0, 14)))
    cluster.create(*(running(f"small-{index}", "n", Share(1, 1)) for index in range(6)))
    cluster.create(running("fullest", "n", Share(3, 8)))
    _, client = start_as_gpushare(cluster)

    assert share_of(bind(cluster, client, "p", units(4))).card == 3


def test_failed_bind_has_status_500(cluster, proxy):
    cluster.create(gpushare_node("n"))
    _, client = start_as_gpushare(cluster, proxy)
    proxy.inject(Fail(BINDS, HTTPStatus.GATEWAY_TIMEOUT, times=1))

    for name, amount in (("oversized", 17), ("unlucky", 16)):
        reply = client.post("bind", bind_order(submit(cluster, name, units(amount)), "n"))
        assert reply.status == HTTPStatus.INTERNAL_SERVER_ERROR
        assert f"pod default/{name} cannot be bound" in reply.json()["Error"]

    assert client.bind(cluster.pod("unlucky"), "n") == ""
    assert forbidden_writes(proxy) == []


def test_pods_of_a_node_are_bound_one_at_a_time_in_the_order_of_their_stamps(cluster, proxy):
    cluster.create(gpushare_node("n"), gpushare_node("other"))
    allot, client = start_as_gpushare(cluster, proxy)
    slow_bind = proxy.inject(Hold(binds_of("p0")))
    errors = []
    for index in range(3):
        errors.append(in_background(client.bind, submit(cluster, f"p{index}", units(1)), "n"))
        cluster.wait_for_metric(allot, index + 1, "allot_pods", state="reserved")

    assert client.bind(submit(cluster, "elsewhere", units(1)), "other") == ""
    assert set(map(pod_of, proxy.seen(BINDS))) == {"p0", "elsewhere"}
    slow_bind.lift()

    assert [error.result() for error in errors] == [""] * 3
    bound = [cluster.pod(f"p{index}") for index in range(3)]
    versions = [int(each["metadata"]["resourceVersion"]) for each in bound]
    stamps = [int(annotations_of(each)[gpushare.ASSUME_TIME]) for each in bound]
    assert (versions, stamps) == (sorted(versions), sorted(set(stamps)))


def test_unhealthy_cards_are_skipped_and_a_bad_item_closes_no_card(cluster):
    cluster.create(gpushare_node("n", 3), unhealthy_cards("n", "oops, 1 ,2"))
    _, client = start_as_gpushare(cluster)

    assert share_of(bind(cluster, client, "first", units(16))).card == 0
    assert client.filter(guest("second", units(1)), "n")["FailedNodes"] == {"n": NO_ROOM}
    assert '"oops"' in cluster.wait_for_event("n", "NodeTrouble")["message"]


@pytest.mark.parametrize(
    "tenant",
    [
        running("understated", "n", Share(0, 1), request=10),
        running("overstated", "n", Share(0, 10), request=1),
        running("over-booked", "n", Share(0, 20)),
        guest("unrecorded", units(1), nodeName="n"),
    ],
    ids=lambda tenant: tenant["metadata"]["name"],
)
def test_doubtful_record_never_makes_room(cluster, tenant):
    cluster.create(gpushare_node("n"), tenant)
    _, client = start_as_gpushare(cluster)

    assert client.filter(guest("p", units(7)), "n")["NodeNames"] == []


def test_change_in_the_cards_of_a_node_is_followed(cluster):
    cluster.create(gpushare_node("n"), running("old", "n", Share(0, 16)))
    _, client = start_as_gpushare(cluster)

    cluster.set_node_status("n", **gpushare_node("n", 2)["status"])

    cluster.until(lambda: client.filter(guest("p", units(16)), "n")["NodeNames"], "the new card")


def test_inspect_counts_a_terminating_pod_without_listing_it(cluster):
    cluster.create(gpushare_node("n", 2, 15), gpushare_node("other"), node("plain"))
    cluster.create(running("p", "n", Share(0, 4)), running("leaving", "n", Share(1, 2)))
    cluster.delete_pod("leaving", LONG_GRACE_SECONDS)
    _, client = start_as_gpushare(cluster)

    tenant = {"name": "p", "namespace": "default", "usedGPU": 4}
    devs = [
        {"id": 0, "totalGPU": 15, "usedGPU": 4, "pods": [tenant]},
        {"id": 1, "totalGPU": 15, "usedGPU": 2, "pods": []},
    ]
    assert inspect(client, "/n") == {
        "nodes": [{"name": "n", "totalGPU": 30, "usedGPU": 6, "devs": devs}]
    }
    assert [each["name"] for each in inspect(client, "/")["nodes"]] == ["n", "other"]
    for name in ("plain", "unknown"):
        assert name in inspect(client, f"/{name}")["error"]


def test_allot_schedules_gpushare_pods_by_itself_too(cluster):
    cluster.create(gpushare_node("n", 2), unhealthy_cards("n", "0"))
    cluster.start()

    assert share_of(cluster.place(pod("first", units(10)))) == Share(1, 10)
    cluster.refuse(pod("second", units(10)))
