"""Shared by every pytest suite: a tier that cannot run is a visible skip, but fails in CI."""

import gc
import os

import pytest

from testbed.programs import TierUnavailableError
from tests import promises
from tests.running_order import FileScheduling, in_running_order
from tests.slowest_files import SlowestFiles

# Kubernetes' programs share the cores with several tests. With a thread for each core they would
# spend much of their time on waking each other, and by default more of it on collecting garbage.
os.environ.setdefault("GOMAXPROCS", "1")
os.environ.setdefault("GOGC", "200")


def pytest_addoption(parser):
    parser.addoption("--promises", action="store_true", help="check docs/reliability.md")


def pytest_configure(config):
    if config.getoption("promises"):
        config.pluginmanager.register(promises.Promises(promises.PAGE.read_text()))
    if (count := config.getoption("durations")) is not None:
        config.pluginmanager.register(SlowestFiles(count))


def pytest_collection_modifyitems(items):
    items[:] = in_running_order(items)
    gc.freeze()  # Thousands of collected tests stay to the end, so no collection need visit them.


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    return FileScheduling(config, log) if config.getvalue("dist") == "loadfile" else None


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    unavailable = call.excinfo and call.excinfo.errisinstance(TierUnavailableError)
    if unavailable and os.environ.get("CI") != "true":
        report.outcome = "skipped"
        # One location for all, so that the summary says it once.
        report.longrepr = (str(item.path.parent), 0, str(call.excinfo.value))
