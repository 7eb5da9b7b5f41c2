import contextlib
import ctypes.util

import pytest

from testbed.allot import SANITIZER_REPORT
from testbed.gpus import Gpus
from tests.driver.watching import Watch


@pytest.fixture
def gpus(tmp_path):
    return Gpus(tmp_path)


@pytest.fixture
def driverless(tmp_path):
    if ctypes.util.find_library("nvidia-ml"):
        pytest.skip("this machine has a real driver")
    return Gpus(tmp_path, loaded=False)


@pytest.fixture
def watch():
    """Starts `allot cards --watch-for`, and returns once it has printed."""
    started = []
    with contextlib.ExitStack() as stack:

        def start(gpus, *flags, env=None):
            started.append(stack.enter_context(Watch(gpus, *flags, env=env)))
            started[-1].until(bool, "the first state")
            return started[-1]

        yield start
        for each in started:
            each.stop()
            assert not SANITIZER_REPORT.search(each.log()), each.log()
