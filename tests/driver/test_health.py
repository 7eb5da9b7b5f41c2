"""Cards close and open as faults come and go. tests/unit/test_health.c has the finer rules."""

import os
import signal

import pytest

from testbed.gpus import A100, Card
from testbed.waiting import wait_until
from tests.driver.watching import healths, is_running

NO_RECOVERY = "--recovery-time=1h"
IMPATIENT = "--driver-timeout=1s"


def test_a_critical_xid_closes_its_card_alone_for_a_while(gpus, watch):
    first, second = gpus.add(), gpus.add()
    cards = watch(gpus)
    first.xid(13)
    second.xid(79)
    closed = cards.until_health("healthy", "xid")["cards"][1]
    assert (closed["symptom"], closed["readings"]["lastXid"]) == ("XID 79", 79)
    assert cards.until_health("healthy", "healthy")["cards"][0]["readings"]["lastXid"] == 13
    assert cards.ever(0) == {"healthy"}


def test_the_variables_choose_the_xids(gpus, watch):
    card = gpus.add()
    env = {"DP_DISABLE_HEALTHCHECKS": "79, soon", "DP_ENABLE_HEALTHCHECKS": "13"}
    cards = watch(gpus, NO_RECOVERY, env=env)
    card.xid(79)
    card.xid(13)
    assert cards.until_health("xid")["cards"][0]["symptom"] == "XID 13"
    assert 'ignoring "soon"' in cards.log()


def test_an_xid_that_names_an_instance_marks_only_that(gpus, watch):
    def instance_healths(machine):
        return [each["health"] for each in machine["cards"][0]["mig"]["instances"]]

    card = gpus.add(A100, mig=True)
    card.add_instance("3g.20gb", 0)
    second = card.add_instance("3g.20gb", 4)
    cards = watch(gpus)
    card.xid(94, second)
    cards.until(lambda machine: instance_healths(machine) == ["healthy", "xid"])
    cards.until(lambda machine: instance_healths(machine) == ["healthy", "healthy"])
    assert cards.ever(0) == {"healthy"}


def test_memory_faults_close_cards_until_they_are_repaired(gpus, watch):
    by_event, by_count, by_remap, by_driver, clock = (gpus.add() for _ in range(5))
    cards = watch(gpus)
    by_event.set(retirement_pending=1)
    by_event.double_bit_error()
    by_count.set(uncorrected_errors=1, row_remap_pending=1)
    by_remap.set(row_remap_failed=1)
    by_driver.set(recovery_action=1)
    by_driver.xid(95)
    cards.until_health("ecc", "ecc", "ecc", "xid", "healthy")

    # They stay closed for as long as it takes another card to recover.
    clock.xid(79)
    cards.until_health("ecc", "ecc", "ecc", "xid", "xid")
    machine = cards.until_health("ecc", "ecc", "ecc", "xid", "healthy")
    assert machine["cards"][3]["symptom"] == "XID 95; it needs a reset"

    by_event.set(retirement_pending=0)
    by_count.set(uncorrected_errors=0, row_remap_pending=0)
    by_driver.set(recovery_action=0)
    cards.until_health("healthy", "healthy", "ecc", "healthy", "healthy")


@pytest.mark.parametrize("how", ["lose", "remove"])
def test_a_card_vanishes_and_returns(gpus, watch, how):
    first, second = gpus.add(), gpus.add()
    cards = watch(gpus)
    getattr(first, how)()
    lost = cards.until_health("lost", "healthy")["cards"][0]
    assert (lost["uuid"], lost["readings"]["temperature"]) == (first.uuid, None)
    first.restore()
    machine = cards.until_health("healthy", "healthy")
    assert [(each["uuid"], each["index"]) for each in machine["cards"]] == [
        (first.uuid, 0),
        (second.uuid, 1),
    ]
    assert cards.ever(1) == {"healthy"}


def test_a_card_that_is_lost_from_the_start_is_found_later(gpus, watch):
    first, second = gpus.add(), gpus.add()
    first.link(second, 1)
    first.lose()
    cards = watch(gpus)
    assert cards.until_health("healthy")["cards"][0]["uuid"] == second.uuid
    assert "cannot read the card at index 0" in cards.log()
    first.restore()
    cards.until(lambda machine: machine["cards"][0]["linkScores"] == [0, 120])


def test_a_call_that_hangs_delays_no_other_card(gpus, watch):
    first, second = gpus.add(), gpus.add()
    cards = watch(gpus, "--driver-timeout=1h")
    first.hang()
    second.lose()
    cards.until_health("healthy", "lost")


def test_a_card_that_hangs_is_closed_and_comes_back(gpus, watch):
    first, second = gpus.add(), gpus.add()
    cards = watch(gpus, IMPATIENT)
    first.hang(for_good=True)
    cards.until_health("hung", "healthy")
    first.mend()
    second.xid(79)
    cards.until(lambda machine: healths(machine)[1] == "xid")
    cards.until_health("healthy", "healthy")
    wait_until(lambda: len(cards.helpers()) == 1, "the stuck helper to be replaced")


@pytest.mark.parametrize(
    ("harm", "fault"),
    [(lambda card: card.xid(79), "xid"), (Card.double_bit_error, "ecc")],
    ids=["xid", "ecc"],
)
def test_an_event_that_a_replaced_helper_has_yet_to_read_is_not_lost(gpus, watch, harm, fault):
    first, second = gpus.add(), gpus.add()
    gpus.hang("nvmlEventSetWait_v2")
    cards = watch(gpus, "--driver-timeout=1h")
    cards.until_health("healthy", "healthy")
    (replaced,) = cards.helpers()
    harm(first)
    second.remove()
    cards.until_health("healthy", "lost")  # Only a new helper can have found that.

    gpus.mend()

    cards.until_health(fault, "lost")
    wait_until(lambda: replaced not in cards.helpers(), "the old helper to be reaped")


def test_a_driver_that_hangs_closes_every_card(gpus, watch):
    gpus.add()
    cards = watch(gpus, IMPATIENT)
    gpus.hang()
    cards.until(lambda machine: machine["trouble"] and healths(machine) == ["hung"])
    gpus.mend()
    cards.until(lambda machine: not machine["trouble"] and healths(machine) == ["healthy"])


def test_a_start_that_hangs_is_reported_and_ends_with_its_parent(gpus, watch):
    gpus.hang("nvmlInit_v2")
    cards = watch(gpus, IMPATIENT)
    assert cards.until_health()["trouble"] == "the driver does not answer"
    (helper,) = cards.helpers()
    cards.kill()
    wait_until(lambda: not is_running(helper), "the helper to end")


def test_a_helper_that_crashes_is_replaced_and_closes_nothing(gpus, watch):
    card = gpus.add()
    cards = watch(gpus)
    (helper,) = cards.helpers()
    card.set(name="Renamed")  # Only a new helper reads it again.
    os.kill(helper, signal.SIGKILL)
    cards.until(lambda machine: machine["cards"][0]["name"] == "Renamed")
    wait_until(lambda: helper not in cards.helpers(), "the helper to be reaped")
    assert cards.ever(0) == {"healthy"}
