"""Which pods of a gang start, and what the rest say."""

import pytest

from testbed import REPOSITORY, volcano
from testbed.manifests import GPU, GPU_MEMORY, gpu, node, pod, quota, shared_node
from testbed.volcano import gang, member, pod_group

from .running import allot, nodes_of, pods_by_name, simulate, simulate_malformed

CARD = gpu()
HELD = "room is held for it as that frees up"
HOPELESS = "it would not fit even if all other work ended, so no room is held for it"


def nodes(count, cards_each=1):
    return [node(f"n{index}", {GPU: cards_each}) for index in range(count)]


def running(name, host, limits=CARD):
    return pod(name, limits, nodeName=host)


def placed(pods):
    return sorted(name for name, each in pods.items() if each["state"] == "placed")


def finished(manifest, phase):
    manifest["spec"]["nodeName"] = "n0"
    return manifest | {"status": {"phase": phase}}


# The minimum


def test_gang_that_fits_starts_whole():
    assert placed(simulate(*nodes(3), *gang("g", 3, CARD))) == ["g-0", "g-1", "g-2"]


def test_gang_that_fits_in_part_does_not_start_and_says_how_far_it_came():
    pods = simulate(*nodes(3), running("other", "n0"), *gang("g", 3, CARD))

    assert placed(pods) == []
    assert "gang default/g needs room for 3 pods, and only 2 would fit" in pods["g-2"]["reason"]


def test_gang_with_too_few_pods_counts_them():
    pods = simulate(*nodes(3), *gang("g", 2, CARD, min_member=3))

    assert pods["g-0"]["reason"] == "gang default/g needs 3 pods, and has 2"


def test_pod_waits_for_its_group_even_beside_members_that_run():
    pods = simulate(*nodes(2), member("old", "g", CARD, nodeName="n0"), member("new", "g", CARD))

    assert pods["new"]["reason"] == "PodGroup default/g does not exist"


def test_group_of_another_namespace_is_not_the_pods():
    pods = simulate(*nodes(1), pod_group("g", 1, namespace="other"), member("p", "g"))

    assert pods["p"]["reason"] == "PodGroup default/g does not exist"


def test_malformed_group_stops_only_its_own_pods():
    pods, _ = simulate_malformed(
        *nodes(2), *gang("bad", 1, CARD, min_member=-1), *gang("good", 2, CARD)
    )

    assert placed(pods) == ["good-0", "good-1"]
    assert "PodGroup default/bad is malformed: spec.minMember" in pods["bad-0"]["reason"]


@pytest.mark.parametrize(("phase", "expected"), [("Succeeded", ["last"]), ("Failed", [])])
def test_only_pods_that_have_succeeded_count_towards_the_minimum(phase, expected):
    first = finished(member("first", "g", CARD), phase)

    pods = simulate(*nodes(1), pod_group("g", 2), first, member("last", "g", CARD))

    assert placed(pods) == expected


def test_job_counts_the_pods_that_succeeded_and_have_gone():
    job = volcano.workload("Job", "w", 2, CARD, completions=3) | {"status": {"succeeded": 2}}

    assert placed(simulate(*nodes(1), job)) == ["w-0"]


def test_large_members_are_placed_before_small_ones_can_split_the_room():
    small = [member(f"a-{index}", "g", CARD) for index in range(2)]
    cluster = [node("large", {GPU: 3}), node("small", {GPU: 2})]

    pods = simulate(*cluster, pod_group("g", 3), *small, member("z", "g", gpu(count=3)))

    assert nodes_of(pods) == {"a-0": "small", "a-1": "small", "z": "large"}


def test_small_members_make_up_the_minimum_where_a_large_one_would_prevent_it():
    small = [member(f"small-{index}", "g", CARD) for index in range(2)]

    pods = simulate(*nodes(1, 2), pod_group("g", 2), member("large", "g", gpu(count=2)), *small)

    assert placed(pods) == ["small-0", "small-1"]


@pytest.mark.parametrize(("size", "count"), [(4, 4), (5, 0)])
def test_slices_of_one_card_start_together(size, count):
    assert len(placed(simulate(shared_node("n"), *gang("g", size, gpu(4000))))) == count


def test_members_keep_their_own_anti_affinity():
    term = {"labelSelector": {"matchLabels": {"app": "g"}}, "topologyKey": "kubernetes.io/hostname"}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    members = gang("g", 3, CARD, pod_options={"labels": {"app": "g"}, "affinity": apart})

    assert placed(simulate(*nodes(2, 4), *members)) == []
    assert sorted(nodes_of(simulate(*nodes(3, 4), *members)).values()) == ["n0", "n1", "n2"]


# Elastic members


def test_members_above_the_minimum_take_what_room_there_is():
    pods = simulate(*nodes(3), *gang("g", 12, CARD, min_member=2))

    assert placed(pods) == ["g-0", "g-1", "g-2"]


def test_elastic_members_go_after_a_gang_that_has_not_started():
    pods = simulate(*nodes(4), *gang("early", 4, CARD, min_member=2), *gang("late", 2, CARD))

    assert placed(pods) == ["early-0", "early-1", "late-0", "late-1"]


# Tasks


def with_roles(*roles):
    return [member(f"{role}-{index}", "g", CARD, role=role) for index, role in enumerate(roles)]


def test_each_task_gets_its_minimum_before_any_gets_more():
    group = pod_group("g", 3, minTaskMember={"a": 1, "z": 2})

    pods = simulate(*nodes(3), group, *with_roles("a", "a", "a", "z", "z"))

    assert placed(pods) == ["a-0", "z-3", "z-4"]


def test_gang_waits_for_a_task_that_has_too_few_pods():
    group = pod_group("g", 2, minTaskMember={"ps": 1, "worker": 1})

    pods = simulate(*nodes(2), group, *with_roles("worker", "worker"))

    assert pods["worker-0"]["reason"] == "gang default/g needs 1 pod of task ps, and has 0"


def test_task_minimums_above_the_gangs_are_ignored():
    group = pod_group("g", 2, minTaskMember={"ps": 1, "worker": 2})

    assert len(placed(simulate(*nodes(2), group, *with_roles("worker", "worker")))) == 2


def test_gang_whose_one_task_lacks_many_pods_says_how_many():
    group = pod_group("g", 4, minTaskMember={"ps": 1, "worker": 3})
    servers = [member(f"ps-{i}", "g", CARD, role="ps", nodeName=f"n{i}") for i in range(4)]

    pods = simulate(*nodes(4), group, *servers, *with_roles("worker", "worker", "worker"))

    assert "needs room for 3 more pods" in pods["worker-0"]["reason"]


# minResources


def driver(cards):
    return gang("spark", 1, CARD, min_resources={GPU: cards})


def test_first_pod_starts_only_if_there_is_room_for_all_of_min_resources():
    cluster = [*nodes(4), running("other", "n0")]

    assert placed(simulate(*cluster, *driver(3))) == ["spark-0"]
    reason = simulate(*cluster, *driver(4))["spark-0"]["reason"]
    assert "its minResources has 4 nvidia.com/gpu, more than is free" in reason


def test_quota_keys_in_min_resources_are_ignored():
    quota_keys = {"requests.cpu": 10**6, "limits.cpu": 10**6, "count/pods": 10**6, "pods": 1}

    assert placed(simulate(*nodes(1), *gang("g", 1, min_resources=quota_keys))) == ["g-0"]


def test_min_resources_of_slices_is_not_taken_for_whole_cards():
    slices = gang("g", 4, gpu(4000), min_resources=gpu(16000, count=4))

    assert len(placed(simulate(shared_node("n"), *slices))) == 4


@pytest.mark.parametrize("cards", [11, 13], ids=["admitted", "not admitted"])
def test_min_resources_beyond_the_cluster_holds_no_room(cards):
    pods = simulate(*nodes(1, 10), *driver(cards), pod("later", gpu(count=10)))

    assert placed(pods) == ["later"]
    assert "more than the cluster has" in pods["spark-0"]["reason"]


# Sub-groups


def in_parts(*sizes, min_member=None, **policy):
    """Pods p<part>-<index>, in sub-groups that need two."""
    rule = {"name": "part", "subGroupSize": 2, "matchLabelKeys": ["part"], **policy}
    members = [
        member(f"p{part}-{index}", "g", CARD, labels={"part": str(part)})
        for part, size in enumerate(sizes)
        for index in range(size)
    ]
    return [pod_group("g", min_member, subGroupPolicy=[rule]), *members]


def test_sub_groups_start_whole_or_not_at_all():
    pods = simulate(*nodes(5), *in_parts(2, 2, 2, min_member=2))

    assert placed(pods) == ["p0-0", "p0-1", "p1-0", "p1-1"]


def test_gang_needs_room_for_its_minimum_of_sub_groups():
    assert placed(simulate(*nodes(3), *in_parts(2, 2, minSubGroups=2))) == []
    assert len(placed(simulate(*nodes(4), *in_parts(2, 2, minSubGroups=2)))) == 4


def test_gang_that_lacks_room_for_sub_groups_counts_their_pods():
    pods = simulate(*nodes(3), *in_parts(2, 2, minSubGroups=2))

    assert "needs room for 4 pods" in pods["p0-0"]["reason"]


def test_gang_waits_for_enough_whole_sub_groups():
    pods = simulate(*nodes(4), *in_parts(2, 1, minSubGroups=2))

    assert pods["p0-0"]["reason"] == "gang default/g needs 2 whole sub-groups of part, and has 1"


def test_sub_group_with_too_few_pods_waits_alone():
    pods = simulate(*nodes(4), *in_parts(1, 2, min_member=2))

    assert placed(pods) == ["p1-0", "p1-1"]
    assert pods["p0-0"]["reason"] == "gang default/g needs 2 pods of sub-group part/0, and has 1"


def test_pods_of_a_short_sub_group_do_not_make_up_the_gangs_minimum():
    pods = simulate(*nodes(4), *in_parts(2, 1, min_member=3))

    assert pods["p0-0"]["reason"] == "gang default/g needs 2 pods of sub-group part/1, and has 1"


# Held room


def test_later_pod_keeps_off_the_room_of_a_blocked_gang():
    pods = simulate(*nodes(2), running("other", "n0"), *gang("g", 2, CARD), pod("later", CARD))

    assert placed(pods) == []
    assert pods["g-0"]["reason"].endswith(HELD)
    assert "held" in pods["later"]["reason"]


def test_later_pods_use_all_that_cannot_delay_a_blocked_gang():
    cluster = [*nodes(2, 2), node("small", {GPU: 1}), running("other", "n0")]

    pods = simulate(
        *cluster, *gang("g", 2, gpu(count=2)), pod("card", CARD), pod("cpu", {"cpu": 1})
    )

    assert placed(pods) == ["card", "cpu"]
    assert pods["card"]["node"] == "small"


def test_room_is_held_where_the_fewest_pods_must_end():
    crowd = [running(f"crowd-{index}", "n0") for index in range(2)]
    cluster = [*nodes(2, 3), *crowd, running("loner", "n1")]

    pods = simulate(*cluster, *gang("g", 1, gpu(count=3)), pod("later", CARD))

    assert pods["later"]["node"] == "n0"


def test_only_the_first_blocked_gang_holds_room():
    cluster = [*nodes(2, 2), running("a", "n0"), running("b", "n1")]
    blocked = [*gang("first", 1, gpu(count=2)), *gang("second", 1, gpu(count=2))]

    pods = simulate(*cluster, *blocked, pod("x", CARD), pod("y", CARD))

    assert placed(pods) == ["x"]
    assert HELD not in pods["second-0"]["reason"]


@pytest.mark.parametrize(
    "hopeless",
    [
        gang("g", 3, CARD),
        gang("g", 1, gpu(count=2)),
        gang("g", 2, CARD, pod_options={"nodeSelector": {"kubernetes.io/hostname": "n0"}}),
        [volcano.queue("small", capability=CARD), *gang("g", 2, CARD, queue="small")],
    ],
    ids=["too many", "too large", "too choosy", "beyond its queue"],
)
def test_gang_that_could_never_fit_holds_nothing_and_says_so(hopeless):
    pods = simulate(*nodes(2), *hopeless, pod("x", CARD), pod("y", CARD))

    assert placed(pods) == ["x", "y"]
    assert pods["g-0"]["reason"].endswith(HOPELESS)


def test_gang_that_waits_for_quota_is_not_told_that_it_could_never_fit():
    cluster = [shared_node("n"), quota("q", {GPU_MEMORY: 8000}), pod("first", gpu(4000))]

    reason = simulate(*cluster, *gang("g", 2, gpu(4000)))["g-0"]["reason"]

    assert "has a quota of 8000 MiB" in reason
    assert HOPELESS not in reason


def test_gang_behind_a_hopeless_one_holds_room():
    gangs = [*gang("hopeless", 3, CARD), *gang("next", 2, CARD)]

    pods = simulate(*nodes(2), running("other", "n0"), *gangs, pod("later", CARD))

    assert placed(pods) == []
    assert pods["next-0"]["reason"].endswith(HELD)


def test_groups_without_enough_pods_hold_nothing():
    groups = [pod_group("empty", 1, min_resources=CARD), *gang("few", 1, CARD, min_member=2)]

    assert placed(simulate(*nodes(1), *groups, pod("later", CARD))) == ["later"]


def test_gang_that_is_cut_short_goes_before_a_pod_of_higher_priority():
    short = [pod_group("g", 2), member("g-0", "g", CARD, nodeName="n0"), member("g-1", "g", CARD)]
    important = pod("important", CARD, priority=100, preemptionPolicy="Never")

    assert placed(simulate(*nodes(2), important, *short)) == ["g-1"]


# Other ways to join


@pytest.mark.parametrize("label", [volcano.COSCHEDULING_LABEL, "pod-group.scheduling.sigs.k8s.io"])
def test_pods_join_a_group_of_scheduler_plugins_by_label(label):
    members = [pod(f"p{index}", CARD, labels={label: "g"}) for index in range(2)]
    group = volcano.coscheduling_group("g", 2)

    assert placed(simulate(*nodes(1), group, *members)) == []
    assert placed(simulate(*nodes(2), group, *members)) == ["p0", "p1"]


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "StatefulSet", "Job"])
@pytest.mark.parametrize("on_pods", [False, True], ids=["on itself", "on its pods"])
def test_workload_is_a_gang_by_an_annotation(kind, on_pods):
    workload = volcano.workload(kind, "w", 3, CARD, min_member=2, on_pods=on_pods)

    assert placed(simulate(*nodes(1), workload)) == []
    assert placed(simulate(*nodes(2), workload)) == ["w-0", "w-1"]


def test_workload_with_an_unreadable_minimum_waits_and_names_the_annotation():
    pods = simulate(*nodes(2), volcano.workload("Job", "w", 2, CARD, min_member="two"))

    assert placed(pods) == []
    assert volcano.GROUP_MIN_MEMBER in pods["w-0"]["reason"]


def test_example_of_teams_does_what_its_comments_say():
    pods = pods_by_name(allot("simulate", "-o", "json", REPOSITORY / "examples" / "teams")[0])

    assert {pods["train-0"]["node"], pods["train-1"]["node"]} == {"gpu-1", "gpu-2"}
    assert [name for name, each in pods.items() if not each["node"]] == ["chat-6"]
    assert "queue serving is capped at 6" in pods["chat-6"]["reason"]
