"""Shared by every pytest suite: a tier that cannot run is a visible skip, but fails in CI."""

import os

import pytest

from testbed.programs import TierUnavailableError


def pytest_collection_modifyitems(items):
    """The short files go last, so that the workers end together."""
    items.sort(key=lambda item: (item.path.parent.name != "unit", item.path.parent.name == "cli"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    unavailable = call.excinfo and call.excinfo.errisinstance(TierUnavailableError)
    if unavailable and os.environ.get("CI") != "true":
        report.outcome = "skipped"
        # One location for all, so that the summary says it once.
        report.longrepr = (str(item.path.parent), 0, str(call.excinfo.value))
