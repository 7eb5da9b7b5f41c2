"""One run of one scheduler against a backlog, on a control plane of its own."""

import threading
import time
from dataclasses import dataclass
from typing import Self

from bench import gangs, usage
from bench.workloads import SCHEDULERS, Size, Workload, WrongResultError
from testbed import audit, volcano
from testbed.api import ALL_PODS, NODES, Api
from testbed.control_plane import control_plane
from testbed.processes import Process
from testbed.waiting import POLL_SECONDS
from testbed.watch import Watch


@dataclass(frozen=True)
class Result:
    binds_per_second: float
    cpu_ms_per_pod: float
    peak_memory_mib: float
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


def run_trial(scheduler_name: str, workload: Workload, size: Size) -> Result:
    with control_plane() as plane:
        api = plane.api
        groups = workload.pod_groups(size.pods)
        if groups:
            volcano.install_crds(api)
        api.create_all(map(workload.node, range(size.nodes)))
        api.create_all(workload.pod(index, size) for index in range(size.pods))
        api.create_all(groups)
        with BindClock(api) as clock, SCHEDULERS[scheduler_name](plane) as scheduler:
            clock.wait_for(size.pods, scheduler)
            usage.wait_until_quiet(scheduler.pid)  # Events are still written after the last bind.
            scheduler.check_alive()
            cpu_ms = usage.cpu_seconds(scheduler.pid) * usage.MILLISECONDS_PER_SECOND
            memory_mib = usage.peak_memory_mib(scheduler.pid)
        nodes, pods = api.items(NODES), api.items(ALL_PODS)
        findings = audit.overbooked(nodes, pods) + workload.broken_rules(nodes, pods)
        if groups:
            findings += gangs.not_running(api.items(volcano.POD_GROUPS))
        if findings:
            raise WrongResultError(f"{scheduler_name}: {'; '.join(findings)}")
        events = len(api.items("/api/v1/events", fieldSelector="reason=Scheduled"))
    return Result(clock.binds_per_second(), cpu_ms / size.pods, memory_mib, events / size.pods)
