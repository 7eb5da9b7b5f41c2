"""allot doctor: every finding, and a cluster with none."""

from datetime import UTC, datetime

import pytest

from testbed import hami, jobs, volcano
from testbed.api import pod_path
from testbed.manifests import AGENT_ANNOTATION, cards, gpu, node, pod, shared_node
from testbed.processes import reserve_port

from .busy import tenant
from .looking import Looker, scheduler_pod, tenant_of, wait_for_right
from .scenario import leader_election

SYSTEM = "allot-system"
DAEMON_SET = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "1"}


@pytest.fixture
def looker(batch_cluster):
    return Looker(batch_cluster)


def findings(looker, *flags):
    """The messages by code. Each finding must say how to fix it."""
    report = looker.json("doctor", *flags, status=1)
    assert all(each["fix"] for each in report["findings"])
    failed = {each["name"] for each in report["checks"] if each["state"] == "failed"}
    assert failed == {each["check"] for each in report["findings"]}
    return {f["code"]: [item["message"] for item in f["items"]] for f in report["findings"]}


def run_replica(cluster, name, *flags, **spec):
    cluster.create(scheduler_pod(name, *flags, namespace=cluster.namespace(SYSTEM), **spec))
    cluster.api.patch(f"{pod_path(name, SYSTEM)}/status", {"status": {"phase": "Running"}})


def test_a_cluster_at_work_has_no_findings(batch_cluster, looker):
    cluster = batch_cluster
    looker.run("kubectl apply -f deploy/rbac.yaml")
    wait_for_right(cluster, f"system:serviceaccount:{SYSTEM}:allot-scheduler", "nodes")
    for name in "ab":
        run_replica(cluster, name, "--leader-elect", serviceAccountName="allot-scheduler")
    daemon = pod("daemon", nodeName="n", schedulerName="default-scheduler")
    daemon["metadata"]["ownerReferences"] = [DAEMON_SET | {"controller": True}]
    web = pod("web", nodeName="cpu-only", schedulerName="default-scheduler")
    cluster.create(shared_node("n"), node("cpu-only"), daemon, web)
    cluster.start(*leader_election(), "--leader-elect-resource-name", "allot")
    cluster.place(pod("fits", gpu(1000)))
    cluster.refuse(pod("waits", gpu(20000)))
    cluster.wait_for_event("fits", "Scheduled")

    lines = looker.text("doctor", "--patience", "0s").splitlines()

    assert [line.split()[0] for line in lines[:-2]] == ["ok"] * 10
    assert "you and the scheduler have the rights needed" in lines[0]
    assert lines[-1] == "No findings."


def test_it_finds_what_is_wrong_with_nodes_and_records(batch_cluster, looker):
    other_plugin, stopped = shared_node("hami"), shared_node("stopped")
    del other_plugin["metadata"]["annotations"][AGENT_ANNOTATION]
    stopped["status"]["allocatable"]["nvidia.com/gpu"] = "0"
    batch_cluster.create(
        other_plugin,
        stopped,
        node("stock", gpu(count=2)),
        node("bare", labels={"nvidia.com/gpu.present": "true"}),
        shared_node("garbled", annotations={hami.INVENTORY: "[{"}),
        shared_node("sick", cards("sick", healthy=False)),
        *(shared_node(name) for name in ("closed", "full")),
        tenant("spoilt", "closed", 0, 1000, annotations={hami.RECORD: "nonsense"}),
        *(tenant(name, "full", 0, 9000) for name in "ab"),
        volcano.queue("orphan", parent="gone"),
        volcano.queue("greedy", capability={"cpu": 1}, guarantee={"cpu": 2}),
        pod("ignored"),
        jobs.job("forgotten", jobs.task("worker", 1)),
    )

    found = findings(looker, "--patience", "0s")

    assert found.pop("NoAgent") == [
        "bare is labelled as having cards, and offers none",
        "hami has another plugin",
        "stock has another plugin, which gives only whole cards",
    ]
    malformed, orphan = found.pop("MalformedObject")
    assert malformed.startswith("Queue greedy: spec.guarantee.resource.cpu")
    assert orphan == "Queue orphan has the parent gone, which does not exist"
    starts = {
        "AgentDown": "stopped",
        "UnreadableInventory": "garbled: metadata.annotations",
        "UnreadableRecord": "default/spoilt on closed: metadata.annotations",
        "OverBooked": "full: card GPU-full-0 is short: its pods hold 18000 of 16000 MiB",
        "UnhealthyCards": "sick, card 0 (GPU-sick-0)",
        "PodsUnanswered": "default/ignored, for scheduler allot, has waited ",
        "JobsUnanswered": "default/forgotten has waited ",
    }
    assert found.keys() == starts.keys()
    for code, (message,) in found.items():
        assert message.startswith(starts[code])
    lenient = findings(looker, "--patience", "1h", "--ignore", "OverBooked")
    assert starts.keys() - lenient.keys() == {"PodsUnanswered", "JobsUnanswered", "OverBooked"}


def test_the_fix_for_shared_nodes_ends_the_finding(batch_cluster, looker):
    batch_cluster.create(shared_node("n"))
    batch_cluster.create(*(pod(name, nodeName="n", schedulerName="volcano") for name in "ab"))

    (finding,) = looker.json("doctor", status=1)["findings"]

    assert finding["code"] == "SharedNodes"
    assert finding["items"][0]["message"] == "n has default/a of volcano, and 1 more"
    looker.allot("doctor", "--scheduler-name", "volcano")
    assert "skip  sharing     SharedNodes is ignored" in looker.text(
        "doctor", "--ignore=SharedNodes"
    )
    looker.run(finding["items"][0]["command"])
    looker.allot("doctor")


def test_it_finds_rivals_by_their_events_and_leases(batch_cluster, looker):
    cluster = batch_cluster
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
    lease |= {"metadata": {"name": "volcano"}, "spec": {"holderIdentity": "vc-1", "renewTime": now}}
    leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
    cluster.api.post(f"{leases}?fieldManager=vc-scheduler", lease)
    assert findings(looker, "--scheduler-name", "volcano")["RivalScheduler"] == [
        "under the name volcano, vc-scheduler holds the Lease default/volcano as vc-1"
    ]

    cluster.create(node("n"))
    cluster.start_kube_scheduler("allot")
    cluster.create(pod("p"))
    cluster.wait_for_event("p", "Scheduled")

    (rival,) = findings(looker)["RivalScheduler"]
    assert rival.startswith("under the name allot, kube-scheduler bound pod default/p ")


def test_it_finds_what_is_wrong_with_the_schedulers_pods(batch_cluster, looker):
    batch_cluster.create(scheduler_pod("pending", namespace=batch_cluster.namespace(SYSTEM)))
    found = findings(looker)
    assert found["SchedulerDown"] == [f"pod {SYSTEM}/pending"]
    assert found["SchedulerForbidden"][0].startswith(
        f"{SYSTEM}/default may not create pods/binding"
    )

    for name in "ab":
        run_replica(batch_cluster, name, "--leader-elect=false")

    found = findings(looker)
    assert found.keys() == {"SchedulerForbidden", "NoLeaderElection"}
    assert found["NoLeaderElection"] == [f"2 pods run in namespace {SYSTEM}"]


def test_what_it_may_not_see_is_a_finding_and_never_ok(batch_cluster):
    report = tenant_of(batch_cluster, "default").json("doctor", status=1)

    assert [each["code"] for each in report["findings"]] == ["UserForbidden"]
    assert report["findings"][0]["items"][0]["message"].startswith("nodes, pods, ")
    assert [each["name"] for each in report["checks"] if each["state"] == "ok"] == ["crds"]


def test_it_says_what_to_do_when_the_server_does_not_answer(looker):
    _, errors = looker.allot("doctor", "--master", f"https://127.0.0.1:{reserve_port()}", status=1)

    assert "no answer from https://127.0.0.1" in errors
    assert "Fix: make `kubectl get nodes` work" in errors


def test_it_names_the_kinds_that_are_not_defined(cluster):
    missing = findings(Looker(cluster))["MissingCRDs"]

    assert len(missing) == len(volcano.COLLECTIONS) - 1  # The coscheduling kind is not ours.
    assert "Queue of scheduling.volcano.sh/v1beta1" in missing
