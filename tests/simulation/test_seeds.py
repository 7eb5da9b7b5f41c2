"""The fault simulation's fixed seeds. See docs/simulation.md."""

import re
import subprocess

import pytest

from soak import seeds
from testbed.allot import binary
from testbed.manual import Page

# Faults so thick that nothing gets done would prove nothing.
LEAST_PER_SEED = {"binds": 15, "binds in gangs": 5, "binds with locks": 3, "evictions": 1}
LEAST_OF_EACH = 5  # Failed upgrades are the rarest, at about 14.


@pytest.fixture(scope="module")
def outcome():
    return seeds.run(seeds.FIXED_SEEDS)


def test_the_promises_hold_under_faults(outcome):
    assert outcome.failures == {}
    assert list(outcome.digests) == list(seeds.FIXED_SEEDS)


def test_every_fault_and_every_deed_occurs(outcome):
    least = dict.fromkeys(outcome.counts, LEAST_OF_EACH)
    least |= {name: count * len(seeds.FIXED_SEEDS) for name, count in LEAST_PER_SEED.items()}
    rare = {name: outcome.counts[name] for name in least if outcome.counts[name] < least[name]}
    assert rare == {}


@pytest.mark.parametrize("seed", seeds.FIXED_SEEDS[-4:])
def test_a_seed_replays_exactly_by_itself_and_with_its_trace(outcome, seed):
    replay = subprocess.run(
        [seeds.simulation(), str(seed)], capture_output=True, text=True, check=False
    )
    assert replay.stdout.startswith(f"seed {seed} {outcome.digests[seed]} ")
    assert "/binding: 201" in replay.stderr
    assert len(set(outcome.digests.values())) == len(seeds.FIXED_SEEDS)


def test_the_manuals_replay_prints_a_history():
    [command] = re.findall(
        r"^build/(\S+ \d+)", "".join(Page("simulation.md").commands()), re.MULTILINE
    )
    program, seed = command.split()
    replay = subprocess.run(
        [binary().parent / program, seed], capture_output=True, text=True, check=True
    )
    assert replay.stdout.startswith(f"seed {seed} ")
    assert "/binding: 201" in replay.stderr
