"""`allot simulate` with Volcano's Jobs."""

from collections import Counter

import pytest

from testbed import REPOSITORY, volcano
from testbed.jobs import job, task
from testbed.manifests import gpu, node

from .running import allot, as_text, nodes_of, pods_by_name, simulate, simulate_malformed

CARD = gpu()
EXAMPLES = REPOSITORY / "examples"
TWO_CARDS = node("n", gpu(count=2))


def placed(pods):
    return sorted(name for name, each in pods.items() if each["node"])


def example(name):
    files = (EXAMPLES / "teams" / "1-cluster.yaml", EXAMPLES / "jobs" / f"{name}.yaml")
    output, errors = allot("simulate", "-o", "json", *files)
    assert errors == ""
    return pods_by_name(output)


@pytest.mark.parametrize(
    ("least", "expected"), [(None, []), (3, ["j-a-0", "j-b-0", "j-b-1"])], ids=["all", "three"]
)
def test_a_job_is_a_gang_of_its_min_available(least, expected):
    pods = simulate(TWO_CARDS, job("j", task("a"), task("b", 3, CARD), minAvailable=least))

    assert len(pods) == 4
    assert placed(pods) == expected


def test_a_job_is_held_to_its_queue():
    capped = volcano.queue("q", capability=CARD)

    pods = simulate(TWO_CARDS, capped, job("j", task("a", 2, CARD), queue="q", minAvailable=1))

    assert placed(pods) == ["j-a-0"]
    assert "queue q is capped" in pods["j-a-1"]["reason"]


def test_a_dump_keeps_the_pods_that_it_has_and_a_finished_job_makes_none():
    running = job("j", task("a", 2, CARD))
    running["metadata"]["uid"] = "1"
    done = job("done") | {"status": {"state": {"phase": "Completed"}}}
    bound = volcano.member("j-a-0", "j-1", CARD, role="a", nodeName="m")

    pods = simulate(node("m", CARD), node("n", CARD), running, bound, done)

    assert nodes_of(pods) == {"j-a-0": "m", "j-a-1": "n"}


def test_an_invalid_job_is_reported_with_its_field_and_the_rest_are_placed():
    pods, errors = simulate_malformed(TWO_CARDS, job("bad", minAvailable=2), job("good"))

    assert list(pods) == placed(pods) == ["good-main-0"]
    assert "spec.minAvailable" in errors


def test_an_ignored_plugin_argument_is_reported():
    manifest = job("j", task("master"), plugins={"pytorch": ["--prot=1"]})

    _, errors = allot("simulate", "-", stdin=as_text(TWO_CARDS, manifest))

    assert "spec.plugins.pytorch[0]" in errors


@pytest.mark.parametrize(("name", "size"), [("pytorch", 4), ("mpi", 3)])
def test_example_is_placed_whole(name, size):
    assert len(placed(example(name))) == size


def test_example_of_two_teams_shares_the_cards_by_weight():
    teams = Counter(name.partition("-")[0] for name in placed(example("two-teams")))

    assert teams == {"vision": 12, "speech": 4}
