"""Times the controller and the scheduler on a backlog of Jobs, against bare creates and binds.

Both are timed from their start to the last bind, each on a control plane of its own.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench import bare, gangs, usage
from bench.trial import BindClock
from bench.workloads import CARDS_PER_NODE, CPU_AND_MEMORY, WrongResultError, node_name
from testbed import Json, audit, metrics, volcano
from testbed.allot import CONTROLLER, SCHEDULER, Allot
from testbed.api import ALL_PODS, NODES, Api
from testbed.control_plane import ControlPlane, control_plane
from testbed.jobs import job, task
from testbed.manifests import GPU, gpu, node

NAME = "jobs"
PODS_PER_JOB = 4
NEW_KIND_SECONDS = 5  # For so long, the API server delays each create of a kind that is new.
WRITING_VERBS = ("POST", "PUT", "PATCH", "APPLY", "DELETE")
SERVERS_OWN = ("leases", "endpoints", "endpointslices", "ipaddresses", "servicecidrs")
GIVEN_METADATA = ("name", "namespace", "labels", "annotations", "ownerReferences")


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_memory_mib: float


@dataclass(frozen=True)
class Timing:
    seconds: float
    server_cpu_seconds: float  # The API server's, up to the last bind.
    writes: Counter[str]  # By verb and resource. Those that were refused count too.


@dataclass(frozen=True)
class Result:
    jobs: int
    bare: Timing
    allot: Timing
    costs: Mapping[str, Cost]  # By role.


def _writes_so_far(api: Api) -> Counter[str]:
    writes: Counter[str] = Counter()
    for series, count in metrics.parse(api.request("GET", "/metrics").decode()).items():
        labels = dict(series.labels)
        if (
            series.name == "apiserver_request_total"
            and labels["verb"] in WRITING_VERBS
            and labels["resource"] not in SERVERS_OWN
        ):
            target = f"{labels['resource']}/{labels['subresource']}".removesuffix("/")
            writes[f"{labels['verb']} {target}"] += int(count)
    return writes


class Stopwatch:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._writes = _writes_so_far(plane.api)
        self._server_cpu = usage.cpu_seconds(plane.apiserver.pid)
        self._start = time.monotonic()

    def stop(self, clock: BindClock) -> None:
        self._seconds = clock.times[-1] - self._start
        self._server_cpu = usage.cpu_seconds(self._plane.apiserver.pid) - self._server_cpu

    def read(self) -> Timing:
        """With the writes up to now."""
        writes = _writes_so_far(self._plane.api) - self._writes
        return Timing(self._seconds, self._server_cpu, writes)


def _add_nodes(api: Api, count: int) -> None:
    bare.create_all(api, (node(node_name(index), {GPU: CARDS_PER_NODE}) for index in range(count)))


def _add_jobs(api: Api, count: int) -> None:
    workers = task("worker", PODS_PER_JOB, {**CPU_AND_MEMORY, **gpu()})
    volcano.install_crds(api)
    settled_at = time.monotonic() + NEW_KIND_SECONDS
    api.create_all(job(f"job-{index}", workers) for index in range(count))
    time.sleep(max(0, settled_at - time.monotonic()))


def _start(plane: ControlPlane, role: str) -> Allot:
    return Allot(plane.folder / f"{role}.log", "--kubeconfig", plane.kubeconfig, role=role)


def _cost_once_quiet(process: Allot) -> Cost:
    usage.wait_until_quiet(process.pid)
    process.check_alive()
    return Cost(usage.cpu_seconds(process.pid), usage.peak_memory_mib(process.pid))


def _check(api: Api, pods: Sequence[Json], jobs: int) -> None:
    findings = audit.overbooked(api.items(NODES), pods)
    findings += gangs.not_running(api.items(volcano.POD_GROUPS))
    findings += [
        f"the status of {each['metadata']['name']} does not count its pods"
        for each in api.items(volcano.JOBS)
        if each.get("status", {}).get("pending") != PODS_PER_JOB
    ]
    if len(pods) != jobs * PODS_PER_JOB:
        findings.append(f"there are {len(pods)} pods")
    if findings:
        raise WrongResultError(f"{NAME}: {'; '.join(findings)}")


def _run_allot(nodes: int, jobs: int) -> tuple[Timing, dict[str, Cost], list[Json]]:
    with control_plane() as plane:
        _add_nodes(plane.api, nodes)
        _add_jobs(plane.api, jobs)
        with BindClock(plane.api) as clock:
            stopwatch = Stopwatch(plane)
            with _start(plane, CONTROLLER) as controller, _start(plane, SCHEDULER) as scheduler:
                clock.wait_for(jobs * PODS_PER_JOB, controller)
                stopwatch.stop(clock)
                costs = {each.role: _cost_once_quiet(each) for each in (scheduler, controller)}
                timing = stopwatch.read()
        pods = plane.api.items(ALL_PODS)
        _check(plane.api, pods, jobs)
    return timing, costs, pods


def _requests_for(pod: Json) -> list[bare.Post]:
    """What would make and bind it again."""
    spec = dict(pod["spec"])
    bound_to = spec.pop("nodeName")
    metadata = {key: pod["metadata"][key] for key in GIVEN_METADATA}
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    return [bare.creation(manifest), bare.binding(manifest, bound_to)]


def _run_bare(nodes: int, pods: Sequence[Json]) -> Timing:
    requests = [_requests_for(pod) for pod in pods]
    with control_plane() as plane:
        _add_nodes(plane.api, nodes)
        with BindClock(plane.api) as clock:
            stopwatch = Stopwatch(plane)
            bare.send_chains(plane.api, requests)
            clock.wait_for(len(pods), plane.apiserver)
            stopwatch.stop(clock)
        return stopwatch.read()


def run(nodes: int, jobs: int) -> Result:
    """allot goes first, so that the bare requests are for the very pods that it made."""
    timing, costs, pods = _run_allot(nodes, jobs)
    return Result(jobs, _run_bare(nodes, pods), timing, costs)
