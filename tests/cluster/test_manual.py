"""The commands and manifests that docs/ shows, run as a reader would.

Each test unpacks all the commands of its pages, so a new block cannot go unnoticed. Those of
install.md are run in tests/release and tests/node.
"""

import contextlib
import json
import re

import pytest

from testbed import LOOPBACK, hami, jobs, traces, volcano
from testbed.api import NODES
from testbed.gpus import T4, Gpus
from testbed.manifests import GPU, cards, gpu, node, pod, shared_node
from testbed.manual import Page, Shell
from testbed.processes import reserve_port

from . import busy
from .scenario import remove, scheduled_condition


@pytest.fixture
def cluster(job_cluster):
    return job_cluster


@pytest.fixture
def shell(cluster):
    return Shell(cluster.folder / "home", cluster.kubeconfig())


def on_a_free_port(script, port):
    assert port in script
    return script.replace(port, f"{LOOPBACK}:{reserve_port()}")


def lines_of(block):
    return [line.partition("#")[0].strip() for line in block.splitlines()]


def test_looking_and_troubleshooting_show_what_is_printed(cluster):
    busy.create(cluster)
    cluster.start()
    cluster.until(lambda: scheduled_condition(cluster.pod("eval", "ml")), "a verdict")
    shell = Shell(cluster.folder / "home", cluster.kubeconfig(namespace="ml"))

    for command, shown in Page("looking.md").transcripts():
        printed = shell.run(command, COLUMNS="80")
        # Other tests leave PriorityClasses behind.
        assert re.sub(r"  \d\. set priorityClassName.*\n.*\n", "", printed) == shown
    ((doctor, shown),) = Page("troubleshooting.md").transcripts()
    assert shell.run(doctor, status=1, COLUMNS="80") == shown

    top, why = Page("looking.md").commands()
    *once, watch = lines_of(top)
    assert all(shell.run(line) for line in (*once, *lines_of(why)))
    with shell.running(watch) as output:
        cluster.until(lambda: "gpu-1" in output(), "a frame")
    (with_kubectl,) = Page("troubleshooting.md").commands()
    assert "0/2 nodes" in shell.run(with_kubectl)


def test_the_manifests_of_gpus_gangs_and_queues(cluster, shell):
    (slice_pod,) = Page("gpus.md").blocks("yaml")
    (queue,) = Page("queues.md").blocks("yaml")
    group, member = Page("gangs.md").blocks("yaml", "Gangs")[0].split("---\n")
    manifests = [slice_pod, queue, group, *Page("cron-and-flows.md").blocks("yaml")]
    (shell.home / "all.yaml").write_text("---\n".join(manifests))
    cluster.create(shared_node("n", cards("n", 5)))
    shell.run("kubectl create -f all.yaml")
    cluster.start()

    ((grant,),) = hami.grants_of(cluster.wait_until_bound("model"))
    assert (grant.memory_mib, grant.cores) == (6000, 30)
    joining = dict(re.findall(r"annotations: \{(\S+): (\S+)\}", member))
    cluster.create(*(pod(f"p{index}", gpu(), annotations=joining) for index in range(3)))
    cluster.wait_until_gang_refused("train")
    cluster.create(pod("p3", gpu(), annotations=joining))
    cluster.wait_until_gang_bound("train", 4)
    cluster.until_equal(lambda: cluster.queues()["research"]["status"]["allocated"].get(GPU), "4")


def test_jobs_and_their_commands(cluster, shell):
    (first_job,) = Page("jobs.md").commands()
    (commands,) = Page("commands.md").commands()
    cluster.create(node("n", gpu(count=4)), volcano.queue("research"))
    # The kinds are there, and to change them would make other tests wait for the API server.
    first_job = first_job.replace("deploy/chart/crds/", "deploy/chart/crds/ --dry-run=server")

    with shell.running(first_job) as output:
        cluster.until(lambda: re.search(r"^hello ", output(), re.MULTILINE), "the list")
        cluster.wait_for_pod("hello-worker-1")
        cluster.wait_until_bound("hello-worker-1")
        cluster.api.delete(jobs.job_path("hello"))
        shell.run(commands)
        cluster.wait_for_queue("research", state="Closed")

    assert "hello" in shell.run("vcctl job list")


def test_simulate_and_the_dashboard(cluster, shell):
    with_a_dump, with_teams, with_a_trace = Page("simulate.md").commands()
    (dashboard,) = Page("dashboard.md").commands()
    live, as_a_file = lines_of(dashboard)
    cluster.create(shared_node("n"))
    (shell.home / "job.yaml").write_text(json.dumps(pod("p", gpu(1000))))
    traces.write(shell.home / "nodes.csv", traces.Node._fields, [traces.Node("n", gpu=1)])
    traces.write(shell.home / "pods.csv", traces.Pod._fields, [traces.Pod("p", gpu_milli=500)])

    assert "default/p (1000)" in shell.run(with_a_dump)
    assert "placed" in shell.run(with_teams)
    assert "best-fit" in shell.run(with_a_trace)
    assert (shell.home / "packing.svg").exists()
    shell.run(as_a_file)
    assert "a100-1" in (shell.home / "cluster.html").read_text()
    with shell.running(f"{live} --listen {LOOPBACK}:0") as output:
        cluster.until(lambda: "The dashboard is at" in output(), "its address")


def test_migration(cluster, shell):
    (rehearsal,) = Page("from-hami.md").commands()
    scheduler, controller = Page("from-volcano.md").commands()
    before, after = Page("migration.md").commands()
    metadata = {"name": "hami-scheduler-device", "namespace": "kube-system"}
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    config["data"] = {"device-config.yaml": "nvidia: {defaultMemory: 1234}"}
    (shell.home / "volcano-scheduler.conf").write_text(volcano.scheduler_conf("enqueue, allocate"))
    cluster.create(shared_node("n"), pod("p", gpu(), schedulerName="volcano"), config)

    with contextlib.ExitStack() as cleanup:
        cleanup.callback(remove, cluster.api, config)
        assert "default/p (1234)" in shell.run(rehearsal)
        assert "1 placed" in shell.run(before)
        cleanup.enter_context(shell.running(scheduler))
        cleanup.enter_context(shell.running(on_a_free_port(controller, ":8443")))
        cluster.create(jobs.job("j", jobs.task("w", 1)))
        assert cluster.wait_for_pod("j-w-0")["spec"]["schedulerName"] == "volcano"
        cluster.wait_until_bound("j-w-0")
        cluster.wait_until_bound("p")
        assert "No findings." in shell.run(after)


def test_the_agent_and_the_operator(cluster, shell):
    (dry_run,) = Page("operator.md").commands()
    (block,) = Page("agent.md").commands()
    looking, rights, agent = lines_of(on_a_free_port(block, ":9400"))
    gpus = Gpus(cluster.folder / "gpus")
    card = gpus.add(T4)
    cluster.create(node("gpu-1"))
    # It gets the stand-in driver, and keeps out of the host's folders.
    driver = " ".join(map(str, gpus.flags))
    folders = ("state-dir", "device-plugin-dir", "pod-resources-socket")
    apart = " ".join(f"--{flag}={cluster.folder / flag}" for flag in folders)

    assert "name: allot-agent" in shell.run(dry_run)
    assert card.uuid in shell.run(f"{looking} {driver}\n{rights}", **gpus.env)
    with shell.running(f"{agent} {driver} {apart} --enforce-limits=false", **gpus.env):
        cluster.until(lambda: card.uuid in str(cluster.api.get(f"{NODES}/gpu-1")), "its cards")
