"""Making and destroying MIG instances."""

import json
import os
import subprocess

import pytest

from testbed.allot import binary
from testbed.gpus import A100
from testbed.waiting import PATIENCE_SECONDS

SECOND_STEP = "nvmlGpuInstanceCreateComputeInstance"


@pytest.fixture
def card(gpus):
    return gpus.add(A100, mig=True)


@pytest.fixture
def order(gpus, card):
    """Returns the failure, if any, and the instances. The driver must show them at once."""

    def give(*flags):
        program = binary().parent / "tests/driver/mig-order"
        output = subprocess.check_output(
            [program, *gpus.flags, *flags], env=os.environ | gpus.env, timeout=PATIENCE_SECONDS
        )
        machine = json.loads(output)
        (seen,) = machine["cards"]
        assert seen["health"] == "healthy"
        instances = seen["mig"]["instances"]
        assert [each["uuid"] for each in instances] == [each.uuid for each in card.instances()]
        return machine["failure"], [
            (each["name"], each["placement"]["start"]) for each in instances
        ]

    return give


def test_instances_are_made_where_there_is_room(order):
    assert order("--make=3g.20gb", "--at=4") == (None, [("3g.20gb", 4)])
    assert order("--make=2g.10gb", "--at=0") == (None, [("2g.10gb", 0), ("3g.20gb", 4)])
    failure, instances = order("--make=1g.5gb", "--at=5")
    assert (failure, len(instances)) == ("cannot make the GPU instance: insufficient resources", 2)


def test_an_instance_in_use_is_not_destroyed(card, order):
    instance = card.add_instance("7g.40gb", 0)
    card.set_busy(instance)
    assert order("--destroy=0") == ("cannot destroy the compute instance: in use", [("7g.40gb", 0)])
    card.set_busy(instance, busy=False)
    assert order("--destroy=0") == (None, [])


def test_a_gpu_instance_goes_with_its_last_part(card, order):
    card.add_instance("2g.10gb", 0, compute_slices=())
    card.add_instance("3g.20gb", 4, compute_slices=(1, 2))
    assert order("--destroy=0") == (None, [("1c.3g.20gb", 4), ("2c.3g.20gb", 4)])
    assert order("--destroy=0") == (None, [("2c.3g.20gb", 4)])
    assert order("--destroy=0") == (None, [])


def test_an_order_that_fails_half_way_is_undone(card, order):
    card.fail(SECOND_STEP)
    assert order("--make=1g.5gb") == ("cannot make the compute instance: unknown error", [])


def test_an_order_that_hangs_is_killed_and_the_next_clears_its_remains(card, order):
    card.hang(SECOND_STEP)
    failure, _ = order("--make=4g.20gb", "--driver-timeout=1s")
    assert failure == "the driver does not answer"
    assert [each.uuid for each in card.instances()] == [None]
    card.mend()
    assert order("--make=1g.5gb", "--at=2") == (None, [("1g.5gb", 2)])
