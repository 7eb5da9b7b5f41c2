import pytest

from .scenario import node_scenario


@pytest.fixture
def cluster(tmp_path):
    with node_scenario(tmp_path) as running:
        yield running
