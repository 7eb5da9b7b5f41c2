"""What is broken takes no pods, and comes back by itself. The tests share a node."""

import signal

import pytest

from testbed.gpus import Card

from .tenants import bind_by_hand, memory_of, runs_of, slices_of, tenant, wait_until_open

QUICK = ("--driver-timeout=3s", "--recovery-time=200ms")


@pytest.fixture(scope="module")
def cluster(shared_cluster):
    cluster = shared_cluster
    cluster.frail, cluster.sound = cluster.gpus.add(), cluster.gpus.add()
    cluster.agent = cluster.start_agent(*QUICK)
    cluster.scheduler = cluster.start()
    wait_until_open(cluster, cluster.frail, cluster.sound)
    bind_by_hand(cluster, "resident", cluster.frail, 1000)
    cluster.runs = runs_of(cluster, "resident")
    return cluster


@pytest.fixture(autouse=True)
def _resident_stays_and_all_comes_back(cluster):
    yield
    wait_until_open(cluster, cluster.frail, cluster.sound)
    assert runs_of(cluster, "resident") == cluster.runs


def said(cluster, reason, *fragments):
    messages = (event["message"] for event in cluster.events(cluster.node.name, reason))
    return sum(all(part in message for part in fragments) for message in messages)


def have_xid(card):
    """A card that awaits a reset stays closed for as long as the test needs."""
    card.set(retirement_pending=1)
    card.xid(79)


def have_ecc_error(card):
    card.set(retirement_pending=1, uncorrected_errors=1)


def reset(card):
    card.set(retirement_pending=0)


@pytest.mark.parametrize(
    ("fault", "harm", "mend"),
    [
        ("xid", have_xid, reset),
        ("ecc", have_ecc_error, reset),
        ("lost", Card.lose, Card.restore),
        ("hung", Card.hang, Card.mend),
    ],
)
def test_a_fault_closes_its_card_alone(cluster, fault, harm, mend):
    card, agent = cluster.frail, cluster.agent
    labels = {"node": cluster.node.name, "card": card.uuid}
    closings, openings = (said(cluster, why, card.uuid) for why in ("CardUnhealthy", "CardHealthy"))

    harm(card)

    cluster.wait_for_metric(agent, 1, "allot_agent_card_fault", fault=fault, **labels)
    wait_until_open(cluster, cluster.sound)
    assert agent.metric("allot_agent_card_healthy", **labels) == 0
    cluster.until(lambda: said(cluster, "CardUnhealthy", card.uuid) > closings, "an Event")

    mend(card)

    cluster.wait_for_metric(agent, 1, "allot_agent_card_healthy", **labels)
    cluster.until(lambda: said(cluster, "CardHealthy", card.uuid) > openings, "an Event")


def test_a_card_vanishes_and_returns(cluster):
    cluster.frail.remove()
    wait_until_open(cluster, cluster.sound)

    cluster.place(tenant("elsewhere", 10000))
    assert slices_of(cluster, "elsewhere")[0].card == cluster.sound.uuid
    cluster.refuse(tenant("patient", 10000))
    cluster.frail.restore()

    assert slices_of(cluster, "patient")[0].card == cluster.frail.uuid
    cluster.delete_pod("elsewhere")
    cluster.delete_pod("patient")


def test_a_node_that_cannot_serve_stops_advertising(cluster):
    pods, aside = cluster.state_dir / "pods", cluster.state_dir / "aside"
    cluster.agent.send(signal.SIGSTOP)  # Or it could make the folder anew in between.
    pods.rename(aside)
    pods.touch()
    cluster.agent.send(signal.SIGCONT)

    wait_until_open(cluster)
    cluster.until(lambda: said(cluster, "CannotServe", f"cannot write to {pods}"), "an Event")
    cluster.refuse(tenant("waits", 1000))
    cluster.agent.send(signal.SIGSTOP)
    pods.unlink()
    aside.rename(pods)
    cluster.agent.send(signal.SIGCONT)

    assert memory_of(cluster, "waits") == [1000]


def test_an_agent_waits_for_the_driver(cluster):
    cluster.kill(cluster.agent)
    cluster.gpus.unload()

    cluster.agent = cluster.launch_agent(*QUICK)

    wait_until_open(cluster)
    cluster.until(lambda: said(cluster, "CannotServe", "driver"), "an Event")
    assert cluster.agent.metric("allot_agent_serving") == 0
    cluster.refuse(tenant("early", 1000))
    cluster.gpus.load()

    assert memory_of(cluster, "early") == [1000]
