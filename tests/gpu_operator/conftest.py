import pytest

from testbed import nvidia
from testbed.control_plane import control_plane

from .scenario import operator_scenario


@pytest.fixture(scope="package")
def operator_plane():
    with control_plane() as plane:
        nvidia.install_crds(plane.api)
        plane.start_controller_manager(("daemonset", "garbagecollector"))
        yield plane


@pytest.fixture
def cluster(operator_plane, tmp_path):
    with operator_scenario(operator_plane, tmp_path) as empty:
        yield empty
