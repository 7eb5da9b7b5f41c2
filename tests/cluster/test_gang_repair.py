"""A gang that is cut short is completed first, or released in time."""

from http import HTTPStatus

import pytest

from testbed import storage, volcano
from testbed.faults import Delay, Expire, Fail, Hold, Stall, match
from testbed.manifests import pod
from testbed.volcano import gang, member
from testbed.watch import Recorder

from .batch import CARD, GROUP_WATCHES, card_nodes, cordon_knowingly, group_condition
from .scenario import (
    LONG_GRACE_SECONDS,
    is_terminating,
    leader_election,
    node_of,
    nominated_node_of,
)
from .traffic import POD_LISTS, POD_WATCHES, binds_of

SHORT_SINCE = "allot.dev/short-since"
SOON = ("--gang-repair-timeout", "1s")
GROUP_LISTS = match("GET", volcano.POD_GROUPS, watch=False)


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


def short_since(cluster, name="g"):
    return cluster.group(name)["metadata"].get("annotations", {}).get(SHORT_SINCE)


def wait_until_short(cluster):
    return cluster.until(lambda: short_since(cluster), "the gang's clock to start")


def start_pair(cluster, *flags):
    """The gang "g", which fills two nodes. Returns the scheduler and the node of g-1."""
    cluster.create(*card_nodes(2))
    allot = cluster.start(*flags)
    host = cluster.place_gang(gang("g", 2, CARD))["g-1"]
    cluster.set_members_phase("g", "Running")
    return allot, host


def outlast_the_timeout(cluster):
    """Another gang is cut short and released. Any whose time began earlier has gone by then."""
    cluster.place_gang(gang("witness", 2))
    cluster.delete_pod("witness-1")
    cluster.wait_until_released("witness-0")
    cluster.place_canary()


@pytest.mark.parametrize("restarts", [False, True], ids=["in one life", "across a restart"])
def test_replacement_gets_an_uncordoned_node_before_an_older_stranger(cluster, restarts):
    allot, host = start_pair(cluster)
    cluster.refuse(pod("stranger", CARD))
    cordon_knowingly(cluster, host)
    cluster.delete_pod("g-1")
    cluster.refuse(member("g-1", "g", CARD), "needs room for 1 more pod")
    cluster.wait_for_phase("g", "Unknown")
    wait_until_short(cluster)
    if restarts:
        cluster.restart(allot)

    cluster.cordon(host, closed=False)

    assert node_of(cluster.wait_until_bound("g-1")) == host
    cluster.wait_for_phase("g", "Running")
    cluster.until_equal(lambda: short_since(cluster), None)


def test_gang_that_cannot_be_repaired_is_released_and_later_starts_anew(cluster):
    _, host = start_pair(cluster, *SOON)
    cordon_knowingly(cluster, host)
    cluster.delete_pod("g-1")
    cluster.create(member("g-1", "g", CARD))

    cluster.wait_until_released("g-0")

    assert "below its minimum" in cluster.wait_for_event("g-0", "Preempted")["message"]
    cluster.delete_pod("g-0")
    cluster.refuse(member("g-0", "g", CARD), "needs room for 2 pods")
    cluster.wait_for_phase("g", "Inqueue")
    assert short_since(cluster) is None
    cluster.cordon(host, closed=False)
    cluster.wait_until_gang_bound("g")


@pytest.mark.parametrize("loss", ["deleted", "drained", "failed"])
def test_lost_members_room_is_kept_from_a_more_important_pod(cluster, loss):
    _, host = start_pair(cluster)
    cluster.refuse(pod("important", CARD, priorityClassName=cluster.priority_class(10)))

    if loss == "drained":  # The kubelet reports a clean exit, even one that was asked for.
        cluster.delete_pod("g-1", LONG_GRACE_SECONDS)
        cluster.set_pod_status("g-1", phase="Succeeded")
        cluster.place_canary()
    if loss == "failed":
        cluster.set_pod_status("g-1", phase="Failed")
    else:
        cluster.delete_pod("g-1")
    cluster.place_canary()

    assert node_of(cluster.place(member("replacement", "g", CARD))) == host


def test_replacement_that_waits_for_its_volume_keeps_its_room(cluster):
    _, host = start_pair(cluster)
    cluster.create(storage.storage_class("dynamic"), storage.claim("data", "dynamic"))
    cluster.delete_pod("g-1")
    cluster.create(member("replacement", "g", CARD, volumes=storage.uses("data")))
    cluster.until_equal(lambda: nominated_node_of(cluster.pod("replacement")), host)

    cluster.refuse(pod("important", CARD, priorityClassName=cluster.priority_class(10)), "held")

    assert nominated_node_of(cluster.pod("replacement")) == host


def test_kept_room_is_free_as_soon_as_the_rest_of_the_gang_has_gone(cluster):
    _, host = start_pair(cluster)
    cluster.delete_pod("g-1")
    cluster.refuse(pod("later", CARD))

    cluster.delete_pod("g-0", LONG_GRACE_SECONDS)

    assert node_of(cluster.wait_until_bound("later")) == host


def test_without_release_the_rest_runs_on_and_the_kept_room_is_given_up(cluster):
    start_pair(cluster, *SOON, "--gang-release=false")
    cluster.refuse(pod("later", CARD))

    cluster.delete_pod("g-1")

    cluster.wait_until_bound("later")
    cluster.place_canary()
    assert list(cluster.placement("g")) == ["g-0"]


def test_failed_pod_that_stays_causes_no_release(cluster):
    start_pair(cluster, *SOON)

    cluster.set_pod_status("g-1", phase="Failed")

    outlast_the_timeout(cluster)
    assert not is_terminating(cluster.pod("g-0"))


def test_member_that_succeeded_and_was_deleted_is_not_missed_after_a_restart(cluster):
    allot, _ = start_pair(cluster, *SOON)
    cluster.set_pod_status("g-1", phase="Succeeded")
    cluster.until_equal(lambda: cluster.group("g")["status"]["succeeded"], 1)
    cluster.delete_pod("g-1")

    cluster.restart(allot, *SOON)

    outlast_the_timeout(cluster)
    assert not is_terminating(cluster.pod("g-0"))
    assert cluster.phase("g") == "Running"


def test_success_that_a_standby_never_saw_counts_when_it_leads(cluster, proxy):
    leader, _ = start_pair(cluster, *SOON, *leader_election())
    deaf = proxy.inject(Hold(POD_WATCHES))
    standby = cluster.start(*SOON, *leader_election(), via=proxy)
    cluster.set_pod_status("g-1", phase="Succeeded")
    cluster.until_equal(lambda: cluster.group("g")["status"]["succeeded"], 1)
    cluster.delete_pod("g-1")
    proxy.inject(Expire(POD_WATCHES, times=1))
    deaf.lift()
    cluster.until_equal(lambda: len(proxy.seen(POD_LISTS)), 2)

    cluster.stop(leader)

    cluster.wait_for_metric(standby, 1, "allot_leader")
    outlast_the_timeout(cluster)
    assert not is_terminating(cluster.pod("g-0"))
    assert cluster.group("g")["status"]["succeeded"] == 1


def test_members_that_succeed_and_are_deleted_one_by_one_are_not_missed(cluster):
    cluster.create(*card_nodes(3))
    cluster.start(*SOON)
    cluster.place_gang(gang("g", 3, CARD))

    for name in ("g-0", "g-1"):
        cluster.set_pod_status(name, phase="Succeeded")
        cluster.delete_pod(name)

    outlast_the_timeout(cluster)
    assert not is_terminating(cluster.pod("g-2"))
    cluster.set_pod_status("g-2", phase="Succeeded")
    assert cluster.wait_for_phase("g", "Completed")["status"]["succeeded"] == 3


def test_successes_of_an_earlier_run_do_not_excuse_a_lost_member(cluster, proxy):
    cluster.create(*card_nodes(2))
    cluster.start(*SOON, via=proxy)
    cluster.place_gang(gang("g", 2, CARD))
    cluster.set_members_phase("g", "Succeeded")
    cluster.wait_for_phase("g", "Completed")
    cluster.wait_for_queue("default", completed=1)
    lag = proxy.inject(Stall(GROUP_WATCHES))
    cluster.delete_pod("g-0")
    cluster.delete_pod("g-1")
    cluster.create(*gang("g", 2, CARD)[1:])
    cluster.wait_until_gang_bound("g")
    lag.lift()

    cluster.delete_pod("g-1")

    cluster.wait_until_released("g-0")


def test_gang_with_a_bind_that_always_fails_never_shows_as_running_and_is_released(cluster, proxy):
    cluster.create(*card_nodes(4))
    proxy.inject(Fail(binds_of("g-3"), HTTPStatus.INTERNAL_SERVER_ERROR))
    cluster.start("--gang-repair-timeout", "2s", via=proxy)

    with Recorder(cluster.api, volcano.POD_GROUPS) as recorder:
        cluster.create(*gang("g", 4, CARD))
        cluster.wait_until_released("g-0", "g-1", "g-2")
        cluster.wait_until_gang_refused("g", "needs 4 pods")
        versions = [event.object for event in recorder.history()]

    assert "Running" not in {each.get("status", {}).get("phase") for each in versions}
    assert not any(group_condition(each, "Scheduled") for each in versions)


def test_room_of_a_member_whose_bind_failed_stays_its_own(cluster, proxy):
    cluster.create(*card_nodes(2))
    failure = proxy.inject(Fail(binds_of("g-1"), HTTPStatus.INTERNAL_SERVER_ERROR))
    important = cluster.priority_class(10)
    cluster.start(via=proxy)
    cluster.create(*gang("g", 2, CARD))
    cluster.wait_for_hits(failure)

    cluster.refuse(pod("important", CARD, priorityClassName=important))
    failure.lift()

    cluster.wait_until_gang_bound("g")


def test_successor_keeps_the_clock_of_a_gang_whose_bind_always_fails(cluster, proxy):
    cluster.create(*card_nodes(2))
    proxy.inject(Fail(binds_of("g-1"), HTTPStatus.INTERNAL_SERVER_ERROR))
    allot = cluster.start(via=proxy)
    cluster.create(*gang("g", 2, CARD))
    wait_until_short(cluster)
    cluster.kill(allot)
    long_ago = {"metadata": {"annotations": {SHORT_SINCE: "2020-01-01T00:00:00Z"}}}
    cluster.api.patch(volcano.pod_group_path("g"), long_ago)

    cluster.start(via=proxy)

    cluster.wait_until_released("g-0")


def test_new_leader_releases_a_gang_though_no_pod_waits(cluster):
    allot, _ = start_pair(cluster)
    cluster.kill(allot)
    cluster.delete_pod("g-1")

    cluster.start(*SOON, *leader_election())

    cluster.wait_until_released("g-0")


def test_overdue_gang_that_fits_is_completed_rather_than_released(cluster):
    group = volcano.pod_group("g", 2, annotations={SHORT_SINCE: "2020-01-01T00:00:00Z"})
    members = [member("g-0", "g", CARD, nodeName="n0"), member("g-1", "g", CARD)]
    cluster.create(*card_nodes(2), group, *members)

    cluster.start()

    cluster.wait_for_phase("g", "Running")
    assert (len(cluster.placement("g")), short_since(cluster)) == (2, None)


def test_gang_killed_between_its_binds_is_completed_before_a_more_important_one(cluster, proxy):
    """The successor gets its list of groups last."""
    cluster.create(*card_nodes(4))
    allot = cluster.start(via=proxy)
    lost = proxy.inject(Hold(binds_of("g-[23]"), times=2))
    cluster.create(*gang("g", 4, CARD))
    cluster.wait_for_hits(lost, 2)
    cluster.wait_until_gang_bound("g", 2)
    cluster.kill(allot)
    foremost = cluster.priority_class(20)
    cluster.create(pod("rival", CARD, priorityClassName=foremost))
    cluster.create(*gang("rivals", 2, CARD, priorityClassName=foremost))
    proxy.inject(Delay(GROUP_LISTS, 0.3, times=1))

    cluster.start(via=proxy)

    cluster.wait_until_gang_bound("g")
    cluster.wait_until_refused("rival")
    cluster.wait_until_gang_refused("rivals")
