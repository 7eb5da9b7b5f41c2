import pytest

from testbed.control_plane import control_plane
from testbed.manifests import node

from .batch import batch_scenario
from .devices import vendor_scenario
from .jobs import job_scenario
from .lives import lives_in
from .scenario import scenario


@pytest.fixture(scope="session")
def plane():
    with control_plane() as running:
        yield running


@pytest.fixture
def cluster(plane, tmp_path):
    with scenario(plane, tmp_path) as empty:
        yield empty


@pytest.fixture
def vendor_cluster(plane, tmp_path):
    with vendor_scenario(plane, tmp_path) as empty:
        yield empty


@pytest.fixture(scope="session")
def batch_plane():
    """Where Volcano's kinds exist allot writes Queues, which tests that count writes would see."""
    with control_plane() as running:
        yield running


@pytest.fixture
def batch_cluster(batch_plane, tmp_path):
    with batch_scenario(batch_plane, tmp_path) as empty:
        yield empty


@pytest.fixture
def job_cluster(batch_plane, tmp_path):
    with job_scenario(batch_plane, tmp_path) as empty:
        yield empty


@pytest.fixture
def lives(job_cluster):
    with lives_in(job_cluster) as all_lives:
        yield all_lives


@pytest.fixture
def proxy(cluster):
    return cluster.start_proxy()


@pytest.fixture
def one_node(cluster):
    cluster.create(node("n"))
