"""What `allot cards` finds."""

import os

import pytest

from testbed.commands import allot
from testbed.gpus import A100, MIB, RTX_4090, T4, Failure
from tests.driver.watching import healths, look


def instances_of(machine):
    return [each["name"] for each in machine["cards"][0]["mig"]["instances"]]


def test_each_card_is_described(gpus):
    first = gpus.add(T4, numa=1, temperature=61, used_bytes=5 * MIB, reserved_bytes=MIB)
    gpus.add(RTX_4090, numa=-1, memory_temperature=None, uncorrected_errors=None)
    gpus.add(A100, clique=7, cluster_byte=0xAB)
    machine = look(gpus)
    t4, rtx, a100 = machine.pop("cards")
    assert machine == {
        "trouble": None,
        "driverVersion": "570.86.15",
        "cudaVersion": "12.8",
        "product": "Stand-in Server",
    }
    readings = t4.pop("readings")
    assert t4 == {
        "uuid": first.uuid,
        "name": "Tesla T4",
        "health": "healthy",
        "symptom": None,
        "busId": first.bus_id,
        "clique": None,
        "drivesDisplays": False,
        "index": 0,
        "minor": 0,
        "numa": 1,
        "memoryMiB": 15360,
        "computeCapability": "7.5",
        "linkScores": [0, 10, 10],
        "mig": None,
    }
    assert None not in readings.values()
    assert (readings["temperature"], readings["freeBytes"]) == (61, 15354 * MIB)
    assert readings["energyMillijoules"] == first.facts["energy_millijoules"]
    assert (rtx["numa"], rtx["drivesDisplays"]) == (None, True)
    assert rtx["readings"]["memoryTemperature"] is None
    assert a100["clique"] == "abababab-abab-abab-abab-abababababab.7"
    assert a100["mig"] == {"enabled": False, "profiles": [], "instances": []}


def test_the_table_lists_cards_and_instances(gpus):
    card = gpus.add(A100, mig=True)
    instance = card.add_instance("3g.20gb", 4)
    env = os.environ | gpus.env | {"NVIDIA_DRIVER_ROOT": str(gpus.driver_root)}
    output, _ = allot("cards", "--sysfs-root", gpus.sysfs, env=env)
    assert [" ".join(line.split()) for line in output.splitlines()] == [
        "Driver 570.86.15, CUDA 12.8",
        "INDEX UUID NAME MIB NUMA MIG HEALTH",
        f"0 {card.uuid} NVIDIA A100-SXM4-40GB 40960 0 enabled healthy",
        f"0 {instance.uuid} 3g.20gb 20096 0 4-7 healthy",
    ]


def test_links_are_scored_as_hami_scores_them(gpus):
    a, b = gpus.add(A100, pcie_switch=1), gpus.add(A100, pcie_switch=1)
    c, d = gpus.add(A100), gpus.add(A100, numa=1)
    a.link(b, 2)
    c.link(None, 12)
    d.link(None, 12)
    assert [card["linkScores"] for card in look(gpus)["cards"]] == [
        [0, 250, 20, 10],
        [250, 0, 20, 10],
        [20, 20, 0, 1210],
        [10, 10, 1210, 0],
    ]


def test_profiles_and_instances_are_named_and_ordered(gpus):
    card = gpus.add(A100, mig=True)
    card.add_instance("3g.20gb", 4, compute_slices=(1, 2))
    card.add_instance("1g.5gb+me", 2)
    card.add_instance("2g.10gb", 0, compute_slices=())
    machine = look(gpus)
    mig = machine["cards"][0]["mig"]
    assert [each["name"] for each in mig["profiles"]] == [each.name for each in A100.profiles]
    assert mig["profiles"][4] == {
        "name": "3g.20gb",
        "memoryMiB": 20096,
        "slices": 3,
        "multiprocessors": 42,
        "mostInstances": 2,
        "engines": {"copy": 3, "decoder": 1, "encoder": 0, "jpeg": 0, "ofa": 0},
        "placements": [{"start": 0, "size": 4}, {"start": 4, "size": 4}],
    }
    assert instances_of(machine) == ["2g.10gb", "1g.5gb+me", "1c.3g.20gb", "2c.3g.20gb"]
    assert [each["uuid"] for each in mig["instances"]] == [each.uuid for each in card.instances()]


def test_instances_that_may_not_be_read_are_warned_of(gpus, watch):
    gpus.add(A100, mig=True).fail("nvmlDeviceGetGpuInstances", Failure.NO_PERMISSION)
    cards = watch(gpus)
    assert cards.until_health("healthy")["cards"][0]["mig"]["enabled"]
    assert "cannot read the MIG instances" in cards.log()


def test_an_old_driver_does_without(gpus, watch):
    gpus.install(old=True)
    card = gpus.add(A100)
    cards = watch(gpus)
    seen = cards.until_health("healthy")["cards"][0]
    assert (seen["mig"], seen["readings"]["reservedBytes"]) == (None, None)
    assert seen["readings"]["freeBytes"] == 40960 * MIB
    card.xid(79)
    cards.until_health("xid")


def test_changes_from_outside_are_noticed(gpus, watch):
    card = gpus.add(A100)
    cards = watch(gpus)
    card.set_mig(enabled=True)
    instance = card.add_instance("7g.40gb", 0)
    cards.until(lambda machine: instances_of(machine) == ["7g.40gb"])
    card.remove_instance(instance)
    gpus.add(T4)
    cards.until(lambda machine: healths(machine) == ["healthy"] * 2 and not instances_of(machine))
    assert cards.ever(0) == {"healthy"}


def test_a_driver_may_come_late_and_go(driverless, watch):
    driverless.add()
    assert "libnvidia-ml.so.1 is neither under" in look(driverless, status=1)["trouble"]
    driverless.install()
    cards = watch(driverless)
    assert cards.until_health()["trouble"] == "NVML does not start: driver not loaded"
    driverless.load()
    assert cards.until_health("healthy")["trouble"] is None
    driverless.unload()
    cards.until(lambda machine: machine["trouble"] and healths(machine) == ["lost"])
    driverless.load("580.1")
    machine = cards.until_health("healthy")
    assert (machine["trouble"], machine["driverVersion"]) == (None, "580.1")


def test_a_driver_may_have_no_cards(gpus):
    assert look(gpus)["cards"] == []


@pytest.mark.parametrize("argument", ["--output=xml", "--driver-timeout=10ms", "stray"])
def test_bad_usage_is_refused(argument):
    _, errors = allot("cards", argument, status=2)
    assert argument.rpartition("=")[2] in errors
