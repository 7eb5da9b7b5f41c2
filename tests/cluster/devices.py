"""Lets scenarios use other vendors' cards, of which the closing recount knows no records."""

import contextlib
import json
from unittest import mock

from testbed import recount
from testbed.vendors import SLICED

from .scenario import empty, scenario

SLICE_RESOURCES = {name for vendor in SLICED for name in (vendor.memory, vendor.cores)}


@contextlib.contextmanager
def vendor_scenario(plane, folder):
    """The test asserts the books of such cards itself, and its objects go before the recount.

    Each bind is still checked against the node's other resources, its count of cards included.
    """
    known = (*recount.SLICE_RESOURCES, *SLICE_RESOURCES)
    with mock.patch.object(recount, "SLICE_RESOURCES", known), scenario(plane, folder) as cluster:
        yield cluster
        empty(cluster.plane)


def config_flags(cluster, config):
    file = cluster.folder / "device-config.yaml"
    file.write_text(json.dumps(config))
    return ("--device-config-file", file)
