"""One run of one contestant against a backlog, on a control plane of its own."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bench import bare, gangs, usage
from bench.workloads import BARE, SCHEDULERS, Size, Workload, WrongResultError
from testbed import Json, audit, volcano
from testbed.api import ALL_PODS, NODES, Api
from testbed.control_plane import ControlPlane, control_plane
from testbed.processes import Process
from testbed.waiting import POLL_SECONDS
from testbed.watch import Watch

EVENTS = "/api/v1/events"


@dataclass(frozen=True)
class Result:
    binds_per_second: float
    cpu_ms_per_pod: float
    server_cpu_ms_per_pod: float
    peak_memory_mib: float  # 0 for bare Bindings.
    events_per_pod: float  # Shows whether the schedulers did the same work.


class BindClock:
    """Notes when each pod is bound.

    It shares cores with the scheduler, so it leaves the filtering to the API server and decodes
    nothing: a pod that gains a node enters the selection as an ADDED event.
    """

    def __init__(self, api: Api) -> None:
        self.times: list[float] = []
        version = api.get(ALL_PODS, limit="1")["metadata"]["resourceVersion"]
        self._watch = Watch(api, ALL_PODS, version, fieldSelector="spec.nodeName!=")
        self._thread = threading.Thread(target=self._record, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._watch.close()
        self._thread.join()

    def wait_for(self, count: int, scheduler: Process) -> None:
        """Wait for as long as binds keep coming."""
        while (bound := len(self.times)) < count:
            self._wait_for_more_than(bound, scheduler)

    def binds_per_second(self) -> float:
        return (len(self.times) - 1) / (self.times[-1] - self.times[0])

    def _wait_for_more_than(self, bound: int, scheduler: Process) -> None:
        time.sleep(POLL_SECONDS)  # Or a steady stream of binds would keep this thread spinning.
        scheduler.wait_until(lambda: len(self.times) > bound, f"more than {bound} binds")

    def _record(self) -> None:
        for line in self._watch:
            if line.startswith(b'{"type":"ADDED"'):
                self.times.append(time.monotonic())


def _fill(api: Api, workload: Workload, size: Size) -> None:
    groups = workload.pod_groups(size.pods)
    if groups:
        volcano.install_crds(api)
    bare.create_all(api, map(workload.node, range(size.nodes)))
    bare.create_all(api, (workload.pod(index, size) for index in range(size.pods)))
    bare.create_all(api, groups)


class Meter:
    """Follows a trial from the start of its contestant."""

    def __init__(self, plane: ControlPlane, clock: BindClock) -> None:
        self._plane = plane
        self._clock = clock
        self._server_cpu_seconds = usage.cpu_seconds(plane.apiserver.pid)

    def read(self, cpu_seconds: float, peak_memory_mib: float) -> Result:
        server_seconds = usage.cpu_seconds(self._plane.apiserver.pid) - self._server_cpu_seconds
        pods = len(self._clock.times)
        events = self._plane.api.items(EVENTS, fieldSelector="reason=Scheduled")
        return Result(
            self._clock.binds_per_second(),
            cpu_seconds * usage.MILLISECONDS_PER_SECOND / pods,
            server_seconds * usage.MILLISECONDS_PER_SECOND / pods,
            peak_memory_mib,
            len(events) / pods,
        )


def _checked_pods(api: Api, who: str, workload: Workload, size: Size) -> list[Json]:
    nodes, pods = api.items(NODES), api.items(ALL_PODS)
    findings = audit.overbooked(nodes, pods) + workload.broken_rules(nodes, pods)
    if workload.pod_groups(size.pods):
        findings += gangs.not_running(api.items(volcano.POD_GROUPS))
    if findings:
        raise WrongResultError(f"{who}: {'; '.join(findings)}")
    return pods


def _wait_for_events(api: Api, scheduler: Process, pods: int) -> None:
    """They follow the last bind, and allot can look quiet while it writes them to a slow server."""
    before, count = -1, 0
    while before < count < pods:
        usage.wait_until_quiet(scheduler.pid)
        page = api.get(EVENTS, limit="1")
        before, count = count, len(page["items"]) + page["metadata"].get("remainingItemCount", 0)


def run_trial(scheduler_name: str, workload: Workload, size: Size) -> tuple[Result, list[Json]]:
    """Also returns the pods as they were bound."""
    with control_plane() as plane:
        _fill(plane.api, workload, size)
        with BindClock(plane.api) as clock:
            meter = Meter(plane, clock)
            with SCHEDULERS[scheduler_name](plane) as scheduler:
                clock.wait_for(size.pods, scheduler)
                _wait_for_events(plane.api, scheduler, size.pods)
                scheduler.check_alive()
                pid = scheduler.pid
                result = meter.read(usage.cpu_seconds(pid), usage.peak_memory_mib(pid))
        return result, _checked_pods(plane.api, scheduler_name, workload, size)


def _binding_like(model: Json, pod: Json) -> bare.Post:
    """The Binding that bound `model`, for its namesake on another control plane."""
    identity = {key: pod["metadata"][key] for key in ("uid", "resourceVersion")}
    annotations = {
        key: value.replace(model["metadata"]["uid"], identity["uid"])
        for key, value in model["metadata"].get("annotations", {}).items()
    }
    return bare.binding(pod, model["spec"]["nodeName"], **identity, annotations=annotations)


def run_bare_trial(models: Sequence[Json], workload: Workload, size: Size) -> Result:
    """Binds each pod as its namesake among `models` was, which leaves nothing to decide."""
    by_name = {each["metadata"]["name"]: each for each in models}
    with control_plane() as plane:
        _fill(plane.api, workload, size)
        pods = plane.api.items(ALL_PODS)
        chains = [[_binding_like(by_name[pod["metadata"]["name"]], pod)] for pod in pods]
        with BindClock(plane.api) as clock:
            meter = Meter(plane, clock)
            cpu_seconds = time.thread_time()
            bare.send_chains(plane.api, chains)
            cpu_seconds = time.thread_time() - cpu_seconds
            clock.wait_for(size.pods, plane.apiserver)
            result = meter.read(cpu_seconds, peak_memory_mib=0)
        _checked_pods(plane.api, BARE, workload, size)
    return result
