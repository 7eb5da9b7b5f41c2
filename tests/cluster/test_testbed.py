"""The other tests are only as good as the testbed's faults and checks, so these try them."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

import pytest

from testbed import audit, faults, programs
from testbed.api import ALL_PODS, NODES, Api, ApiError, pod_path
from testbed.hami import RECORD, Grant, encode_record
from testbed.kubelet import SimulatedKubelet
from testbed.manifests import SCHEDULER_NAME, container, gpu, node, pod, shared_node, sidecar
from testbed.metrics import series
from testbed.recount import Account, charge
from testbed.watch import Recorder, Watch

from .scenario import EVENTS, LONG_GRACE_SECONDS, MIB, empty, node_of
from .traffic import ANYTHING, BINDS, POD_LISTS, POD_WATCHES, WRITES

CARD = "GPU-n-0"


@pytest.fixture
def client(plane, proxy):
    """An API client that goes through the proxy."""
    api = Api(proxy.port, plane.authority.certificate, plane.tokens["admin"])
    with contextlib.closing(api):
        yield api


def binding(name, memory_mib):
    metadata = {"name": name, "annotations": {RECORD: encode_record([Grant(CARD, memory_mib)])}}
    return {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": "n"}}


def bind_new_pod(cluster, name, memory_mib):
    cluster.create(pod(name, gpu(memory_mib)))
    cluster.api.post(f"{pod_path(name)}/binding", binding(name, memory_mib))


def names_in(history):
    return [event.object["metadata"]["name"] for event in history]


def test_audit_finds_an_overbooking_bind_even_after_its_pod_has_gone(cluster):
    cluster.create(shared_node("n"))
    bind_new_pod(cluster, "first", 10000)
    bind_new_pod(cluster, "second", 10000)
    assert len(audit.overbooked(cluster.api.items(NODES), cluster.api.items(ALL_PODS))) == 1
    cluster.delete_pod("second")
    bind_new_pod(cluster, "third", 6000)

    with pytest.raises(AssertionError, match=r"after binding second.* 20000 booked of 16000"):
        cluster.check_promises()

    assert len(cluster.overbooking_binds()) == 1
    cluster.check_promises = lambda: None  # They were broken on purpose.


def test_audit_finds_missing_and_leaked_bookings_in_metrics(cluster):
    def findings(reported):
        return audit.misreported(reported, cluster.api.items(NODES), cluster.api.items(ALL_PODS))

    cluster.create(shared_node("n"))
    bind_new_pod(cluster, "p", 1000)
    right = {
        series("allot_card_memory_booked_bytes", node="n", card=CARD): 1000 * MIB,
        series("allot_card_slots_booked", node="n", card=CARD): 1,
        series("allot_node_booked", node="n", resource="nvidia.com/gpu"): 1,
        series("allot_node_booked", node="n", resource="pods"): 1,
        series(
            "allot_quota_booked", namespace="default", vendor="NVIDIA", resource="memory_mib"
        ): 1000,
    }
    assert findings(right) == []
    assert len(findings({})) == 4

    cluster.delete_pod("p")
    assert len(findings(right)) == len(right)


def test_recount_runs_init_containers_beside_earlier_sidecars_only(cluster):
    steps = [sidecar("a", {"cpu": 1}), container("b", {"cpu": 8}), sidecar("c", {"cpu": 2})]

    created = cluster.api.create(pod("p", {"cpu": "500m"}, initContainers=steps, nodeName="n"))

    assert charge(created)[Account("n", "cpu")] == 9000


def test_held_request_lands_after_its_client_has_gone(cluster, proxy, client):
    cluster.create(shared_node("n"), pod("p", gpu(1000)))
    late = proxy.inject(faults.Hold(BINDS))
    with contextlib.closing(client.connect()) as connection:
        headers = client.headers | {"Content-Type": "application/json"}
        connection.request("POST", f"{pod_path('p')}/binding", json.dumps(binding("p", 1)), headers)
        cluster.wait_for_hits(late)
    assert node_of(cluster.pod("p")) is None

    late.lift()

    cluster.wait_until_bound("p")


def test_failed_request_never_reaches_the_server(cluster, proxy, client):
    proxy.inject(faults.Fail(ANYTHING, HTTPStatus.BAD_GATEWAY, times=1))

    with pytest.raises(ApiError, match=r"^502"):
        client.create(pod("p"))

    assert client.items(ALL_PODS) == []


def test_request_whose_reply_is_dropped_takes_effect(cluster, proxy, client):
    proxy.inject(faults.DropReply(WRITES))

    with pytest.raises(ConnectionError):
        client.create(pod("p"))

    assert len(cluster.unbound_pods()) == 1


def test_held_reply_is_stale_when_it_arrives(cluster, proxy, client):
    stale = proxy.inject(faults.HoldReply(POD_LISTS))
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(client.items, ALL_PODS)
        cluster.wait_for_hits(stale)
        cluster.create(pod("p"))
        stale.lift()

    assert listing.result() == []


def test_truncated_reply_is_well_framed_but_not_json(proxy, client):
    proxy.inject(faults.Truncate(POD_LISTS))

    with pytest.raises(json.JSONDecodeError):
        client.items(ALL_PODS)


def test_expired_watch_ends_with_an_error_event(proxy, client):
    version = client.create(pod("p"))["metadata"]["resourceVersion"]
    proxy.inject(faults.Expire(POD_WATCHES))

    with pytest.raises(ApiError, match=r"^410"):
        next(iter(Watch(client, ALL_PODS, version)))


def test_cut_reaches_a_watch_that_has_yet_to_be_answered(cluster, proxy, client):
    def cut_in_passing(request):
        if POD_WATCHES(request) and not proxy.cuts:
            proxy.cut_watches()
        return False

    proxy.inject(faults.SmallPages(cut_in_passing))  # The last kind to be asked on the way up.

    with Recorder(client, ALL_PODS):
        cluster.until_equal(lambda: len(proxy.seen(POD_WATCHES)), 2)


def test_watch_loses_and_repeats_nothing_across_silence_stalls_and_cuts(cluster, proxy, client):
    silence = proxy.inject(faults.Silence(POD_WATCHES))
    with Recorder(client, ALL_PODS) as recorder:
        cluster.wait_for_hits(silence)
        stall = proxy.inject(faults.Stall(POD_WATCHES))
        cluster.create(pod("a"))
        silence.lift()
        cluster.wait_for_hits(stall)
        stall.lift()
        assert names_in(recorder.history()) == ["a"]

        reconnect = proxy.inject(faults.Hold(POD_WATCHES))
        proxy.cut_watches()
        cluster.wait_for_hits(reconnect)
        cluster.create(pod("b"))
        reconnect.lift()
        assert names_in(recorder.history()) == ["a", "b"]


def test_simulated_kubelet_runs_and_removes_what_kube_scheduler_binds(cluster):
    with cluster.plane.start_kube_scheduler(SCHEDULER_NAME), SimulatedKubelet(cluster.api):
        cluster.create(node("n"))
        cluster.place(pod("p"))
        cluster.until_equal(lambda: cluster.pod("p")["status"]["phase"], "Running")

        cluster.delete_pod("p", LONG_GRACE_SECONDS)

        cluster.until_equal(cluster.bound_pods, [])


def test_interrupted_install_does_not_count_and_the_error_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    toolset = programs.Toolset("the sample tier", "sample", ("tool=1.2",), {"tool": "1.2"})
    tool = toolset.prefix / "bin" / "tool"
    tool.parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\necho tool 1.2.3\n")
    tool.chmod(0o755)
    assert programs.locate(toolset) == {"tool": tool}

    toolset.unfinished_marker.touch()

    with pytest.raises(
        programs.TierUnavailableError, match=r"the sample tier.*micromamba.*tool 1.2"
    ):
        programs.locate(toolset)


def test_emptying_leaves_no_event_for_the_next_test_to_find(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.place_canary()
    cluster.stop(allot)

    empty(cluster.plane)

    assert cluster.api.items(EVENTS) == []
