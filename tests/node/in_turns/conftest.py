"""These tests take turns on one node, as a node takes seconds to start."""

import pytest

from testbed.real_node import real_node

from .turns import turn_on


@pytest.fixture(scope="package")
def node():
    with real_node() as running:
        yield running


@pytest.fixture
def cluster(node, tmp_path):
    with turn_on(node, tmp_path) as turn:
        yield turn
