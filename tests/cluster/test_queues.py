"""Queues on a real API server: their limits, their troubles and their status."""

import itertools
from http import HTTPStatus

import pytest

from testbed import volcano
from testbed.allot import SCHEDULER
from testbed.faults import Expire, Fail, Hold, Stall, match
from testbed.manifests import GPU, GPU_CORES, GPU_MEMORY, cards, gpu, node, pod, quota, shared_node
from testbed.volcano import QUEUE_NAME, QUEUES, gang, queue, queue_path

from .scenario import SHORT_WATCHES, leader_election
from .traffic import ANYTHING, BINDS, POD_WATCHES, WRITES

OVER_QUOTA = "QuotaExceeded"
IDLE_WATCH_ROUNDS = 3
ONE_WHOLE_CARD = {GPU: "1", GPU_CORES: "100", "pods": "1"}
STATUS_WRITES = match("PATCH", f"/apis/{volcano.SCHEDULING}/.*")


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


def queued(name, queue_name, *limits, **fields):
    return pod(name, *limits, annotations={QUEUE_NAME: queue_name}, **fields)


def writes_to(name):
    return match("PATCH", f"{queue_path(name)}/status")


def expect_silence(cluster, proxy):
    """For a scheduler with short watches, which serve as the clock."""
    cluster.wait_for_requests(proxy, POD_WATCHES, 2)
    writes = proxy.seen(WRITES)
    cluster.wait_for_requests(proxy, POD_WATCHES, IDLE_WATCH_ROUNDS)
    assert proxy.seen(WRITES) == writes


# Limits


def test_a_pod_waits_until_all_of_it_is_within_its_queues_cap(cluster):
    cluster.create(node("n", {GPU: 64}), queue("team", capability={GPU: 10}))
    cluster.create(queued("old", "team", {GPU: 9}, nodeName="n"))
    cluster.start()

    cluster.refuse(queued("big", "team", {GPU: 4}), "capped at 10", reason=OVER_QUOTA)
    cluster.place(queued("small", "team", {GPU: 1}))
    cluster.wait_until_refused("big", reason=OVER_QUOTA)

    cluster.patch_queue("team", capability={GPU: 14})
    cluster.wait_until_bound("big")


@pytest.mark.parametrize(
    "limit",
    [queue("default", capability={GPU_MEMORY: 10000}), quota("limit", {GPU_MEMORY: 10000})],
    ids=["queue", "namespace"],
)
def test_a_pods_containers_count_together_against_a_cap(cluster, limit):
    cluster.create(shared_node("n", cards("n", 2)), limit)
    cluster.start()

    cluster.refuse(pod("two", gpu(6000), gpu(6000)), "10000", reason=OVER_QUOTA)
    cluster.place(pod("one", gpu(6000)))


def test_a_new_leader_charges_a_cap_for_a_group_that_its_watch_has_not_shown(cluster, proxy):
    cluster.create(node("n", {GPU: 8}), queue("team", capability={GPU: 2}))
    leader = cluster.start(*leader_election())
    cluster.wait_for_metric(leader, 1, "allot_leader")
    cluster.start(*leader_election(), via=proxy)
    proxy.inject(Stall(match("GET", ".*/podgroups", watch=True)))
    cluster.create(*gang("g", 2, {GPU: 1}, queue="team"))
    cluster.wait_until_gang_bound("g")

    cluster.stop(leader)

    cluster.refuse(queued("p", "team", {GPU: 1}), "capped at 2", reason=OVER_QUOTA)


@pytest.mark.parametrize("key", [QUEUE_NAME, "volcano.sh/queue-name"])
def test_pods_that_outlive_their_group_are_charged_to_the_queue_that_they_name(cluster, key):
    cluster.create(node("n", {GPU: 8}), queue("team", capability={GPU: 2}))
    allot = cluster.start()
    naming = {"annotations": {key: "team"}}
    cluster.place_gang(gang("g", 2, {GPU: 1}, queue="team", pod_options=naming))

    cluster.api.delete(volcano.pod_group_path("g"))

    cluster.refuse(volcano.member("late", "g", **naming), "not exist", reason="WaitingForPods")
    cluster.refuse(queued("p", "team", {GPU: 1}), "capped at 2", reason=OVER_QUOTA)
    cluster.restart(allot)
    cluster.refuse(queued("q", "team", {GPU: 1}), "capped at 2", reason=OVER_QUOTA)


def test_a_passing_403_on_a_relist_lifts_no_cap(cluster, proxy):
    cluster.create(node("n", {GPU: 8}), queue("default", capability={GPU: 1}))
    reconnect = proxy.inject(Hold(match("GET", QUEUES, watch=True)))
    cluster.start(via=proxy)
    cluster.refuse(pod("p", {GPU: 2}), reason=OVER_QUOTA)

    refusal = proxy.inject(Fail(match("GET", QUEUES, watch=False), HTTPStatus.FORBIDDEN, times=1))
    proxy.inject(Expire(match("GET", QUEUES, watch=True), times=1))
    reconnect.lift()

    cluster.wait_for_hits(refusal)
    cluster.refuse(pod("q", {GPU: 2}), reason=OVER_QUOTA)
    assert proxy.seen(BINDS) == []


def test_a_403_for_everybody_at_the_start_lifts_no_cap(cluster, proxy):
    cluster.create(node("n", {GPU: 8}), queue("default", capability={GPU: 1}), pod("p", {GPU: 2}))
    starting = proxy.inject(Fail(ANYTHING, HTTPStatus.FORBIDDEN))
    cluster.launch("--kubeconfig", cluster.kubeconfig(via=proxy, role=SCHEDULER))
    cluster.until(lambda: any(hit.path == QUEUES for hit in starting.hits), "a list of queues")

    starting.lift()

    cluster.wait_until_refused("p", reason=OVER_QUOTA)
    assert proxy.seen(BINDS) == []


def test_what_is_withheld_for_a_guarantee_is_freed_with_its_queue(cluster):
    cluster.create(node("n", {GPU: 2}), queue("idle", guarantee={GPU: 1}))
    cluster.start()
    cluster.refuse(pod("p", {GPU: 2}), "guarantees", reason=OVER_QUOTA)

    cluster.api.delete(queue_path("idle"))

    cluster.wait_until_bound("p")


# Troubles


def test_queues_in_trouble_stop_only_themselves_and_recover(cluster):
    troubles = {
        "closed": "is closed",
        "missing": "does not exist",
        "orphan": "has the parent nobody, which does not exist",
        "ring": "is its own ancestor",
        "greedy": "is malformed",
    }
    cluster.create(node("n", {GPU: 8}), queue("closed", state="Closed"))
    cluster.create(queue("orphan", parent="nobody"), queue("ring", parent="link"))
    cluster.create(queue("link", parent="ring"))
    cluster.create(queue("greedy", guarantee={GPU: 8}, capability={GPU: 1}))
    allot = cluster.start()
    for name, trouble in troubles.items():
        cluster.refuse_gang(gang(name, 2, queue=name), f"queue {name} {trouble}")
        cluster.wait_for_phase(name, "Pending")

    cluster.place(pod("bystander", {GPU: 4}))
    assert allot.log().count("Queue greedy is malformed") == 1

    cluster.set_queue_state("closed", "Open")
    cluster.create(queue("missing"), queue("nobody"))
    cluster.patch_queue("ring", parent="root")
    cluster.patch_queue("link", parent="root")
    cluster.patch_queue("greedy", guarantee=None)
    for name in troubles:
        cluster.wait_until_gang_bound(name)


def test_pods_of_a_deleted_queue_run_on_and_count_again_when_it_returns(cluster):
    capped = queue("team", capability={GPU: 1})
    cluster.create(node("n", {GPU: 8}), capped)
    cluster.start()
    cluster.place(queued("old", "team", {GPU: 1}))
    cluster.refuse(queued("new", "team", {GPU: 1}), reason=OVER_QUOTA)

    cluster.api.delete(queue_path("team"))
    cluster.wait_until_refused("new", "queue team does not exist", reason="WaitingForQueue")
    cluster.create(capped)

    cluster.wait_until_refused("new", "capped at 1", reason=OVER_QUOTA)
    cluster.wait_for_queue("team", state="Open", allocated=ONE_WHOLE_CARD)


# Status


def test_root_and_the_default_queue_are_made_opened_and_made_again(cluster):
    cluster.create(queue("shut", state="Closed"))
    cluster.start()

    root, default = (cluster.wait_for_queue(name, state="Open") for name in ("root", "default"))
    assert (root["spec"]["reclaimable"], default["spec"]["reclaimable"]) == (False, True)
    assert cluster.queues()["shut"]["status"]["state"] == "Closed"

    cluster.api.delete(queue_path("default"))
    assert cluster.wait_for_queue("default", state="Open")["spec"] == default["spec"]


def test_a_new_leader_with_no_pod_to_bind_makes_the_usual_queues_and_admits_groups(cluster):
    cluster.create(node("n"), volcano.pod_group("early"))

    cluster.start("--leader-elect")

    cluster.wait_for_queue("default", state="Open")
    cluster.wait_for_phase("early", "Inqueue")


def test_the_default_queue_works_for_a_scheduler_that_may_not_make_it(cluster, proxy):
    refusal = proxy.inject(Fail(match("POST", QUEUES), HTTPStatus.FORBIDDEN))
    cluster.create(node("n"))
    cluster.start("--default-queue=rest", via=proxy)

    cluster.place(pod("p"))

    cluster.wait_for_hits(refusal, 2)
    assert {hit.json()["metadata"]["name"] for hit in refusal.hits} == {"root", "rest"}


def test_a_queue_that_is_closed_while_its_first_status_is_on_the_way_stays_closed(cluster, proxy):
    late = proxy.inject(Hold(writes_to("team")))
    cluster.create(queue("team"))
    cluster.start(via=proxy)
    opening = cluster.wait_for_hits(late)

    cluster.set_queue_state("team", "Closed")
    late.lift()

    cluster.until(lambda: opening.status, "the late write's answer")
    assert cluster.queues()["team"]["status"]["state"] == "Closed"


def test_status_adds_up_the_tree_and_is_written_only_on_change(cluster, proxy):
    cluster.create(shared_node("n"), queue("org"), queue("team", parent="org"))
    cluster.create(*gang("g", 2, {**gpu(4000), "memory": "1500M", "cpu": "1250m"}, queue="team"))
    cluster.create(volcano.pod_group("empty", 2, queue="team"))
    allot = cluster.start(via=proxy)
    use = {GPU: "500m", GPU_MEMORY: "8000", "cpu": "2500m", "memory": "3G", "pods": "2"}
    cluster.wait_for_queue("team", running=1, inqueue=1, pending=0, allocated=use)
    for name in ("org", "root"):
        cluster.wait_for_queue(name, allocated=use)
    cluster.wait_for_queue("default", state="Open")

    before = proxy.seen(STATUS_WRITES)
    cluster.restart(allot, *SHORT_WATCHES, via=proxy)
    cluster.wait_for_requests(proxy, POD_WATCHES, IDLE_WATCH_ROUNDS)
    assert proxy.seen(STATUS_WRITES) == before

    cluster.delete_gang("g")
    cluster.wait_for_queue("team", running=0, inqueue=1, allocated={})


@pytest.mark.parametrize(
    ("kind", "path", "field"),
    [
        (QUEUES, f"{queue_path('team')}/status", "allocated"),
        (volcano.POD_GROUPS, volcano.pod_group_path("g"), "phase"),
    ],
    ids=["queue", "group"],
)
def test_a_status_that_is_undone_while_the_watch_is_down_is_written_again(
    cluster, proxy, kind, path, field
):
    cluster.create(node("n", {GPU: 8}), queue("team"), volcano.pod_group("g", 1, queue="team"))
    cluster.start(via=proxy)
    cluster.wait_for_queue("team", inqueue=1)
    seen = cluster.api.get(path)["status"]
    watches = match("GET", kind, watch=True)
    reconnect = proxy.inject(Hold(watches))
    proxy.cut_watches(watches)
    cluster.wait_for_hits(reconnect)
    cluster.place(volcano.member("g-0", "g", {GPU: 1}))

    def has_moved_on():
        return cluster.api.get(path)["status"].get(field) != seen.get(field)

    cluster.until(has_moved_on, "a new status")
    cluster.api.overwrite(path, {"/status": seen})
    proxy.inject(Expire(watches, times=1))
    reconnect.lift()

    cluster.until(has_moved_on, "that status again")


def test_a_rival_status_writer_causes_no_pile_of_writes_and_no_echo(cluster, proxy):
    cluster.create(node("n", {GPU: 8}), queue("team"), volcano.pod_group("g", 1, queue="team"))
    cluster.start(*SHORT_WATCHES, via=proxy)
    stuck = proxy.inject(Hold(STATUS_WRITES))
    rounds = 12
    for index in range(rounds):
        cluster.place(volcano.member(f"g-{index}", "g", {GPU: 1}))
        if index:
            cluster.delete_pod(f"g-{index - 1}")
        rubbish = {"running": 100 + index}
        cluster.api.patch(volcano.pod_group_path("g"), {"status": rubbish})
        rubbish["allocated"] = {"example.com/none": index + 1}
        cluster.api.patch(f"{queue_path('team')}/status", {"status": rubbish})
        if index == rounds // 2:
            cluster.wait_for_requests(proxy, POD_WATCHES, 2)
            stuck.lift()

    cluster.wait_for_queue("team", running=1, allocated=ONE_WHOLE_CARD)
    cluster.until_equal(lambda: cluster.group("g")["status"].get("running", 0), 0)
    expect_silence(cluster, proxy)
    assert stuck.hits
    for path in {request.path for request in proxy.seen(STATUS_WRITES)}:
        for earlier, later in itertools.pairwise(proxy.seen(match("PATCH", path))):
            assert earlier.answered_at <= later.received_at, path
