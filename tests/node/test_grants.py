"""Each container gets what the scheduler granted it, and nothing else. The tests share a node."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

import pytest

from testbed import hami, pod_resources, volcano
from testbed.api import pod_path
from testbed.device_plugin import RefusedError
from testbed.faults import Expire, Fail, Hold, Stall, match
from testbed.manifests import gpu, pod
from testbed.real_node import shell

from .tenants import (
    LIMITS,
    STAY,
    USAGE,
    allocate,
    bind_by_hand,
    folder_of,
    ids_of,
    memory_of,
    refusal_of,
    remove_all,
    report_of,
    reporter,
    slices_of,
    tenant,
)

POD_WATCH = match("GET", "/api/v1/pods", watch=True)
SLOTS = 40


@pytest.fixture(scope="module")
def shared(shared_cluster):
    cluster = shared_cluster
    cluster.small = cluster.gpus.add(memory_mib=10000)
    cluster.large = cluster.gpus.add(memory_mib=20000)
    cluster.proxy = cluster.start_proxy()
    cluster.agent = cluster.start_agent(f"--device-split-count={SLOTS}", via=cluster.proxy)
    cluster.wait_for_allocatable(2 * SLOTS)
    cluster.start()
    return cluster


@pytest.fixture
def cluster(shared):
    yield shared
    shared.proxy.heal()
    remove_all(shared)


def test_cards_of_different_sizes_hold_what_fits_them(cluster):
    cluster.place(tenant("big", 18000))
    cluster.refuse(tenant("too-big", 12000))
    cluster.place(tenant("whole"))

    assert slices_of(cluster, "big") == [hami.Grant(cluster.large.uuid, 18000, 0)]
    assert report_of(cluster, "whole") == ([cluster.small.uuid], [])


def test_every_kind_of_container_gets_its_own_grant_however_it_is_asked_for(cluster):
    early = [
        reporter(gpu(300), "setup", then="true"),
        reporter(gpu(400, cores=30), "sidecar") | {"restartPolicy": "Always"},
        reporter(gpu(500), "warm-up", then="true"),
    ]
    late = [
        shell(STAY, name="no-card"),
        reporter(gpu(1000), "first"),
        reporter(gpu(2000), "second"),
        reporter(gpu(3000, count=2), "pair"),
    ]
    expected = {"setup": [300], "sidecar": [400], "warm-up": [500], "first": [1000]}
    expected |= {"second": [2000], "pair": [3000, 3000]}

    cluster.place(pod("many", initContainers=early, containers=late))

    assert {name: memory_of(cluster, "many", name) for name in expected} == expected
    names = ("pair", "second", "sidecar", "first")
    ids = [ids_of(cluster, "many", name) for name in names]
    grants = [slices_of(cluster, "many", name) for name in names]
    assert [allocate(cluster, each)[0] for each in ids] == grants
    assert allocate(cluster, *ids) == grants


def test_a_pod_that_avoids_the_scheduler_is_refused_even_with_a_copied_record(cluster):
    copied = cluster.place(tenant("original", 1000))["metadata"]["annotations"]
    binding = {"metadata": {"name": "foreign"}, "target": {"name": cluster.node.name}}

    cluster.create(tenant("preset", 1000, nodeName=cluster.node.name))
    cluster.create(tenant("copy", 1000, nodeName=cluster.node.name, annotations=copied))
    cluster.create(tenant("foreign", 1000, schedulerName="other", annotations=copied))
    cluster.api.post(f"{pod_path('foreign')}/binding", binding)

    for name in ("preset", "copy", "foreign"):
        reason = f"allot refuses pod default/{name}: allot's scheduler granted it no card"
        assert reason in refusal_of(cluster, name)
        assert reason in cluster.wait_for_event(name, "CardsRefused")["message"]
    cluster.place(tenant("next", 2000))
    assert memory_of(cluster, "next") == [2000]


def test_a_record_that_is_edited_later_neither_changes_a_limit_nor_frees_a_card(cluster):
    bind_by_hand(cluster, "holder", cluster.small, 8000)
    original = slices_of(cluster, "holder")

    edited = hami.encode_record([hami.Grant(cluster.large.uuid, 20000, 0)])
    cluster.annotate_pod("holder", {hami.RECORD: edited})
    bind_by_hand(cluster, "one-too-many", cluster.small, 3000)

    assert "would be over-booked: 11000 MiB, of 10000" in refusal_of(cluster, "one-too-many")
    assert allocate(cluster, ids_of(cluster, "holder")) == [original]


def test_a_call_for_nobody_is_refused(cluster):
    with pytest.raises(RefusedError, match="no pod on this node is waiting for 3 of"):
        allocate(cluster, ["a", "b", "c"])


def test_a_call_outlasts_the_kubelets_rate_limit(cluster):
    cluster.place(tenant("crowded", 1000))
    grant, ids = slices_of(cluster, "crowded"), ids_of(cluster, "crowded")

    with ThreadPoolExecutor() as pool:
        refused = pool.submit(pod_resources.crowd, cluster.node.pod_resources / "kubelet.sock", 100)
        answers = [allocate(cluster, ids) for _ in range(3)]

    assert refused.result() > 0
    assert answers == [[grant]] * 3


def test_a_watch_that_lags_is_not_taken_at_its_word(cluster):
    cluster.place(tenant("twin", 1000))
    assert memory_of(cluster, "twin") == [1000]
    cluster.proxy.inject(Stall(POD_WATCH))

    cluster.place(tenant("unseen", 2000))
    assert memory_of(cluster, "unseen") == [2000]

    cluster.delete_pod("twin")
    cluster.place(tenant("twin", 3000))
    cluster.wait_for_pod_phase("twin", "Running")
    assert memory_of(cluster, "twin") == [3000]


def test_a_pod_that_is_deleted_during_an_expired_watch_leaves_its_card(cluster):
    cluster.place(tenant("holder", 18000))
    assert memory_of(cluster, "holder") == [18000]
    folder = folder_of(cluster, "holder")
    reconnect = cluster.proxy.inject(Hold(POD_WATCH))
    cluster.proxy.cut_watches(POD_WATCH)
    cluster.wait_for_hits(reconnect)

    cluster.delete_pod("holder")
    expiry = cluster.proxy.inject(Expire(POD_WATCH, times=1))
    reconnect.lift()

    cluster.wait_for_hits(expiry)
    cluster.until(lambda: not folder.exists(), "its folder to be removed")
    cluster.place(tenant("successor", 19000))
    assert memory_of(cluster, "successor") == [19000]


def test_a_pod_that_is_deleted_during_its_call_does_not_hold_up_the_next(cluster):
    question = cluster.proxy.inject(Hold(match("GET", pod_path("doomed"))))
    cluster.place(tenant("doomed", 20000))
    cluster.wait_for_hits(question)

    cluster.delete_pod("doomed")
    question.lift()
    cluster.place(tenant("heir", 19000))

    assert memory_of(cluster, "heir") == [19000]


def test_two_waiting_pods_get_their_own_limits_though_the_younger_is_asked_for_first(cluster):
    """The kubelet admits one pod at a time, so both wait while the call before theirs is held."""
    question = cluster.proxy.inject(Hold(match("GET", pod_path("in-the-way"))))
    cluster.place(tenant("in-the-way", 100))
    cluster.wait_for_hits(question)

    cluster.create(tenant("older", 1000, schedulingGates=[{"name": "example.com/later"}]))
    cluster.place(tenant("younger", 14000))
    cluster.remove_gates("older")
    cluster.wait_until_bound("older")
    question.lift()

    assert memory_of(cluster, "younger") == [14000]
    assert memory_of(cluster, "older") == [1000]


def test_a_pod_that_the_watch_has_shown_needs_no_other_answer_from_the_api_server(cluster):
    failure = cluster.proxy.inject(Fail(match("GET", pod_path("shown")), HTTPStatus.BAD_GATEWAY))

    cluster.place(tenant("shown", 1000))

    assert memory_of(cluster, "shown") == [1000]
    assert failure.hits


def test_a_static_pod_gets_no_card_and_is_in_no_other_pods_way(cluster):
    """The API server has no mirror of a pod whose namespace does not exist."""
    manifests = {
        cluster.node.static_pods / "plain.json": pod(
            "plain", containers=[shell(STAY)], namespace="absent"
        ),
        cluster.node.static_pods / "greedy.json": pod(
            "greedy", containers=[reporter(gpu(count=2))]
        ),
    }
    for path, manifest in manifests.items():
        draft = cluster.folder / path.name
        draft.write_text(json.dumps(manifest))
        shutil.move(draft, path)
    cluster.until(
        lambda: any(cluster.node.pod_logs.glob("absent_plain-*")), "the static pod to start"
    )
    cluster.until(lambda: "is waiting for 2 of" in cluster.agent.log(), "the other to be refused")

    cluster.place(tenant("beside", 2000))

    assert memory_of(cluster, "beside") == [2000]
    for path in manifests:
        path.unlink()


def test_a_container_cannot_change_its_limits_or_lead_the_clean_up_astray(cluster, tmp_path):
    (tmp_path / "precious").touch()
    litter = f"ln -s {tmp_path} {USAGE}/link; mkdir -p {USAGE}/{'deep/' * 200}"
    script = f"if true >{LIMITS}; then exit 1; fi; {litter}"
    cluster.place(pod("litterer", containers=[shell(script, gpu(1000))], restartPolicy="Never"))
    folder = folder_of(cluster, "litterer")

    cluster.wait_for_pod_phase("litterer", "Succeeded")

    cluster.until(lambda: not any(folder.parent.iterdir()), "its folder to be removed")
    assert (tmp_path / "precious").exists()


def test_forty_pods_at_once_each_get_their_own_card_and_limit(cluster):
    """They are a gang, so that their binds come in one burst."""
    sizes = {f"p{index}": 100 + 20 * index for index in range(40)}
    refused = cluster.agent.metric("allot_agent_allocations_total", result="refused")

    cluster.create(volcano.pod_group("all", len(sizes)))
    cluster.api.create_all(
        tenant(name, size, annotations={volcano.GROUP_NAME: "all"}) for name, size in sizes.items()
    )

    assert {name: memory_of(cluster, name)[0] for name in sizes} == sizes
    assert cluster.agent.metric("allot_agent_allocations_total", result="refused") == refused
