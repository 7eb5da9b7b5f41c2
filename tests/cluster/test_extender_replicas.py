"""Only a leader whose books are proven current answers kube-scheduler."""

import socket
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

import pytest

from testbed import LOOPBACK, rights
from testbed.allot import SCHEDULER
from testbed.api import object_path
from testbed.extender_client import ExtenderClient, bind_order
from testbed.faults import Hold, Stall
from testbed.manifests import gpu, pod, shared_node
from testbed.processes import reserve_port

from .guests import (
    GUEST_SCHEDULER,
    LASTING_RESERVATIONS,
    MOST_OF_A_CARD,
    as_hami_configures,
    forbidden_writes,
    guest,
    hami_chart,
    in_background,
    running,
    start_extender,
    submit,
)
from .scenario import leader_election
from .traffic import BINDS, LEASE_WRITES, POD_LISTS, POD_WATCHES, WRITES

ENDLESS_LEASE = leader_election(lease_seconds=300)
THIS_HOST = f"{socket.gethostname()}_0001"
OWN_POD = {"POD_NAME": "replica", "POD_NAMESPACE": "default"}


def lease_held_by(holder, age_seconds=0):
    """As kube-scheduler writes it."""
    renewed = datetime.now(UTC) - timedelta(seconds=age_seconds)
    return {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": GUEST_SCHEDULER, "namespace": "default"},
        "spec": {
            "holderIdentity": holder,
            "leaseDurationSeconds": 300,
            "renewTime": renewed.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        },
    }


def hand_lease_to(cluster, holder):
    lease = lease_held_by(holder)
    cluster.api.patch(object_path(lease), lease)


def wait_for_role(cluster, role):
    cluster.until_equal(
        lambda: cluster.pod("replica")["metadata"].get("labels"), {"hami.io/scheduler-role": role}
    )


def start_replica(cluster, **options):
    """One that schedules by itself too, and takes a Lease of its own."""
    port = reserve_port()
    allot = cluster.start(*ENDLESS_LEASE, "--extender-listen", f"{LOOPBACK}:{port}", **options)
    return allot, ExtenderClient(port)


def test_replica_leads_once_the_kube_scheduler_beside_it_does(cluster, proxy):
    cluster.create(shared_node("n"), pod("replica"))
    flags, client = hami_chart(cluster, leader_elect="true")
    cluster.start(*flags, env=OWN_POD, user=cluster.user_of(rights.HAMI), via=proxy)
    wait_for_role(cluster, "follower")

    election = {
        "leaderElect": True,
        "resourceName": GUEST_SCHEDULER,
        "resourceNamespace": "default",
    }
    cluster.start_kube_scheduler(
        GUEST_SCHEDULER, as_hami_configures(client), leaderElection=election
    )

    cluster.place(guest("p", MOST_OF_A_CARD))
    wait_for_role(cluster, "leader")
    assert proxy.seen(LEASE_WRITES) + forbidden_writes(proxy) == []


@pytest.mark.parametrize(
    "holder_and_age",
    [("elsewhere_0001", 0), (f"{socket.gethostname()}-2_0001", 0), (THIS_HOST, 3600)],
    ids=["another host", "a longer name", "lapsed"],
)
def test_standby_answers_no_call(cluster, proxy, holder_and_age):
    cluster.create(shared_node("n"), lease_held_by(*holder_and_age))
    _, client = start_extender(cluster, "--leader-elect", via=proxy)
    waiting = submit(cluster, "p", MOST_OF_A_CARD)
    arguments = {"Pod": waiting, "NodeNames": ["n"], **bind_order(waiting, "n")}
    statuses = {
        "filter": HTTPStatus.OK,
        "bind": HTTPStatus.OK,
        "prioritize": HTTPStatus.SERVICE_UNAVAILABLE,
        "preempt": HTTPStatus.SERVICE_UNAVAILABLE,
        "gpushare-scheduler/filter": HTTPStatus.OK,
        "gpushare-scheduler/bind": HTTPStatus.INTERNAL_SERVER_ERROR,
    }

    replies = {verb: in_background(client.post, verb, arguments) for verb in statuses}

    assert client.request("/gpushare-scheduler/inspect").status == HTTPStatus.SERVICE_UNAVAILABLE
    assert {verb: reply.result().status for verb, reply in replies.items()} == statuses
    assert all("standby" in reply.result().text for reply in replies.values())
    assert proxy.seen(WRITES) + proxy.seen(LEASE_WRITES) == []


def test_losing_the_lease_ends_binds_kept_room_and_the_role(cluster, proxy):
    cluster.create(shared_node("n"), pod("replica"), lease_held_by(THIS_HOST))
    _, client = start_extender(
        cluster, "--leader-elect", *LASTING_RESERVATIONS, env=OWN_POD, via=proxy
    )
    wait_for_role(cluster, "leader")
    assert client.filter(submit(cluster, "holder", MOST_OF_A_CARD), "n")["NodeNames"] == ["n"]
    slow_bind = proxy.inject(Hold(BINDS, times=1))
    error = in_background(client.bind, submit(cluster, "slow", gpu(1000)), "n")
    cluster.wait_for_hits(slow_bind)

    hand_lease_to(cluster, "elsewhere_0001")
    assert "no longer leads" in error.result()
    wait_for_role(cluster, "follower")

    hand_lease_to(cluster, THIS_HOST)
    wait_for_role(cluster, "leader")
    assert client.bind(submit(cluster, "whole", gpu()), "n") == ""
    slow_bind.lift()
    cluster.until_equal(lambda: slow_bind.hits[0].status, HTTPStatus.CONFLICT)


def test_new_leader_does_not_answer_from_a_view_that_lags(cluster, proxy):
    cluster.create(shared_node("n"), lease_held_by("elsewhere_0001"))
    allot, client = start_extender(cluster, "--leader-elect", via=proxy)
    proxy.inject(Stall(POD_WATCHES))
    cluster.create(running("of-the-old-leader", "n", 10000))

    hand_lease_to(cluster, THIS_HOST)
    cluster.wait_for_metric(allot, 1, "allot_leader")

    assert list(client.filter(guest("p", MOST_OF_A_CARD), "n")["FailedNodes"]) == ["n"]


def test_call_during_the_load_waits_for_the_running_pods(cluster, proxy):
    cluster.create(shared_node("n"), running("old", "n", 10000))
    slow_list = proxy.inject(Hold(POD_LISTS))
    allot = cluster.launch(
        "--kubeconfig", cluster.kubeconfig(via=proxy, role=SCHEDULER), "--extender-only"
    )
    cluster.wait_for_hits(slow_list)
    client = ExtenderClient(allot.port)

    with client.begin("filter", {"Pod": guest("p", MOST_OF_A_CARD), "NodeNames": ["n"]}) as call:
        slow_list.lift()

        assert list(call.reply().json()["FailedNodes"]) == ["n"]


def test_successor_voids_the_binding_that_its_predecessor_left_on_the_way(cluster, proxy):
    cluster.create(shared_node("n"))
    leader, old_client = start_replica(cluster, via=proxy)
    cluster.wait_for_metric(leader, 1, "allot_leader")
    successor, client = start_replica(cluster)
    slow, rival = (submit(cluster, name, MOST_OF_A_CARD) for name in ("slow", "rival"))
    slow_bind = proxy.inject(Hold(BINDS))
    in_background(old_client.bind, slow, "n")
    stale = cluster.wait_for_hits(slow_bind)
    assert "standby" in client.bind(rival, "n")

    cluster.kill(leader)
    cluster.api.patch(
        "/apis/coordination.k8s.io/v1/namespaces/default/leases/allot-scheduler",
        {"spec": {"holderIdentity": ""}},  # As if it had lapsed.
    )
    cluster.wait_for_metric(successor, 1, "allot_leader")

    assert client.bind(rival, "n") == ""
    slow_bind.lift()
    cluster.until_equal(lambda: stale.status, HTTPStatus.CONFLICT)


def test_first_call_to_a_leader_loses_none_of_its_own_pods(cluster, proxy):
    cluster.create(shared_node("n"))
    allot = cluster.start(*ENDLESS_LEASE, via=proxy)
    slow_bind = proxy.inject(Hold(BINDS, times=1))
    cluster.create(pod("own", MOST_OF_A_CARD))
    cluster.wait_for_hits(slow_bind)

    assert ExtenderClient(allot.port).bind(submit(cluster, "visitor", gpu(1000)), "n") == ""

    slow_bind.lift()
    cluster.wait_until_bound("own")
