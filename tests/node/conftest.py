import pytest

from .scenario import node_scenario


@pytest.fixture
def cluster(tmp_path):
    with node_scenario(tmp_path) as running:
        yield running


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    """For the tests of one module, as a node takes seconds to start. It must not use `cluster`."""
    with node_scenario(tmp_path_factory.mktemp("node")) as running:
        yield running
