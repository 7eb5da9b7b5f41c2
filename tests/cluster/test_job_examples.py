"""examples/jobs, applied with kubectl and run by the controller and the scheduler."""

from collections import Counter

import pytest

from testbed import REPOSITORY
from testbed.jobs import JOB_NAME

from .batch import card_nodes

EXAMPLES = REPOSITORY / "examples" / "jobs"


@pytest.fixture
def cluster(job_cluster):
    job_cluster.create(*card_nodes(4, cards_each=4))
    job_cluster.start_kubelet()
    job_cluster.start("--scheduler-conf", EXAMPLES.parent / "volcano-scheduler.conf")
    job_cluster.start_controller()
    return job_cluster


def apply(cluster, *names):
    cluster.plane.kubectl("apply", *(f"--filename={EXAMPLES / name}.yaml" for name in names))


def test_pytorch_and_mpi_run_to_their_end(cluster):
    apply(cluster, "pytorch", "mpi")
    cluster.wait_for_job("pytorch", "Running", running=4)
    cluster.wait_for_job("mpi", "Running", running=3)

    cluster.succeed_pods(*cluster.job_pods("pytorch"), "mpi-master-0")

    cluster.wait_for_job("pytorch", "Completed", succeeded=4)
    cluster.wait_for_job("mpi", "Completed", succeeded=1, running=0)


def test_two_teams_come_to_share_the_cards_by_weight(cluster):
    apply(cluster, "two-teams")

    cluster.until_equal(
        lambda: Counter(each["metadata"]["labels"][JOB_NAME] for each in cluster.bound_pods()),
        {"vision": 12, "speech": 4},
    )
