"""A machine with two stand-in cards, and tenants on it."""

import contextlib
import itertools

import pytest

from testbed.gpus import Gpus
from testbed.limiter import SUCCESS, Container, Policy, Slice, Tenant, driver_env, tenant_program


class Machine:
    def __init__(self, folder, cleanup):
        self.gpus = Gpus(folder / "gpus")
        self.cards = [self.gpus.add(), self.gpus.add()]
        self.env = driver_env(self.gpus)
        self._roots = (folder / f"container-{number}" for number in itertools.count())
        self._cleanup = cleanup

    def container(self, *mebibytes, percent=0, policy=Policy.DEFAULT):
        """With a slice of one card for each size."""
        sizes = zip(self.cards, mebibytes or [0], strict=False)
        slices = (Slice(card.uuid, size, percent) for card, size in sizes)
        return Container(next(self._roots), *slices, policy=policy)

    def spawn(self, env, command=()):
        return self._cleanup.enter_context(Tenant(self.env | env, command))

    def start(self, env, way="linked"):
        tenant = self.spawn(env, [tenant_program(), way])
        assert tenant.receive().result == SUCCESS
        return tenant


@pytest.fixture
def machine(tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield Machine(tmp_path, cleanup)


@pytest.fixture(
    params=[
        "linked",
        "dlsym",
        "dlsym-per-thread",
        "cuda-11",
        "cuda-11-per-thread",
        "cuda-12",
        "cuda-13-per-thread",
    ]
)
def way(request):
    """Of reaching the driver."""
    return request.param
