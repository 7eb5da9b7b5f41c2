"""Running pods outlive the agent and the kubelet, and new ones are served afterwards."""

import signal

import pytest

from testbed.device_plugin import RefusedError
from testbed.faults import match
from testbed.manifests import GPU, gpu, pod

from .tenants import (
    USAGE,
    allocate,
    folder_of,
    ids_of,
    memory_of,
    remove_all,
    reporter,
    runs_of,
    slices_of,
    tenant,
    wait_until_open,
)

WRITE = match("POST|PUT|PATCH|DELETE")
WATCH = match("GET", "/api/v1/pods", watch=True)
UNTIL_TOLD = f"trap exit TERM; until rm {USAGE}/end 2>/dev/null; do sleep 0.2; done"


@pytest.fixture(scope="module")
def cluster(shared_cluster):
    for _ in range(2):
        shared_cluster.gpus.add()
    shared_cluster.scheduler = shared_cluster.start()
    return shared_cluster


def start_serving(cluster, *flags, **options):
    """The last agent's count must have gone, or it might go just as a pod is bound."""
    cluster.until(
        lambda: cluster.own_node()["status"]["allocatable"].get(GPU, "0") == "0", "no offer"
    )
    agent = cluster.start_agent(*flags, **options)
    wait_until_serving(cluster, agent)
    return agent


def wait_until_serving(cluster, agent):
    cluster.wait_for_metric(agent, 1, "allot_agent_serving")
    wait_until_open(cluster, *cluster.gpus.cards)


def serve_new(cluster, name, memory, **options):
    cluster.place(tenant(name, memory, **options))
    assert memory_of(cluster, name) == [memory]


def restart_kubelet(cluster, agent):
    with cluster.node.kubelet_stopped():
        # So that the count of the old kubelet is not taken for that of the new one.
        cluster.set_gpus(cluster.node.name, 0)
        wait_until_open(cluster)
    wait_until_serving(cluster, agent)


def restart_kubelet_without_checkpoint(cluster, agent):
    """The count stays, as such a kubelet fails its running pods if the Node offers no cards."""
    with cluster.node.kubelet_stopped():
        cluster.wait_for_metric(agent, 0, "allot_agent_serving")
        cluster.node.checkpoint.unlink()
    wait_until_serving(cluster, agent)


def end_container(cluster, name, container="main"):
    (folder_of(cluster, name) / container / "usage" / "end").touch()


def written_files(cluster):
    """The limiter is told of its neighbours all the time."""
    files = (path for path in cluster.state_dir.rglob("*") if "neighbours" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in files if path.is_file()}


def test_the_agent_is_killed_and_stopped(cluster):
    agent = start_serving(cluster)
    serve_new(cluster, "stays", 1000)
    serve_new(cluster, "leaves", 2000)
    runs, grant = runs_of(cluster, "stays"), slices_of(cluster, "stays")
    left = folder_of(cluster, "leaves")

    cluster.kill(agent)
    cluster.wait_for_allocatable(0)
    cluster.delete_pod("leaves")
    assert left.exists()
    files = {path: at for path, at in written_files(cluster).items() if left not in path.parents}
    proxy = cluster.start_proxy()
    agent = start_serving(cluster, "--watch-timeout=1", via=proxy)
    cluster.until(lambda: not left.exists(), "the folder of a pod that left meanwhile to go")
    cluster.wait_for_requests(proxy, WATCH, 3)

    assert proxy.seen(WRITE) == []
    assert written_files(cluster) == files
    assert allocate(cluster, ids_of(cluster, "stays")) == [grant]
    serve_new(cluster, "after-kill", 3000)

    cluster.stop(agent)
    wait_until_open(cluster)
    cluster.refuse(tenant("after-stop", 4000))
    misled = cluster.start_agent(f"--pod-resources-socket={cluster.folder / 'absent.sock'}")
    assert "pod-resources" in cluster.wait_for_event(cluster.node.name, "CannotServe")["message"]
    assert "the kubelet takes" not in misled.log()
    cluster.stop(misled)
    agent = start_serving(cluster)

    assert memory_of(cluster, "after-stop") == [4000]
    assert runs_of(cluster, "stays") == runs
    remove_all(cluster)
    cluster.stop(agent)


def test_the_agent_and_the_kubelet_restart_together(cluster):
    agent = start_serving(cluster)
    sizes = {"a": 9000, "b": 8000, "c": 5000}  # Which fill both cards in part.
    for name, memory in sizes.items():
        serve_new(cluster, name, memory)
    runs = runs_of(cluster, *sizes)
    grants = {name: slices_of(cluster, name) for name in reversed(sizes)}

    agent.send(signal.SIGSTOP)  # Or it may close its cards when it sees the kubelet go.
    with cluster.node.kubelet_stopped():
        cluster.kill(agent)
        cluster.set_gpus(cluster.node.name, 0)
    agent = start_serving(cluster)

    serve_new(cluster, "small", 1000)  # After which the new kubelet is sure to know its pods.
    assert {name: allocate(cluster, ids_of(cluster, name))[0] for name in grants} == grants
    cluster.refuse(tenant("too-large", 9000), "no card with 9000 MiB free")
    assert runs_of(cluster, *sizes) == runs
    remove_all(cluster)
    cluster.stop(agent)


def test_the_kubelet_restarts_and_then_loses_its_checkpoint(cluster):
    agent = start_serving(cluster)
    serve_new(cluster, "steady", 9000)
    serve_new(cluster, "restarts", 8000, then=UNTIL_TOLD)
    halves = [reporter(gpu(100), "ends", then=UNTIL_TOLD), reporter({}, "stays")]
    cluster.place(pod("half-done", containers=halves, restartPolicy="Never"))
    names = ("steady", "restarts", "half-done")
    runs = runs_of(cluster, *names)
    grants = {name: slices_of(cluster, name) for name in ("restarts", "steady")}

    restart_kubelet(cluster, agent)
    serve_new(cluster, "after-restart", 1000)
    assert {name: allocate(cluster, ids_of(cluster, name))[0] for name in grants} == grants

    restart_kubelet_without_checkpoint(cluster, agent)
    assert runs_of(cluster, *names) == runs
    end_container(cluster, "half-done", "ends")
    cluster.until(lambda: runs_of(cluster, "half-done")[0][2] == ["terminated"], "it to end")
    serve_new(cluster, "after-loss", 2000)
    end_container(cluster, "restarts")
    cluster.until(lambda: runs_of(cluster, "restarts")[0][1:] == (1, ["running"]), "a restart")
    assert slices_of(cluster, "restarts") == grants["restarts"]

    # Several running containers now have no devices, as far as the kubelet knows.
    cluster.stop(agent)
    agent = cluster.start_agent("--allocate-timeout=2s")
    cluster.wait_for_metric(agent, 1, "allot_agent_serving")
    with pytest.raises(RefusedError, match=r"it could be for default/.* or for default/"):
        allocate(cluster, ["new-id"])
    assert runs_of(cluster, "steady") == runs[:1]
    remove_all(cluster)
    cluster.stop(agent)
