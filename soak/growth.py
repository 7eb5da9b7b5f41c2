"""Creates and deletes Jobs under allot's real processes, and sees whether those level off."""

import contextlib
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bench import usage
from testbed import Json, nvidia, volcano
from testbed.allot import CONTROLLER, OPERATOR, SCHEDULER, Allot
from testbed.api import Api, pod_path
from testbed.control_plane import ControlPlane, control_plane
from testbed.jobs import JOB_NAME, job, task
from testbed.kubelet import ended_status
from testbed.manifests import cards, gpu, shared_node
from testbed.waiting import wait_until

JOBS_PER_WAVE = 100
WAVES_LEAST = 8  # Two for each quarter.
NODES = 4
CARDS_PER_NODE = 8
POLL_SECONDS = 0.3  # Lists cost the API server as much as the work does.
ROLES = {SCHEDULER: (), CONTROLLER: (), OPERATOR: ("--namespace", "gpu-operator")}
PODS = "/api/v1/namespaces/default/pods"
JOBS = f"/apis/{volcano.BATCH}/namespaces/default/jobs"
POD_GROUPS = f"/apis/{volcano.SCHEDULING}/namespaces/default/podgroups"

# One Job in so many is of each special sort. The rest have one pod, and go once it is bound.
SORTS = 20
GANG, TOO_LARGE, SUCCEEDS, FAILS = range(4)

MEMORY, DESCRIPTORS, SERIES = "KiB of memory", "descriptors", "series"
RISE_ALLOWED = {MEMORY: 256, DESCRIPTORS: 1, SERIES: 0}

Readings = dict[tuple[str, str], list[int]]  # By process and measure, one for each wave.


def levels(readings: Sequence[int]) -> tuple[int, int]:
    """The medians of the second quarter and of the last. The first is for warming up."""
    quarter = len(readings) // 4
    early, late = readings[quarter : 2 * quarter], readings[-quarter:]
    return statistics.median_low(early), statistics.median_low(late)


def findings(readings: Readings) -> list[str]:
    rises = {key: levels(values) for key, values in readings.items()}
    return [
        f"the {process} has grown from {early} to {late} {measure}"
        for (process, measure), (early, late) in rises.items()
        if late - early > RISE_ALLOWED[measure]
    ]


def _make_node(name: str) -> Json:
    node = shared_node(name, cards(name, CARDS_PER_NODE))
    node["metadata"]["labels"] = nvidia.gpu_node(name)["metadata"]["labels"]
    return node


def _make_job(number: int, queue: str) -> Json:
    """Names, labels and sizes keep changing, as whatever is cached by them must be let go too."""
    sort = number % SORTS
    request = gpu(memory=1_000_000 + number if sort == TOO_LARGE else 100 + number % 1000)
    pods = task("main", 2 if sort == GANG else 1, request, labels={"wave": queue})
    return job(f"job-{number}", pods, queue=queue)


def _more_bound_than(api: Api, queue: str, count: int) -> list[Json]:
    def probe() -> list[Json] | None:
        selectors = {"labelSelector": f"wave={queue}", "fieldSelector": "spec.nodeName!="}
        pods = api.items(PODS, resourceVersion="0", **selectors)
        return pods if len(pods) > count else None

    time.sleep(POLL_SECONDS)  # Or a steady stream of binds would keep this spinning.
    return wait_until(probe, f"more than {count} binds in {queue}", poll_seconds=POLL_SECONDS)


def _end_some(api: Api, pods: Sequence[Json]) -> None:
    ending = []
    for pod in pods:
        name = pod["metadata"]["labels"][JOB_NAME]
        sort = int(name.removeprefix("job-")) % SORTS
        if sort in (SUCCEEDS, FAILS):
            status = ended_status(pod, [int(sort == FAILS)])
            api.patch(f"{pod_path(pod['metadata']['name'])}/status", {"status": status})
            ending.append(f"{JOBS}/{name}")

    def have_ended() -> bool:
        phases = {api.get(path)["status"]["state"]["phase"] for path in ending}
        return phases == {"Completed", "Failed"}

    wait_until(have_ended, "Jobs to end", poll_seconds=POLL_SECONDS)


def _run_wave(api: Api, wave: int) -> None:
    """It plays the garbage collector too, as Kubernetes' own would double the cost."""
    queue = f"wave-{wave}"
    numbers = range(wave * JOBS_PER_WAVE, (wave + 1) * JOBS_PER_WAVE)
    api.create(volcano.queue(queue))
    api.create_all(_make_job(number, queue) for number in numbers)
    pods: list[Json] = []
    while len(pods) < JOBS_PER_WAVE:  # Each gang's second pod makes up for one that is too large.
        pods = _more_bound_than(api, queue, len(pods))
    _end_some(api, pods)
    for path in (JOBS, PODS, POD_GROUPS, f"{volcano.QUEUES}/{queue}"):
        api.delete(path)


def _read(process: Allot) -> dict[str, int]:
    process.check_alive()
    return {
        DESCRIPTORS: len(list(Path(f"/proc/{process.pid}/fd").iterdir())),
        MEMORY: round(usage.private_memory_mib(process.pid) * usage.KIB_PER_MIB),
        SERIES: len(process.scrape()),
    }


@contextlib.contextmanager
def _leaders_and_standbys(plane: ControlPlane) -> Iterator[Mapping[str, Allot]]:
    processes = {}
    with contextlib.ExitStack() as cleanup:
        for role, own_flags in ROLES.items():
            for rank, leads in (("leading", 1), ("standby", 0)):
                flags = ("--kubeconfig", str(plane.kubeconfig), "--leader-elect", *own_flags)
                process = Allot(plane.folder / f"{rank}-{role}.log", *flags, role=role)
                processes[f"{rank} {role}"] = cleanup.enter_context(process)
                _await_rank(process, leads)
        yield processes


def _await_rank(process: Allot, leads: int) -> None:
    process.wait_until_ready()
    process.wait_until(lambda: process.metric("allot_leader") == leads, "the election")


def run(jobs: int) -> Iterator[Readings]:
    """Yields the readings so far after each wave."""
    readings: Readings = {}
    with control_plane() as plane:
        volcano.install_crds(plane.api)
        nvidia.install_crds(plane.api)
        plane.api.create_all(_make_node(f"node-{index}") for index in range(NODES))
        # With automatic upgrades, the operator follows each node's pods.
        plane.api.create(nvidia.cluster_policy(driver={"upgradePolicy": {"autoUpgrade": True}}))
        with _leaders_and_standbys(plane) as processes:
            for wave in range(jobs // JOBS_PER_WAVE):
                _run_wave(plane.api, wave)
                for name, process in processes.items():
                    for measure, value in _read(process).items():
                        readings.setdefault((name, measure), []).append(value)
                yield readings
