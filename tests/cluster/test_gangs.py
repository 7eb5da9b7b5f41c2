"""Gangs start whole, and their PodGroups say what controllers wait to hear."""

from http import HTTPStatus

import pytest

from testbed import storage, volcano
from testbed.api import object_path
from testbed.faults import Fail, Hold, Stall, match
from testbed.hami_plugin import SimulatedHamiPlugin
from testbed.manifests import GPU, gpu, node, pod
from testbed.volcano import gang, member, pod_group

from .admission import shipped_account
from .batch import CARD, GROUP_WATCHES, card_nodes, group_condition
from .locks import NativeLocks, plugin_node
from .scenario import node_of, nominated_node_of
from .traffic import BINDS, WRITES

GROUP_READS = match("GET", volcano.pod_group_path("[^/]+"))
GROUP_WRITES = match("PATCH", volcano.pod_group_path("[^/]+"))
FOR_PODS = "WaitingForPods"
LARGEST_COUNT = 2**63 - 1


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


# Whole or not at all


def test_gang_that_asks_for_the_largest_count_is_refused_and_spoils_no_total(cluster):
    cluster.create(*card_nodes(2), volcano.queue("capped", capability={GPU: 2}))
    cluster.start()
    cluster.place_gang(gang("before", 1, CARD, queue="capped"))

    cluster.refuse_gang(gang("huge", 2, gpu(count=LARGEST_COUNT), queue="capped"), GPU)

    cluster.place_gang(gang("after", 1, CARD, queue="capped"))
    capped = cluster.wait_for_queue("capped", running=2)
    assert capped["status"]["allocated"][GPU] == "2"
    assert cluster.placement("huge") == {}


def test_gangs_with_interleaved_pods_run_one_after_the_other(cluster):
    cluster.create(*card_nodes(4))
    cluster.start()

    for pair in zip(gang("a", 4, CARD), gang("b", 4, CARD), strict=True):
        cluster.create(*pair)

    cluster.until_equal(lambda: len(cluster.bound_pods()), 4)
    (first,) = {volcano.group_of(each) for each in cluster.bound_pods()}
    (second,) = {"a", "b"} - {first}
    cluster.wait_until_gang_refused(second, "needs room for 4 pods")
    cluster.set_members_phase(first, "Succeeded")
    cluster.wait_until_gang_bound(second)


def test_freed_cards_are_held_for_a_large_gang_also_across_a_restart(cluster):
    cluster.create(*card_nodes(2, 4))
    allot = cluster.start()
    for index in range(8):
        cluster.place(pod(f"old-{index}", CARD))
    important = cluster.priority_class(10)
    cluster.refuse_gang(gang("large", 4, gpu(count=2), priorityClassName=important), "is held")

    for index in range(7):
        cluster.delete_pod(f"old-{index}")
        cluster.create(pod(f"new-{index}", CARD))
        cluster.place_canary()
        if index == 3:
            allot = cluster.restart(allot)
    cluster.delete_pod("old-7")

    cluster.wait_until_gang_bound("large")
    assert len(cluster.unbound_pods()) == 7


def test_held_room_is_given_up_when_its_gang_is_deleted(cluster):
    cluster.create(*card_nodes(2), pod("other", CARD, nodeName="n0"))
    cluster.start()
    cluster.refuse_gang(gang("g", 2, CARD), "is held")
    cluster.refuse(pod("later", CARD), "held")

    cluster.api.delete(volcano.pod_group_path("g"))

    cluster.wait_until_bound("later")
    cluster.wait_until_refused("g-0", "PodGroup default/g does not exist", reason=FOR_PODS)


def test_hopeless_gang_starts_when_a_node_arrives(cluster):
    cluster.create(*card_nodes(1))
    cluster.start()
    cluster.refuse_gang(gang("g", 2, CARD), "no room is held")

    cluster.create(node("new", CARD))

    cluster.wait_until_gang_bound("g")


def test_gang_starts_when_its_minimum_is_lowered(cluster):
    cluster.create(*card_nodes(2))
    cluster.start()
    cluster.refuse_gang(gang("g", 3, CARD))

    cluster.patch_group("g", minMember=2)

    assert len(cluster.wait_until_gang_bound("g", 2)) == 2
    cluster.wait_for_phase("g", "Running")


def test_raised_minimum_holds_while_the_watch_of_groups_lags(cluster, proxy):
    cluster.create(*card_nodes(3), pod_group("g", 2))
    cluster.start(via=proxy)
    cluster.wait_for_phase("g", "Inqueue")
    lag = proxy.inject(Stall(GROUP_WATCHES))

    cluster.patch_group("g", minMember=4)
    cluster.create(*gang("g", 4, CARD)[1:])

    cluster.until(lambda: len(proxy.seen(GROUP_READS)) >= 2, "a second try")
    lag.lift()
    cluster.wait_until_gang_refused("g", "needs room for 4 pods")
    assert proxy.seen(BINDS) == []


def test_no_member_is_bound_if_one_goes_while_the_group_is_read(cluster, proxy):
    cluster.create(*card_nodes(2))
    cluster.start(via=proxy)
    read = proxy.inject(Hold(GROUP_READS))
    cluster.create(*gang("g", 2, CARD))
    cluster.wait_for_hits(read)

    cluster.delete_pod("g-1")
    cluster.place_canary()
    read.lift()

    cluster.wait_until_gang_refused("g", "needs 2 pods, and has 1")


def test_gang_follows_the_hypernodes_as_they_change(cluster):
    cluster.create(*card_nodes(3), volcano.hypernode("rack", 1, nodes=["n0"]))
    cluster.start()
    topology = {"mode": "hard", "highestTierAllowed": 1}
    cluster.refuse_gang(gang("g", 2, CARD, networkTopology=topology), "in one network domain")

    wider = volcano.hypernode("rack", 1, pattern="n[02]")
    cluster.api.patch(object_path(wider), {"spec": wider["spec"]})

    assert set(cluster.wait_until_gang_bound("g").values()) == {"n0", "n2"}


def test_slices_of_a_gang_take_turns_at_the_locks_of_their_nodes(cluster):
    cluster.create(plugin_node("a"), plugin_node("b"))
    with SimulatedHamiPlugin(cluster.api) as plugin:
        cluster.start()

        hosts = cluster.place_gang(gang("g", 4, gpu(8000)))

        cluster.wait_for_phase("g", "Running")
    assert sorted(hosts.values()) == ["a", "a", "b", "b"]
    assert plugin.mix_ups == []
    assert NativeLocks(cluster).binds_without_the_lock() == []


def test_no_member_is_bound_before_the_claims_of_all_are(cluster):
    """The test plays the provisioner and the volume controller."""
    claims = [storage.claim(f"data-{index}", "dynamic") for index in range(2)]
    members = [member(f"g-{i}", "g", CARD, volumes=storage.uses(f"data-{i}")) for i in range(2)]
    cluster.create(*card_nodes(2), storage.storage_class("dynamic"), *claims)
    cluster.start()
    cluster.create(pod_group("g", 2), *members)

    def provision(claim):
        def selected():
            annotations = cluster.api.get(object_path(claim))["metadata"].get("annotations", {})
            return annotations.get(storage.SELECTED_NODE)

        name, host = claim["metadata"]["name"], cluster.until(selected, "a node for the claim")
        reference = storage.claim_reference(name)
        cluster.create(storage.volume(name, "dynamic", node=host, claimRef=reference))
        bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        cluster.api.patch(object_path(claim), {"metadata": bound, "spec": {"volumeName": name}})
        return host

    first = provision(claims[0])
    cluster.refuse(pod("stranger", CARD), "held")
    assert nominated_node_of(cluster.pod("g-0")) == first
    assert cluster.placement("g") == {}
    second = provision(claims[1])

    assert cluster.wait_until_gang_bound("g") == {"g-0": first, "g-1": second}


# Status


def test_group_goes_through_the_phases_that_kubeflow_waits_for(cluster):
    cluster.create(*card_nodes(2))
    cluster.start()
    group, *members = gang("g", 2, CARD, min_resources={GPU: 2, "requests.cpu": 1})

    cluster.create(group)
    assert "conditions" not in cluster.wait_for_phase("g", "Inqueue")["status"]

    cluster.create(members[0])
    condition = cluster.wait_until_gang_refused("g", "2/1 tasks in gang unschedulable")
    assert (condition["reason"], cluster.phase("g")) == ("NotEnoughTasks", "Inqueue")

    cluster.create(members[1])
    conditions = cluster.wait_for_phase("g", "Running")["status"]["conditions"]
    assert [(each["type"], each["status"]) for each in conditions] == [("Scheduled", "True")]

    cluster.set_members_phase("g", "Running")
    cluster.until_equal(lambda: cluster.group("g")["status"]["running"], 2)

    cluster.set_members_phase("g", "Succeeded")
    assert cluster.wait_for_phase("g", "Completed")["status"]["succeeded"] == 2


def test_completed_group_is_a_gang_again_for_new_pods(cluster):
    cluster.create(*card_nodes(2))
    cluster.start()
    cluster.place_gang(gang("g", 2, CARD))
    cluster.set_members_phase("g", "Succeeded")
    cluster.wait_for_phase("g", "Completed")
    cluster.delete_pod("g-0")
    cluster.delete_pod("g-1")
    cluster.place(pod("other", CARD))
    assert cluster.phase("g") == "Completed"

    cluster.create(*gang("g", 2, CARD)[1:])

    cluster.wait_until_gang_refused("g", "needs room for 2 pods")
    assert cluster.phase("g") == "Inqueue"


def test_sparks_empty_group_takes_a_driver_and_then_executors(cluster):
    cluster.create(*card_nodes(2))
    cluster.start()
    cluster.create(pod_group("g"))
    cluster.wait_for_phase("g", "Inqueue")

    cluster.place(member("driver", "g"))
    cluster.wait_for_phase("g", "Running")
    cluster.place(member("executor-0", "g", CARD))
    cluster.place(member("executor-1", "g", CARD))
    cluster.refuse(member("executor-2", "g", CARD))

    assert cluster.phase("g") == "Running"


def test_pods_that_come_before_their_group_wait_for_it(cluster):
    cluster.create(*card_nodes(2))
    cluster.start()
    group, first, second = gang("g", 2, CARD)
    cluster.create(first)
    cluster.refuse(second, "PodGroup default/g does not exist", reason=FOR_PODS)

    cluster.create(group)

    cluster.wait_until_gang_bound("g")


def test_group_is_pending_until_the_cluster_could_hold_its_resources(cluster):
    cluster.create(*card_nodes(1))
    cluster.start()

    cluster.refuse_gang([pod_group("g", 2, min_resources={GPU: 2})], "more than the cluster has")
    assert cluster.phase("g") == "Pending"

    cluster.create(node("new", CARD))
    assert group_condition(cluster.wait_for_phase("g", "Inqueue"), "Unschedulable") == {}


def test_status_is_put_back_after_a_failed_write_or_a_foreign_one(cluster, proxy):
    cluster.create(*card_nodes(1))
    cluster.start(via=proxy)
    proxy.inject(Fail(GROUP_WRITES, HTTPStatus.INTERNAL_SERVER_ERROR, times=1))
    cluster.create(pod_group("g", 1))
    cluster.wait_for_phase("g", "Inqueue")

    cluster.api.patch(volcano.pod_group_path("g"), {"status": None})

    cluster.wait_for_phase("g", "Inqueue")


def test_restart_rewrites_no_status(cluster, proxy):
    cluster.create(*card_nodes(3), pod_group("empty", 1))
    allot = cluster.start()
    cluster.place_gang(gang("running", 2, CARD))
    cluster.refuse_gang(gang("waiting", 2, CARD), "needs room")
    cluster.refuse_gang(gang("few", 1, CARD, min_member=2), "needs 2 pods")
    cluster.wait_for_queue("default", running=1, inqueue=3)

    cluster.restart(allot, via=proxy)
    cluster.place_canary()

    assert proxy.seen(GROUP_WRITES) == []


def test_group_of_another_schedulers_pods_is_left_alone(cluster, proxy):
    theirs = gang("theirs", 2, pod_options={"schedulerName": "volcano"})
    cluster.create(*card_nodes(1), *theirs, pod_group("ours", 1))

    cluster.start(via=proxy)
    cluster.wait_for_phase("ours", "Inqueue")
    cluster.place_canary()

    assert cluster.phase("theirs") is None


def test_pods_join_a_group_of_scheduler_plugins_whose_status_is_not_written(cluster, proxy):
    members = [pod(f"g-{i}", CARD, labels={volcano.COSCHEDULING_LABEL: "g"}) for i in range(2)]
    cluster.create(*card_nodes(1), volcano.coscheduling_group("g", 2), *members)
    cluster.start(via=proxy)
    cluster.wait_until_refused("g-0", "needs room for 2 pods")

    cluster.create(node("new", CARD))

    cluster.wait_until_gang_bound("g")
    assert [each for each in proxy.seen(WRITES) if volcano.COSCHEDULING in each.path] == []


# Installation


def test_shipped_roles_allow_all_that_gangs_need(cluster, proxy):
    labelled = pod("labelled", labels={volcano.COSCHEDULING_LABEL: "g"})
    cluster.create(*card_nodes(2), volcano.coscheduling_group("g", 1), labelled)
    cluster.start("--gang-repair-timeout", "1s", via=proxy, **shipped_account(cluster))

    cluster.wait_until_bound("labelled")
    for kind in ("ReplicaSet", "StatefulSet", "Job"):
        owner = cluster.api.create(volcano.workload(kind, kind.lower(), 2))
        cluster.create(*volcano.pods_of(owner, 2))
        cluster.wait_until_bound(f"{kind.lower()}-1")
    cluster.place_gang(gang("short", 2, CARD))
    cluster.wait_for_queue("default", running=1)
    cluster.delete_pod("short-0")
    cluster.wait_until_released("short-1")

    assert proxy.seen(lambda request: request.status == HTTPStatus.FORBIDDEN) == []


def test_definitions_may_go_and_come_while_allot_runs(cluster):
    cluster.create(*card_nodes(4))
    cluster.start()
    cluster.place_gang(gang("old", 2, CARD))

    volcano.remove_crds(cluster.api)
    group, first, second = gang("new", 2, CARD)
    cluster.create(first)
    cluster.refuse(second, "PodGroup default/new does not exist", reason=FOR_PODS)
    assert node_of(cluster.place(pod("plain")))

    volcano.install_crds(cluster.api)
    cluster.create(group)
    cluster.wait_until_gang_bound("new")
    cluster.wait_for_queue("default", running=1)
    assert len(cluster.placement("old")) == 2
