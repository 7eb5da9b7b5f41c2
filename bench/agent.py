"""Times Allocate as a real kubelet sees it, and weighs the agent, with a stand-in driver."""

import contextlib
import itertools
import statistics
from dataclasses import dataclass
from pathlib import Path

from bench import usage
from bench.workloads import CARDS_PER_NODE, WrongResultError
from testbed import metrics
from testbed.allot import AGENT, Allot
from testbed.api import NODES, pod_path
from testbed.gpus import A100, Gpus
from testbed.manifests import GPU, gpu, pod
from testbed.real_node import RealNode, real_node, shell

NAME = "agent"
PODS = 40
SLICE_MIB = 1000
SLOTS_PER_CARD = 10
KUBELET_SECONDS = metrics.series(
    "kubelet_device_plugin_alloc_duration_seconds_sum", resource_name=GPU
)


@dataclass(frozen=True)
class Result:
    allocate_ms: list[float]
    private_mib: float
    resident_mib: float

    @property
    def median_ms(self) -> float:
        return statistics.median(self.allocate_ms)


def run() -> Result:
    """Pods come one at a time and stay, so each step of the kubelet's sum is one call."""
    with real_node() as node, contextlib.ExitStack() as cleanup:
        agent = cleanup.enter_context(_start_agent(node))
        log = node.plane.folder / "scheduler.log"
        cleanup.enter_context(Allot(log, "--kubeconfig", node.plane.kubeconfig)).wait_until_ready()
        agent.wait_until(lambda: _offers_cards(node), "the node to offer its cards")
        sums_ms, private_mib, resident_mib = [0.0], 0.0, 0.0
        for number in range(PODS):
            _run_pod(node, f"pod-{number}")
            sums_ms.append(_kubelet_sum_ms(node))
            agent.scrape()  # As Prometheus would, and the answer takes memory.
            family = usage.with_children(agent.pid)
            private_mib = max(private_mib, sum(map(usage.peak_private_memory_mib, family)))
            resident_mib = max(resident_mib, sum(map(usage.peak_memory_mib, family)))
        if agent.metric("allot_agent_allocations_total", result="ok") != PODS:
            raise WrongResultError(f"{NAME}: there was not one call of Allocate for each pod")
    times_ms = [after - before for before, after in itertools.pairwise(sums_ms)]
    return Result(times_ms, private_mib, resident_mib)


def _start_agent(node: RealNode) -> Allot:
    folder = node.plane.folder
    gpus = Gpus(folder / "gpus")
    for _ in range(CARDS_PER_NODE):
        gpus.add(A100)
    flags = (
        f"--kubeconfig={node.plane.kubeconfig}",
        f"--node-name={node.name}",
        f"--state-dir={folder / 'state'}",
        f"--device-plugin-dir={node.device_plugins}",
        f"--pod-resources-socket={node.pod_resources / 'kubelet.sock'}",
        f"--limiter={Path(__file__)}",  # A static busybox loads no library, so any file will do.
    )
    return Allot(folder / "agent.log", *flags, *gpus.flags, role=AGENT, env=gpus.env)


def _offers_cards(node: RealNode) -> bool:
    allocatable = node.plane.api.get(f"{NODES}/{node.name}")["status"]["allocatable"]
    return bool(allocatable.get(GPU) == str(CARDS_PER_NODE * SLOTS_PER_CARD))


def _run_pod(node: RealNode, name: str) -> None:
    def is_running() -> bool:
        status = node.plane.api.get(pod_path(name))["status"]
        if status["phase"] == "Failed":
            raise WrongResultError(f"{NAME}: {name} failed: {status.get('message')}")
        return bool(status["phase"] == "Running")

    node.plane.api.create(pod(name, containers=[shell("exec sleep 3600", gpu(SLICE_MIB))]))
    node.process.wait_until(is_running, f"{name} to run")


def _kubelet_sum_ms(node: RealNode) -> float:
    text = node.plane.api.request("GET", f"{NODES}/{node.name}/proxy/metrics").decode()
    return metrics.parse(text)[KUBELET_SECONDS] * usage.MILLISECONDS_PER_SECOND
