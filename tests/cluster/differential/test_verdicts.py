"""allot allows a pod on a node exactly when kube-scheduler does.

ALLOT_DIFFERENTIAL_SEEDS chooses other clusters: one seed such as `7`, or a range such as `10-40`.
"""

import json
import os

import pytest

from ..scenario import empty
from . import judges, node_rules, pod_rules, volume_rules
from .world import NODE_COUNT, TRIAL_COUNT, World

FAMILIES = node_rules.FAMILIES | pod_rules.FAMILIES | volume_rules.FAMILIES
MIXED = "mixed"
SUBJECTS = (*FAMILIES, MIXED)
FAMILIES_IN_A_MIXED_WORLD = 3
DEFAULT_SEEDS = range(1, 4)
FEWEST_VERDICTS = 2000
# Of each subject's verdicts, and so of all of them.
SMALLEST_SHARE_OF_AN_OUTCOME = 0.15


def chosen_seeds():
    if bounds := os.environ.get("ALLOT_DIFFERENTIAL_SEEDS"):
        first, _, last = bounds.partition("-")
        return range(int(first), int(last or first) + 1)
    return DEFAULT_SEEDS


def generate(subject, seed):
    """A world of one family owes its refusals to that family. A mixed one has rules interact."""
    world = World(f"{subject} {seed}")
    names = (
        world.sample(list(FAMILIES), FAMILIES_IN_A_MIXED_WORLD) if subject == MIXED else [subject]
    )
    for name in names:
        FAMILIES[name].furnish(world)
    for trial in world.trials:
        for name in world.sample(names, min(len(names), 2)):
            FAMILIES[name].constrain(world, trial)
    return world


def differences(seed, world, expected, actual):
    return [
        f"seed {seed}, {trial.name} on {node}\n"
        f"  kube-scheduler: {expected[trial.name, node]}\n"
        f"  allot: {actual[trial.name, node]}\n"
        f"  pod: {json.dumps(trial.pod)}\n"
        f"  node: {json.dumps(manifest)}"
        for trial in world.trials
        for node, manifest in zip(world.node_names, world.nodes, strict=True)
        if expected[trial.name, node].allowed != actual[trial.name, node].allowed
    ]


def test_default_seeds_give_enough_verdicts():
    assert len(SUBJECTS) * len(DEFAULT_SEEDS) * TRIAL_COUNT * NODE_COUNT >= FEWEST_VERDICTS


@pytest.mark.parametrize("subject", SUBJECTS)
def test_allot_agrees_with_kube_scheduler(cluster, subject):
    seeds, outcomes, found = chosen_seeds(), [], []
    for seed in seeds:
        world = generate(subject, seed)
        judges.build(cluster, world)
        expected = judges.ask_kube_scheduler(cluster, world)
        found += differences(seed, world, expected, judges.ask_allot(cluster, world))
        outcomes += [verdict.allowed for verdict in expected.values()]
        empty(cluster.plane)

    print(f"{subject}: {sum(outcomes)} of {len(outcomes)} verdicts allow the pod")
    if found:
        pytest.fail("\n".join([f"{len(found)} verdicts differ", *found]), pytrace=False)
    assert len(outcomes) == len(seeds) * TRIAL_COUNT * NODE_COUNT
    if seeds == DEFAULT_SEEDS:  # Others may be lopsided by chance.
        assert min(map(outcomes.count, (True, False))) >= SMALLEST_SHARE_OF_AN_OUTCOME * len(
            outcomes
        )
