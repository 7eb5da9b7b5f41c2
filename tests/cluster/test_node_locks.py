"""On a node with HAMi's plugin, pods are bound one at a time, each under the node's lock."""

import re
from http import HTTPStatus

import pytest

from testbed.api import NODES, pod_path
from testbed.faults import DropReply, Fail, Hold, Stall, match
from testbed.hami import INVENTORY, RECORD, Card, encode_inventory
from testbed.hami_plugin import (
    ASSIGNED_NODE,
    BIND_TIME,
    LOCK,
    PHASE,
    TO_ALLOCATE,
    PluginVersion,
    SimulatedHamiPlugin,
    annotation,
)
from testbed.manifests import AGENT_ANNOTATION, gpu, node, pod, shared_node

from .locks import FREE, ExtenderLocks, NativeLocks, lock_for, plugin_node, stamp
from .scenario import (
    LONG_GRACE_SECONDS,
    SHORT_WATCHES,
    card_ids,
    leader_election,
    node_of,
)
from .traffic import BINDS, NODE_WATCHES, POD_WATCHES, WRITES, binds_of

HANDSHAKE = "hami.io/node-handshake"
LOCK_WRITES = match("PATCH", f"{NODES}/.*")
SHORT_TIMEOUT = ("--node-lock-timeout", "1s")
WAITING = "WaitingForNodeLock"
STRANGER = pod("stranger", schedulerName="another")  # Which has yet to bind it.

native = pytest.mark.parametrize("locks", ["native"], indirect=True)
extender = pytest.mark.parametrize("locks", ["extender"], indirect=True)


@pytest.fixture(params=["native", "extender"])
def locks(request, cluster):
    """With the node "n", whose plugin does nothing unless the test starts one."""
    cluster.create(plugin_node("n"))
    watched = {"native": NativeLocks, "extender": ExtenderLocks}[request.param](cluster)
    yield watched
    assert watched.binds_without_the_lock() == []


@pytest.fixture
def plugin(request, cluster):
    version = getattr(request, "param", PluginVersion.V2_10)
    with SimulatedHamiPlugin(cluster.api, version) as running:
        yield running
    assert running.mix_ups == []


def lock_for_a_stranger(locks):
    locks.cluster.create(STRANGER)
    locks.set(lock_for("stranger"))


def create_locked_nodes(cluster, texts):
    """Returns their names, n0, n1 and so on. Their locks may name the stranger."""
    nodes = [plugin_node(f"n{i}", annotations={LOCK: text}) for i, text in enumerate(texts)]
    cluster.create(STRANGER, *nodes)
    return [each["metadata"]["name"] for each in nodes]


def wait_until_served(cluster, plugin, names):
    cluster.until_equal(lambda: sorted(plugin.served), sorted(f"default/{n}" for n in names))


# One at a time


def test_pod_is_bound_with_all_that_the_plugin_reads(cluster, locks):
    locks.start()

    bound = locks.place("p")

    lock = annotation(cluster.api.get(f"{NODES}/n"), LOCK)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ,default,p", lock)
    assert annotation(bound, PHASE) == "allocating"
    assert annotation(bound, ASSIGNED_NODE) == "n"
    assert annotation(bound, BIND_TIME).isdigit()
    assert annotation(bound, TO_ALLOCATE) == annotation(bound, RECORD) == "GPU-n-0,NVIDIA,1000,0:;"
    cluster.until_equal(lambda: cluster.pod("p")["metadata"].get("labels"), {ASSIGNED_NODE: "n"})


def test_freed_lock_is_taken_for_the_next_pod(cluster, locks):
    locks.start()
    locks.place("first")
    locks.line_up("second")

    locks.set(FREE)

    cluster.wait_until_bound("second")
    assert locks.turns() == [FREE, "first", FREE, "second"]


@pytest.mark.parametrize("plugin", PluginVersion, indirect=True, ids=lambda version: version.name)
def test_burst_on_one_node_is_served_one_by_one(cluster, locks, plugin):
    names = [f"burst-{index}" for index in range(10)]
    locks.start()
    plugin.pause("n")
    for name in names:
        locks.submit(name)

    plugin.resume("n")

    wait_until_served(cluster, plugin, names)
    assert sorted(filter(None, locks.turns())) == names


def test_locked_node_delays_only_its_own_pods_with_cards(cluster, locks, plugin):
    cluster.create(plugin_node("other"))
    locks.start()
    plugin.pause("n")
    locks.place("first")
    locks.line_up("second")

    locks.place("elsewhere", nodes=["other"])
    locks.place("cardless", {"cpu": 1})

    assert node_of(cluster.pod("second")) is None
    plugin.resume("n")
    wait_until_served(cluster, plugin, ["elsewhere", "first", "second"])


def test_nodes_with_an_agent_or_the_stock_plugin_need_no_lock(cluster, locks, proxy):
    cluster.create(shared_node("agent"), node("stock", gpu(count=2)))
    locks.start(via=proxy)

    for index in range(2):
        locks.place(f"slice-{index}", nodes=["agent"])
        locks.place(f"whole-{index}", gpu(), nodes=["stock"])

    assert proxy.seen(LOCK_WRITES) == []


# Locks that nobody will free


@pytest.mark.parametrize("fate", ["gone", "Succeeded"])
def test_lock_is_cleared_when_its_pod_ends(cluster, locks, fate):
    locks.start()
    locks.place("first")
    locks.line_up("second")

    if fate == "gone":
        cluster.delete_pod("first")
    else:
        cluster.set_pod_status("first", phase=fate)

    cluster.wait_until_bound("second")


@pytest.mark.parametrize("plugin", [PluginVersion.V2_3], indirect=True, ids=["V2_3"])
def test_pod_that_the_kubelet_rejects_is_not_mistaken_for_the_next(cluster, locks, plugin):
    locks.start()
    plugin.pause("n")
    locks.place("rejected")

    cluster.set_pod_status("rejected", phase="Failed", reason="OutOfcpu")

    locks.wait_for_phase("rejected", "failed")
    plugin.resume("n")
    locks.submit("next")
    wait_until_served(cluster, plugin, ["next"])


def test_locks_of_pods_that_cannot_come_are_cleared_with_no_pod_waiting(cluster, locks):
    holders = ("missing", "finished", "moved", "in/valid", "in valid?%")
    names = create_locked_nodes(cluster, map(lock_for, holders))
    cluster.create(pod("finished", nodeName="n1"), pod("moved", nodeName="n"))
    cluster.set_pod_status("finished", phase="Succeeded")

    locks.start()

    for name in names:
        locks.wait_until_free(name)


def test_locks_of_pods_that_the_plugin_is_done_with_are_cleared(cluster, locks):
    names = ("success", "failed", "terminating")
    cluster.create(*map(plugin_node, names))
    locks.start()
    for name in names:
        locks.place(name, nodes=[name])
        locks.line_up(f"after-{name}", nodes=[name])

    cluster.annotate_pod("success", {PHASE: "success"})
    cluster.annotate_pod("failed", {PHASE: "failed"})
    cluster.delete_pod("terminating", LONG_GRACE_SECONDS)

    for name in names:
        cluster.wait_until_bound(f"after-{name}")
    assert annotation(cluster.pod("success"), PHASE) == "success"
    locks.wait_for_phase("terminating", "failed")


def test_lock_that_times_out_is_cleared_and_its_pod_marked_failed(cluster, locks):
    locks.start(*SHORT_TIMEOUT)
    locks.place("neglected")

    locks.place("next")

    locks.wait_for_phase("neglected", "failed")


def test_next_pod_waits_until_the_overtaken_one_is_marked_failed(cluster, locks, proxy):
    """Until then, an old plugin would serve the overtaken pod's cards to it."""
    locks.start(*SHORT_TIMEOUT, via=proxy)
    patches = match("PATCH", pod_path("neglected"))
    marks = proxy.inject(
        Fail(
            lambda request: patches(request) and PHASE.encode() in request.body,
            HTTPStatus.SERVICE_UNAVAILABLE,
        )
    )
    locks.place("neglected")
    locks.submit("next")

    cluster.wait_for_hits(marks, 2)

    assert proxy.seen(binds_of("next")) == []
    marks.lift()
    cluster.wait_until_bound("next")
    assert annotation(cluster.pod("neglected"), PHASE) == "failed"


def test_lock_counts_its_age_from_its_own_time(cluster, locks):
    names = create_locked_nodes(cluster, [stamp(minutes=6), lock_for("stranger", minutes=6)])
    locks.start()

    for name in names:
        locks.place(name, nodes=[name])


@native
def test_lock_without_a_usable_time_counts_from_when_it_is_first_seen(cluster, locks):
    texts = ("soon", ",", "soon,default,stranger", lock_for("stranger", days=-1), "é" * 5000)
    names = create_locked_nodes(cluster, texts)

    locks.start(*SHORT_TIMEOUT)

    for name in names:
        locks.wait_until_free(name)


def test_fresh_lock_of_any_form_is_respected(cluster, locks, proxy):
    now = stamp(minutes=1)
    texts = (now, f"{now},default,stranger", f"{now},default", f"{now},a,b,c", "garbled")
    names = create_locked_nodes(cluster, texts)
    locks.start(via=proxy)
    for name in names:
        locks.line_up(name, nodes=[name])

    locks.place("cardless", {"cpu": 1})

    assert proxy.seen(LOCK_WRITES) == []
    for name in names:
        locks.set(FREE, name)
        cluster.wait_until_bound(name)


@native
def test_anothers_lock_is_cleared_once_its_unbound_pod_is_deleted(cluster, locks):
    lock_for_a_stranger(locks)
    locks.start()
    locks.line_up("p")

    cluster.delete_pod("stranger")

    cluster.wait_until_bound("p")


# Locks that are stuck


def test_anothers_lock_sends_pods_elsewhere(cluster, locks):
    cluster.create(plugin_node("spare", 4))
    lock_for_a_stranger(locks)
    locks.start()

    assert node_of(locks.place("p", nodes=["n", "spare"])) == "spare"


@native
def test_own_lock_that_stays_held_sends_the_line_elsewhere(cluster, locks):
    locks.start()
    locks.place("stuck")
    locks.line_up("behind", nodes=["n", "spare"])

    cluster.create(plugin_node("spare", 4))

    assert node_of(cluster.wait_until_bound("behind")) == "spare"
    assert locks.holder() == "stuck"


@native
def test_pod_that_fits_nowhere_else_keeps_its_room(cluster, locks):
    lock_for_a_stranger(locks)
    locks.start()
    locks.submit("early", gpu(10000))
    assert cluster.wait_until_nominated("early", WAITING) == "n"
    cluster.refuse(pod("late", gpu(10000)))

    locks.set(FREE)

    cluster.wait_until_bound("early")


@extender
def test_bind_gives_up_on_a_stuck_lock_and_frees_its_room(cluster, locks):
    lock_for_a_stranger(locks)
    locks.start("--node-lock-retry-timeout", "1s")

    locks.submit("impatient", gpu())

    assert "node lock contention" in locks.bind_error("impatient")
    locks.set(FREE)
    locks.place("next", gpu())
    assert locks.bind_error("next") == ""
    assert node_of(cluster.pod("impatient")) is None


# Restarts


@native
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_successor_waits_for_the_pod_that_is_being_handed_over(cluster, locks, plugin, end):
    predecessor = locks.start()
    plugin.pause("n")
    locks.place("first")
    locks.line_up("second")

    getattr(cluster, end)(predecessor)
    locks.start()

    cluster.wait_until_nominated("second", WAITING)
    plugin.resume("n")
    wait_until_served(cluster, plugin, ["first", "second"])


def test_successor_takes_over_a_lock_whose_bind_never_landed(cluster, locks, proxy):
    predecessor = locks.start(via=proxy)
    lost = proxy.inject(Hold(BINDS))
    locks.submit("p")
    cluster.wait_for_hits(lost)
    cluster.kill(predecessor)
    assert locks.holder() == "p"

    locks.start()
    locks.retry("p")

    cluster.wait_until_bound("p")


@extender
def test_stopping_answers_the_binds_that_stand_in_line(cluster, locks):
    allot = locks.start()
    locks.place("first")
    locks.line_up("second")

    cluster.stop(allot)

    assert locks.bind_error("second")
    assert locks.holder() == "first"


@native
def test_standby_leaves_locks_alone_and_clears_them_once_it_leads(cluster, locks, proxy):
    leader = locks.start(*leader_election())
    locks.place("first")
    cluster.start(*leader_election(), via=proxy)
    cluster.delete_pod("first")
    locks.wait_until_free()
    locks.place("second")
    assert proxy.seen(WRITES) == []

    cluster.stop(leader)
    cluster.delete_pod("second")

    locks.place("third")


@native
def test_successor_adds_a_label_that_was_never_written(cluster, locks, proxy):
    predecessor = locks.start(via=proxy)
    label_writes = proxy.inject(Fail(match("PATCH", pod_path("p")), HTTPStatus.BAD_GATEWAY))
    locks.place("p")
    cluster.until(
        lambda: label_writes.hits or cluster.pod("p")["metadata"].get("labels"), "the label's write"
    )
    cluster.kill(predecessor)

    locks.start()

    cluster.until_equal(lambda: cluster.pod("p")["metadata"].get("labels"), {ASSIGNED_NODE: "n"})


@native
def test_new_leader_clears_a_lock_though_no_pod_waits(locks):
    locks.set(lock_for("long-gone"))

    locks.start(*leader_election())

    locks.wait_until_free()


# Writes that go wrong


@pytest.mark.parametrize("status", [None, HTTPStatus.CONFLICT, HTTPStatus.INTERNAL_SERVER_ERROR])
def test_lock_is_taken_and_cleared_despite_lost_answers_and_errors(cluster, locks, proxy, status):
    def spoil_next_write():
        once = Fail(LOCK_WRITES, status, times=1) if status else DropReply(LOCK_WRITES, times=1)
        return proxy.inject(once)

    locks.start(via=proxy)
    taking = spoil_next_write()
    locks.place("p")
    clearing = spoil_next_write()

    cluster.delete_pod("p")

    locks.wait_until_free()
    cluster.wait_for_hits(taking)
    cluster.wait_for_hits(clearing)
    assert locks.holders() == [FREE, "p", FREE]


@native
def test_pod_is_told_of_a_refused_lock_write_and_bound_once_that_ends(cluster, locks, proxy):
    refusal = proxy.inject(Fail(LOCK_WRITES, HTTPStatus.FORBIDDEN))
    locks.start(via=proxy)
    locks.submit("p")

    cluster.wait_until_refused("p", "cannot write its lock", reason="SchedulerError")

    refusal.lift()
    cluster.wait_until_bound("p")


@extender
def test_bind_reports_a_refused_lock_write(locks, proxy):
    proxy.inject(Fail(LOCK_WRITES, HTTPStatus.FORBIDDEN))
    locks.start(via=proxy)

    locks.submit("p")

    assert "cannot write its lock" in locks.bind_error("p")


def test_late_lock_write_does_not_overwrite_anothers_lock(cluster, locks, proxy):
    late = proxy.inject(Hold(LOCK_WRITES, times=1))
    locks.start(via=proxy)
    locks.submit("p")
    write = cluster.wait_for_hits(late)
    lock_for_a_stranger(locks)

    late.lift()

    cluster.until_equal(lambda: write.status, HTTPStatus.CONFLICT)
    locks.set(FREE)
    cluster.wait_until_bound("p")
    assert locks.turns() == [FREE, "stranger", FREE, "p"]


def test_lock_is_given_back_when_its_pod_is_deleted_before_the_bind(cluster, locks, proxy):
    late = proxy.inject(Hold(LOCK_WRITES, times=1))
    locks.start(via=proxy)
    locks.submit("p")
    cluster.wait_for_hits(late)
    cluster.delete_pod("p")

    late.lift()

    cluster.until_equal(locks.holders, [FREE, "p", FREE])


def test_failed_bind_does_not_keep_the_node_locked(cluster, locks, proxy):
    refusal = proxy.inject(Fail(binds_of("refused"), HTTPStatus.FORBIDDEN))
    locks.start(via=proxy)
    locks.submit("refused")
    cluster.wait_for_hits(refusal)

    locks.place("next")

    cluster.delete_pod("refused")


def test_pod_that_changes_during_its_bind_is_bound_under_a_lock_that_lasts(cluster, locks, proxy):
    locks.start(via=proxy)
    overtaken = proxy.inject(Hold(BINDS, times=1))
    locks.submit("p")
    cluster.wait_for_hits(overtaken)

    cluster.label_pod("p", changed="yes")
    overtaken.lift()

    cluster.wait_until_bound("p")
    locks.line_up("next")
    locks.place("cardless", {"cpu": 1})
    assert locks.holder() == "p"
    locks.set(FREE)
    cluster.wait_until_bound("next")


@pytest.mark.parametrize("watches", [POD_WATCHES, NODE_WATCHES], ids=["pods", "nodes"])
def test_lagging_watch_does_not_let_a_second_pod_through(cluster, locks, proxy, plugin, watches):
    locks.start(via=proxy)
    slow_bind = proxy.inject(Hold(BINDS, times=1))
    locks.submit("first")
    cluster.wait_for_hits(slow_bind)
    locks.line_up("second")
    lag = proxy.inject(Stall(watches))

    slow_bind.lift()
    wait_until_served(cluster, plugin, ["first"])
    lag.lift()

    wait_until_served(cluster, plugin, ["first", "second"])


# Nodes that change while pods stand in line


@pytest.fixture
def line(locks):
    """The pod "first" has the lock of "n", and "second" waits for it."""
    locks.start()
    locks.place("first")
    locks.line_up("second")


def change_cards(locks, *inventory):
    locks.cluster.annotate_node("n", {INVENTORY: encode_inventory(inventory), LOCK: FREE})


@pytest.mark.usefixtures("line")
def test_pod_in_line_gets_another_card_when_its_own_fails(cluster, locks):
    change_cards(locks, Card("GPU-n-0", healthy=False), Card("GPU-n-1"))

    assert card_ids(cluster.wait_until_bound("second")) == ["GPU-n-1"]


@pytest.mark.usefixtures("line")
def test_pod_in_line_is_turned_away_when_no_card_is_left(cluster, locks):
    change_cards(locks, Card("GPU-n-0", healthy=False))

    locks.wait_until_turned_away("second")
    assert locks.holders() == [FREE, "first", FREE]


@pytest.mark.usefixtures("line")
def test_pod_in_line_is_turned_away_when_its_node_is_deleted(cluster, locks):
    cluster.delete_node("n")

    locks.wait_until_turned_away("second")
    cluster.create(plugin_node("n"))
    cluster.wait_for_metric(locks.allot, 1, "allot_card_healthy", node="n", card="GPU-n-0")
    locks.retry("second")
    cluster.wait_until_bound("second")


@native
@pytest.mark.usefixtures("line")
def test_pod_in_line_is_not_bound_to_a_node_that_was_cordoned(cluster, locks):
    cluster.patch_node("n", spec={"unschedulable": True}, metadata={"annotations": {LOCK: FREE}})

    locks.wait_until_turned_away("second")


@pytest.mark.usefixtures("line")
def test_line_goes_on_without_the_lock_once_the_node_has_an_agent(cluster, locks):
    cluster.annotate_node("n", {AGENT_ANNOTATION: "simulated"})

    cluster.wait_until_bound("second")
    assert "second" not in locks.holders()


@pytest.mark.usefixtures("line")
def test_pod_that_is_deleted_in_line_gives_up_its_place(cluster, locks):
    locks.line_up("third")

    cluster.delete_pod("second")
    locks.place("cardless", {"cpu": 1})
    locks.set(FREE)

    cluster.wait_until_bound("third")
    assert "second" not in locks.holders()


# What is never written


@native
def test_handshakes_are_ignored_and_an_idle_cluster_sees_no_writes(cluster, locks, proxy, plugin):
    handshakes = {
        "requesting": "Requesting_2020-03-04 05:06:07",
        "deleted": "Deleted_2020.03.04 05:06:07",
        "reported": "Reported long ago",
    }
    for name, value in handshakes.items():
        cluster.create(plugin_node(name, annotations={HANDSHAKE: value}))
    names = ["n", *handshakes]
    earlier = locks.start()
    for name in names:
        locks.place(name, nodes=[name])
    wait_until_served(cluster, plugin, names)
    cluster.until(
        lambda: all(each["metadata"].get("labels") for each in cluster.bound_pods()), "the labels"
    )
    cluster.stop(earlier)
    lock_for_a_stranger(locks)

    locks.start(*SHORT_WATCHES, via=proxy)
    cluster.wait_for_requests(proxy, NODE_WATCHES, 2)

    assert proxy.seen(WRITES) == []
    found = {
        each["metadata"]["name"]: annotation(each, HANDSHAKE) for each in cluster.api.items(NODES)
    }
    assert found == handshakes | {"n": ""}
