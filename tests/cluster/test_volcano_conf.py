"""In the place of Volcano's scheduler: its configuration, its command line and its metrics."""

import re
from http import HTTPStatus

import pytest

from testbed import LOOPBACK, metrics, volcano
from testbed.allot import binary
from testbed.extender_client import ExtenderClient
from testbed.manifests import GPU, gpu, node, pod, shared_node
from testbed.processes import reserve_port
from testbed.volcano import gang, queue, scheduler_conf

from .scenario import is_terminating, node_of

ONE = {GPU: 1}
TOO_MUCH = {"min_resources": {GPU: 100}}
UNCHECKED = scheduler_conf("allocate")  # Without enqueue, which checks minResources.


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


def wait_for_log(cluster, allot, text):
    cluster.until(lambda: text in allot.log(), f"the log to say {text}")


def test_a_reload_lets_a_waiting_gang_preempt_and_names_what_has_no_effect(cluster):
    cluster.create(node("n", {GPU: 2}), pod("old", {GPU: 2}, nodeName="n"))
    allot = cluster.start(*cluster.conf_flags(scheduler_conf(metrics={"type": "prometheus"})))
    urgent = cluster.priority_class(30, "PreemptLowerPriority")
    cluster.refuse_gang(gang("g", 2, ONE, priorityClassName=urgent))
    assert not is_terminating(cluster.pod("old"))

    cluster.conf_flags(scheduler_conf("allocate, preempt, shuffle"))

    cluster.until(lambda: is_terminating(cluster.pod("old")), "old to be evicted")
    assert re.findall("with no effect: (.*)", allot.log()) == ["key metrics", "action shuffle"]


def test_a_file_is_followed_through_a_link_that_is_swapped_as_a_kubelet_does(cluster):
    for version, text in {"first": scheduler_conf(), "second": UNCHECKED}.items():
        (cluster.folder / version).mkdir()
        (cluster.folder / version / "conf").write_text(text)
        (cluster.folder / f"to-{version}").symlink_to(version)
    (cluster.folder / "to-first").replace(cluster.folder / "..data")
    (cluster.folder / "conf").symlink_to("..data/conf")
    cluster.create(node("n"), volcano.pod_group("g", 1, **TOO_MUCH))
    cluster.start("--scheduler-conf", cluster.folder / "conf")
    cluster.wait_for_phase("g", "Pending")

    (cluster.folder / "to-second").replace(cluster.folder / "..data")

    cluster.wait_for_phase("g", "Inqueue")


def test_the_overcommit_factor_decides_what_is_admitted(cluster):
    def conf(factor):
        plugin = {"name": "overcommit", "arguments": {"overcommit-factor": factor}}
        return cluster.conf_flags(scheduler_conf(plugins=[plugin]))

    cluster.create(node("n", {GPU: 4}), volcano.pod_group("g", 1, min_resources={GPU: 6}))
    cluster.start(*conf(1.4))
    cluster.wait_for_phase("g", "Pending")

    conf("1.5")

    cluster.wait_for_phase("g", "Inqueue")


def test_a_bad_or_vanished_file_leaves_the_last_good_one_in_force(cluster):
    cluster.create(node("n"))
    flag, file = cluster.conf_flags(UNCHECKED)
    allot = cluster.start(flag, file)

    cluster.conf_flags(scheduler_conf("enqueue, allocate, premept"))
    wait_for_log(cluster, allot, "unknown action")
    cluster.place_gang(gang("after-bad", 1, **TOO_MUCH))
    file.unlink()
    wait_for_log(cluster, allot, "No such file")
    cluster.place_gang(gang("after-loss", 1, **TOO_MUCH))

    cluster.conf_flags(scheduler_conf())
    wait_for_log(cluster, allot, "reloaded")
    cluster.refuse_gang(gang("after-mending", 1, **TOO_MUCH), "minResources")
    assert allot.log().count("the last good configuration stays in force") == 2


def test_it_runs_as_vc_scheduler_with_the_command_line_of_volcanos_chart(cluster):
    link = cluster.folder / "vc-scheduler"
    link.symlink_to(binary())
    cluster.namespace("volcano-system")
    cluster.create(node("a-other"), node("served", labels={"pool": "batch"}))
    scraper, prober = ExtenderClient(reserve_port()), ExtenderClient(reserve_port())
    moot = ["--kube-api-qps=2000", "--kube-api-burst=2000", "--schedule-period=1s"]
    moot += ["--node-worker-threads=20"]
    allot = cluster.start(
        "--logtostderr",
        f"--scheduler-conf={cluster.conf_flags(scheduler_conf())[1]}",
        "--enable-healthz=true",
        f"--healthz-address={LOOPBACK}:{prober.port}",
        "--enable-metrics=true",
        f"--listen-address={LOOPBACK}:{scraper.port}",
        "--node-selector=pool:batch",
        *moot,
        "-v=3",
        "2>&1",
        program=[link],
    )

    cluster.create(pod("not-volcanos"))
    placed = cluster.place_gang(gang("g", 2, pod_options={"schedulerName": "volcano"}))

    assert set(placed.values()) == {"served"}
    assert node_of(cluster.pod("not-volcanos")) is None
    assert cluster.lease("volcano", "volcano-system")["spec"]["holderIdentity"]
    assert prober.request("/healthz").status == HTTPStatus.OK
    assert prober.request("/metrics").status == HTTPStatus.NOT_FOUND
    assert "volcano_queue_weight" in scraper.request("/metrics").text
    assert [allot.log().count(flag.partition("=")[0]) for flag in moot] == [1] * len(moot)


def families_of(text):
    """The declared family of each sample, once for each run of samples. Fails if one has none."""
    families = []
    for line in text.splitlines():
        if line.startswith("# TYPE"):
            _, _, family, kind = line.split()
            families.append(family)
            endings = "(_bucket|_sum|_count)" if kind == "histogram" else ""
        elif not line.startswith("#"):
            assert re.match(families[-1] + endings + "[ {]", line)
    return families


def test_volcanos_metrics_are_valid_and_show_queues_gangs_and_cards(cluster):
    cluster.create(shared_node("n"), volcano.vgpu_node("v", unschedulable=True))
    cluster.create(queue("team", weight=3, capability={"cpu": 8}))
    cluster.create(*gang("runs", 2, {**gpu(4000), "cpu": 1, "memory": "1Ki"}, queue="team"))
    # Namesakes in another namespace and of another kind, and a name that must be escaped.
    for namespace in ("default", cluster.namespace("elsewhere")):
        cluster.create(*gang("waits", 3, {"cpu": 100}, namespace=namespace))
    cluster.create(volcano.coscheduling_group("waits", 2))
    cluster.create(pod("peer", labels={volcano.COSCHEDULING_LABEL: "waits"}))
    cluster.create(pod("odd", annotations={volcano.QUEUE_NAME: 'a"b\\c\nd'}))
    allot = cluster.start()
    team = {"queue_name": "team"}
    cluster.wait_for_metric(allot, 1, "volcano_queue_pod_group_running_count", **team)

    text = allot.get("/metrics")[1]

    families = families_of(text)
    assert len(families) == len(set(families))
    expected = [
        ("queue_weight", team, 3),
        ("queue_share", team, 1),
        ("queue_overused", team, 0),
        ("queue_allocated_milli_cpu", team, 2000),
        ("queue_request_memory_bytes", team, 2048),
        ("queue_capacity_milli_cpu", team, 8000),
        ("queue_allocated_scalar_resources", team | {"resource": GPU}, 500),
        ("queue_allocated_scalar_resources", team | {"resource": "pods"}, 2),
        ("job_share", {"job_ns": "default", "job_id": "runs"}, 0.25),
        ("unschedule_job_count", {}, 3),
        ("schedule_attempts_total", {"result": "scheduled"}, 2),
        ("task_scheduling_latency_milliseconds_count", {"stage": "Assumed"}, 2),
        ("e2e_job_scheduling_latency_milliseconds_bucket", {"le": "+Inf"}, 1),
        ("vgpu_device_memory_limit", {"devID": "GPU-v-0", "NodeName": "v"}, 16000),
    ]
    found = metrics.parse(text)
    assert [
        (name, labels, found.get(metrics.series(f"volcano_{name}", **labels)))
        for name, labels, _ in expected
    ] == expected
