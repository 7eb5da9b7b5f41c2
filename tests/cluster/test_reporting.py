"""What allot tells people: conditions, Events, health, metrics and logs."""

import json
from datetime import datetime
from http import HTTPStatus

from testbed.allot import SCHEDULER
from testbed.faults import Hold
from testbed.manifests import cards, gpu, node, pod, shared_node

from .scenario import SHORT_WATCHES
from .traffic import BINDS, POD_LISTS, POD_WATCHES, WRITES

CHURN_ROUNDS = 5
IDLE_WATCH_ROUNDS = 3


def writes_about(proxy, pod_name):
    return [w for w in proxy.seen(WRITES) if pod_name in w.path or pod_name.encode() in w.body]


def test_waiting_pod_gets_counts_and_figures_in_its_condition_and_event(cluster):
    taint = {"key": "k", "value": "v", "effect": "NoSchedule"}
    for name in (f"small-{index}" for index in range(8)):
        cluster.create(shared_node(name, cards(name, memory_mib=14336)))
    for name in (f"large-{index}" for index in range(4)):
        cluster.create(shared_node(name, cards(name, memory_mib=81920), taints=[taint]))
    cluster.start()

    condition = cluster.refuse(
        pod("p", gpu(20000)),
        "0/12 nodes",
        "8 have no card with 20000 MiB free (largest 14336)",
        "4 are tainted k=v:NoSchedule",
    )

    event = cluster.wait_for_event("p", "FailedScheduling")
    assert (event["type"], event["message"]) == ("Warning", condition["message"])
    assert event["involvedObject"]["uid"] == cluster.pod("p")["metadata"]["uid"]


def test_bound_pod_gets_an_event_that_names_its_node(cluster):
    cluster.create(shared_node("the-node"))
    cluster.start()
    cluster.place(pod("p", gpu(1000)))

    event = cluster.wait_for_event("p", "Scheduled")

    assert event["type"] == "Normal"
    assert "the-node" in event["message"]


def test_reason_is_written_once_despite_churn_and_a_restart(cluster, proxy):
    cluster.create(shared_node("n"))
    allot = cluster.start(via=proxy)
    cluster.refuse(pod("oversized", gpu(20000)), "1 has no card with 20000 MiB free")
    cluster.wait_for_event("oversized", "FailedScheduling")

    for round_number in map(str, range(CHURN_ROUNDS)):
        cluster.patch_node("n", metadata={"labels": {"round": round_number}})
        cluster.annotate_pod("oversized", {"round": round_number})
        cluster.delete_pod(cluster.place_canary())
    cluster.restart(allot, via=proxy)
    cluster.refuse(pod("later", gpu(30000)))
    cluster.wait_for_event("later", "FailedScheduling")

    written = [write.path.rpartition("/")[-1] for write in writes_about(proxy, "oversized")]
    assert sorted(written) == ["events", "status"]


def test_reason_is_rewritten_when_it_changes(cluster):
    cluster.create(shared_node("n"))
    cluster.start()
    cluster.refuse(pod("p", gpu(20000)), "no card with 20000 MiB free")

    cluster.cordon("n")

    cluster.wait_until_refused("p", "cordoned")
    cluster.until(
        lambda: any("cordoned" in e["message"] for e in cluster.events("p", "FailedScheduling")),
        "an Event with the new reason",
    )


def test_idle_cluster_sees_no_writes_and_no_lists(cluster, proxy):
    cluster.create(shared_node("n"))
    allot = cluster.start(*SHORT_WATCHES, via=proxy)
    cluster.refuse(pod("waiting", gpu(20000)))
    cluster.wait_for_event("waiting", "FailedScheduling")
    cluster.place_canary()
    writes = proxy.seen(WRITES)

    cluster.wait_for_requests(proxy, POD_WATCHES, IDLE_WATCH_ROUNDS)

    assert proxy.seen(WRITES) == writes
    assert allot.metric("allot_api_writes_total") == len(writes)
    assert allot.metric("allot_lists_total", resource="pods") == 1


def test_process_is_healthy_at_once_but_ready_only_when_loaded(cluster, proxy):
    slow_list = proxy.inject(Hold(POD_LISTS))
    allot = cluster.launch("--kubeconfig", cluster.kubeconfig(via=proxy, role=SCHEDULER))
    cluster.wait_for_hits(slow_list)

    cluster.until_equal(lambda: allot.status_of("/healthz"), HTTPStatus.OK)
    assert allot.status_of("/readyz") == HTTPStatus.SERVICE_UNAVAILABLE
    assert allot.status_of("/elsewhere") == HTTPStatus.NOT_FOUND

    slow_list.lift()
    allot.wait_until_ready()


def test_metrics_follow_a_pod_from_waiting_to_bound(cluster, proxy):
    def pods_by_state():
        return [allot.metric("allot_pods", state=s) for s in ("waiting", "reserved", "bound")]

    slow_bind = proxy.inject(Hold(BINDS))
    allot = cluster.start(via=proxy)
    cluster.refuse(pod("p", {"cpu": "250m"}))
    assert pods_by_state() == [1, 0, 0]

    cluster.create(node("n", {"cpu": "1500m"}))
    cluster.wait_for_hits(slow_bind)
    assert pods_by_state() == [0, 1, 0]
    assert allot.metric("allot_node_booked", node="n", resource="cpu") == 0.25
    assert allot.metric("allot_node_allocatable", node="n", resource="cpu") == 1.5

    slow_bind.lift()
    cluster.until_equal(pods_by_state, [0, 0, 1])
    cluster.wait_for_metric(allot, 1, "allot_binds_total", result="ok")
    assert allot.metric("allot_leader") == 1


def test_json_log_is_one_object_a_line(cluster):
    awkward = {"hami.io/node-nvidia-register": '"quoted"\\\n\ttext'}
    cluster.create(node("n"), shared_node("odd", annotations=awkward))
    allot = cluster.start("--log-format", "json", "--log-level", "debug")
    cluster.place_canary()
    cluster.stop(allot)

    records = [json.loads(line) for line in allot.log().splitlines()]

    assert records
    for record in records:
        assert datetime.fromisoformat(record["time"]).tzinfo
        assert record["level"] in {"debug", "info", "warn", "error"}
        assert record["msg"]


def test_error_level_keeps_an_uneventful_run_silent(cluster):
    cluster.create(node("n"))
    allot = cluster.start("--log-level", "error")
    cluster.place_canary()
    cluster.stop(allot)

    assert allot.log() == ""
