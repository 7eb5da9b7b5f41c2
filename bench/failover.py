"""Times how long a role's work stops when its leader is told to stop, and when it is killed.

The clock runs from the signal until the standby has done a piece of work, which is made once the
leader has exited. Meanwhile pods wait that fit nowhere, and each costs the scheduler a fence.
"""

import itertools
import signal
import time
from collections.abc import Callable, Iterator
from functools import partial

from bench.report import Goal, Verdict
from testbed import Json, nvidia, volcano
from testbed.allot import CONTROLLER, OPERATOR, SCHEDULER, Allot
from testbed.api import ALL_PODS, Api, object_path, pod_path
from testbed.control_plane import ControlPlane, control_plane
from testbed.manifests import gpu, node, pod
from testbed.waiting import wait_until

NAME = "failover"
LEASE_SECONDS = 15  # The default.
WAITING_PODS = 500
SLACK_SECONDS = 2
POLL_SECONDS = 0.01
SAMPLE_WRITES = 50
HANDOVER_GOAL_SECONDS = 1

# What to create under a given name, and how to tell from it that the role has dealt with it.
Work = tuple[Callable[[str], Json], Callable[[Json], object]]
WORK: dict[str, Work] = {
    SCHEDULER: (pod, lambda made: made["spec"].get("nodeName")),
    CONTROLLER: (volcano.queue, lambda made: made.get("status", {}).get("state")),
    OPERATOR: (nvidia.gpu_node, nvidia.deployed),
}


def _have_work_done(api: Api, role: str, name: str) -> None:
    make, is_done = WORK[role]
    path = object_path(api.create(make(name)))
    wait_until(lambda: is_done(api.get(path)), f"the {role}'s work", poll_seconds=POLL_SECONDS)


def _seconds_a_write(api: Api, name: str) -> float:
    """Of a bare client, one after the other."""
    start = time.monotonic()
    for serial in range(SAMPLE_WRITES):
        api.patch(f"{pod_path(name)}/status", {"metadata": {"annotations": {"bare": str(serial)}}})
    return (time.monotonic() - start) / SAMPLE_WRITES


def _time_takeovers(plane: ControlPlane, role: str, lease_seconds: int) -> Iterator[float]:
    """After SIGTERM, then after SIGKILL."""
    names = (f"{role}-{serial}" for serial in itertools.count())
    flags = ("--leader-elect", f"--leader-elect-lease-duration={lease_seconds}")

    def start() -> Allot:
        log_file = plane.folder / f"{next(names)}.log"
        return Allot(log_file, "--kubeconfig", plane.kubeconfig, *flags, role=role)

    def take_over(leader: Allot, standby: Allot, number: signal.Signals) -> float:
        standby.wait_until_ready()
        sent_at = time.monotonic()
        leader.stop(number)
        _have_work_done(plane.api, role, next(names))
        return time.monotonic() - sent_at

    with start() as first:
        _have_work_done(plane.api, role, next(names))
        if role == SCHEDULER:
            first.wait_until(partial(_all_say_why, plane.api), "the backlog to be explained")
        with start() as second:
            yield take_over(first, second, signal.SIGTERM)
            with start() as third:
                yield take_over(second, third, signal.SIGKILL)


def _all_say_why(api: Api) -> bool:
    waiting = api.items(ALL_PODS, fieldSelector="spec.nodeName=")
    return all(each["status"].get("conditions") for each in waiting)


def judge(plane: ControlPlane, role: str, waiting_pods: int, lease_seconds: int) -> list[Verdict]:
    """The cluster has a node, and the pods waiting-0, waiting-1 and so on."""
    fences = waiting_pods * _seconds_a_write(plane.api, "waiting-0") if role == SCHEDULER else 0
    bounds = {"SIGTERM": HANDOVER_GOAL_SECONDS, "SIGKILL": lease_seconds + SLACK_SECONDS + fences}
    pauses = _time_takeovers(plane, role, lease_seconds)
    goals = [
        Goal(f"the {role}'s pause after {name}", round(bound, 1), unit=" s", baseline="")
        for name, bound in bounds.items()
    ]
    return [Verdict(NAME, goal, pause) for goal, pause in zip(goals, pauses, strict=True)]


def furnish(api: Api, waiting_pods: int) -> None:
    volcano.install_crds(api)
    nvidia.install_crds(api)
    api.create(nvidia.cluster_policy())
    api.create(node("n"))
    api.create_all(pod(f"waiting-{index}", gpu()) for index in range(waiting_pods))


def measure() -> list[Verdict]:
    print(f"\nFailover, with a Lease of {LEASE_SECONDS} s and {WAITING_PODS} waiting pods\n")
    with control_plane() as plane:
        furnish(plane.api, WAITING_PODS)
        return [each for role in WORK for each in judge(plane, role, WAITING_PODS, LEASE_SECONDS)]
