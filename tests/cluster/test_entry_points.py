"""`make cluster` and `make bench`, run as a user would."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from testbed import LOOPBACK, REPOSITORY, programs
from testbed.hami import RECORD
from testbed.processes import Process, isolated_environment
from testbed.waiting import wait_until

EXAMPLES = REPOSITORY / "examples" / "pods"


def run_module(folder, *arguments):
    programs.kubernetes()  # Where they are missing, skip rather than let the child fail.
    env = {"PYTHONPATH": str(REPOSITORY), "HOME": os.environ["HOME"]}
    return Process([sys.executable, "-m", *arguments], folder / "output.log", env)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Playground:
    """A running `python3 -m testbed.cluster`, known only through what it prints."""

    def __init__(self, process):
        self.process = process
        process.wait_until(lambda: "Ctrl-C" in process.log(), "the instructions")
        self.kubeconfig = Path(re.search(r"export KUBECONFIG=(\S+)", process.log())[1])
        self._kubectl = Path(re.search(r"export PATH=([^:]+)", process.log())[1]) / "kubectl"
        addresses = process.log() + self.kubeconfig.read_text()
        self.ports = [int(port) for port in re.findall(rf"{LOOPBACK}:(\d+)", addresses)]

    def kubectl(self, *arguments):
        env = isolated_environment(self.kubeconfig.parent) | {"KUBECONFIG": str(self.kubeconfig)}
        return subprocess.check_output([self._kubectl, *arguments], env=env, text=True)

    def wait_for_phases(self, accept):
        def phases():
            return self.kubectl("get", "pods", "-o", "jsonpath={.items[*].status.phase}").split()

        wait_until(lambda: accept(phases()), lambda: f"other phases than {phases()}")


@pytest.fixture
def playground(tmp_path):
    with run_module(tmp_path, "testbed.cluster") as process:
        yield Playground(process)


def test_examples_run_and_go_away_when_deleted(playground):
    playground.kubectl("apply", "-f", EXAMPLES / "slice.yaml")
    playground.wait_for_phases(lambda phases: phases == ["Running"])
    assert RECORD in playground.kubectl("describe", "pod", "slice")

    playground.kubectl("apply", "-f", EXAMPLES / "inference.yaml")
    playground.wait_for_phases(lambda phases: len(phases) > 1 and set(phases) == {"Running"})

    playground.kubectl("delete", "deployment/inference", "pod/slice", "--wait=false")
    playground.wait_for_phases(lambda phases: phases == [])


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)],
    ids=["SIGINT", "SIGTERM", "SIGKILL"],
)
def test_nothing_is_left_of_a_stopped_cluster(playground, number, status):
    assert list(map(is_listening, playground.ports)) == [True, True]

    assert playground.process.stop(number) == status

    wait_until(lambda: not any(map(is_listening, playground.ports)), "the servers to end")
    wait_until(lambda: not playground.kubeconfig.parent.exists(), "the folder to be removed")


def exit_status(process):
    """Wait for as long as it keeps printing."""
    while True:
        printed = process.log()
        try:
            return process.wait_for_exit()
        except subprocess.TimeoutExpired:
            if process.log() == printed:
                raise


def run_benchmark(folder, *flags):
    """Returns the rows of all its tables, and the workloads that its goals name."""
    with run_module(folder, "bench", "--runs", "1", *flags) as bench:
        status = exit_status(bench)
    print(bench.log())
    lines = (line for line in bench.log().splitlines() if line.startswith("| "))
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    goals = [row for row in rows if row[-1] in ("met", "MISSED")]
    assert status == any(row[-1] == "MISSED" for row in goals)
    return [row for row in rows if row not in goals], [row[0] for row in goals]


def test_benchmark_reports_three_contestants_and_exits_by_its_goals(tmp_path):
    sizes = ("--nodes", "5", "--pods", "40")
    rows, goals = run_benchmark(tmp_path, *sizes, "--workloads", "half-cards")

    events = {row[1]: row[-1] for row in rows if row[0] in ("whole-gpus", "half-cards")}
    assert events == {"kube-scheduler": "1.00", "allot": "1.00", "bare Bindings": "0.00"}
    assert goals == ["half-cards"] * 4


def test_benchmark_times_single_pods_and_loads_a_dump(tmp_path):
    sizes = ("--nodes", "2", "--single-pods", "3", "--dumped-pods", "60")
    rows, goals = run_benchmark(tmp_path, *sizes, "--workloads", "latency", "dump")

    assert [row[:2] for row in rows[1:3]] == [["kube-scheduler", "3"], ["allot", "3"]]
    assert goals == ["latency"] * 2 + ["dump"] * 2


def test_benchmark_drives_the_extender_through_kube_scheduler_and_directly(tmp_path):
    sizes = ("--nodes", "2", "--pods", "16", "--calls", "5")
    _, goals = run_benchmark(tmp_path, *sizes, "--workloads", "locked-slices", "filter-calls")

    assert goals == ["locked-slices"] + ["filter-calls"] * 3


def test_benchmark_judges_gangs_by_plain_pods_and_checks_its_reclaim_plans(tmp_path):
    sizes = ("--nodes", "256", "--pods", "25")
    _, goals = run_benchmark(tmp_path, *sizes, "--workloads", "gangs", "reclaim-plan")

    assert goals == ["gangs", "reclaim-plan"]


def test_benchmark_judges_jobs_by_bare_requests_and_counts_their_writes(tmp_path):
    rows, goals = run_benchmark(tmp_path, "--nodes", "5", "--jobs", "10", "--workloads", "jobs")

    assert goals == ["jobs"] * 2
    assert ["POST pods", "4.00"] in rows
