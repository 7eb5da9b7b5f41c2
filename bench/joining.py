"""Times the operator as GPU nodes join all at once, and has the API server count its writes.

The clock runs from the first node's creation until the last has its labels. Then each node gets
the pods of its operands, which the operator also keeps track of.
"""

import time
from collections.abc import Iterator

from bench import usage
from bench.report import Goal, Verdict, aligned
from testbed import Json, metrics, nvidia
from testbed.allot import OPERATOR, Allot
from testbed.api import NODES, Api
from testbed.control_plane import control_plane
from testbed.watch import Event, Follower

NAME = "joining-nodes"
NAMESPACE = "default"
FEATURES = 100  # About as many labels as Node Feature Discovery gives a server.
HEADINGS = ("All exist", "All are labelled", "CPU", "Writes a node", "Peak memory", "With the pods")
WRITES = Goal("the number of writes a node", 1, unit="", baseline="")
PEAK_MEMORY = Goal("the operator's peak memory", 25, unit=" MiB", baseline="")


def _node(index: int) -> Json:
    features = {f"{nvidia.FEATURE}cpu-cpuid.FLAG{flag}": "true" for flag in range(FEATURES)}
    return nvidia.gpu_node(f"gpu-{index}", features)


def _node_writes(api: Api) -> float:
    """Refused ones too."""
    samples = metrics.parse(api.request("GET", "/metrics").decode())
    return sum(
        count
        for series, count in samples.items()
        if series.name == "apiserver_request_total"
        and (labels := dict(series.labels))["resource"] == "nodes"
        and labels["verb"] in ("PATCH", "PUT", "APPLY")
    )


def _operand_pods(api: Api) -> Iterator[Json]:
    daemon_sets = api.items(f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets")
    for node in api.items(NODES):
        for daemon_set in daemon_sets:
            wanted = daemon_set["spec"]["template"]["spec"]["nodeSelector"]
            if wanted.items() <= node["metadata"]["labels"].items():
                yield nvidia.daemon_pod(daemon_set, node["metadata"]["name"])


def _time_joining(api: Api, operator: Allot, nodes: int) -> tuple[float, float]:
    """The seconds until all exist, and until all are labelled."""
    labelled_at: dict[str, float] = {}

    def note(event: Event) -> None:
        if nvidia.deployed(event.object):
            labelled_at.setdefault(event.object["metadata"]["name"], time.monotonic())

    manifests = [_node(index) for index in range(nodes)]
    with Follower(api, NODES, note):
        start = time.monotonic()
        api.create_all(manifests)
        created = time.monotonic()
        operator.wait_until(lambda: len(labelled_at) == nodes, "every node to be labelled")
    return created - start, max(labelled_at.values()) - start


def measure(nodes: int) -> list[Verdict]:
    with control_plane() as plane:
        api = plane.api
        nvidia.install_crds(api)
        api.create(nvidia.cluster_policy(driver={"upgradePolicy": {"autoUpgrade": True}}))
        flags = ("--kubeconfig", plane.kubeconfig, "--namespace", NAMESPACE)
        with Allot(plane.folder / "operator.log", *flags, role=OPERATOR) as operator:
            operator.wait_until_ready()
            created, labelled = _time_joining(api, operator, nodes)
            usage.wait_until_quiet(operator.pid)
            cpu, peak = usage.cpu_seconds(operator.pid), usage.peak_memory_mib(operator.pid)
            api.create_all(list(_operand_pods(api)))
            usage.wait_until_quiet(operator.pid)
            last_peak = usage.peak_memory_mib(operator.pid)
        writes = _node_writes(api)
    times = (f"{seconds:.1f} s" for seconds in (created, labelled, cpu))
    row = (*times, f"{writes / nodes:.2f}", f"{peak:.1f} MiB", f"{last_peak:.1f} MiB")
    print(f"\nThe operator, as {nodes} nodes join\n\n{aligned([HEADINGS, row])}\n", flush=True)
    return [Verdict(NAME, WRITES, writes / nodes), Verdict(NAME, PEAK_MEMORY, peak)]
