"""A random cluster, and the pods to try on it. Families of rules fill both in."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from testbed.manifests import ZONE_LABEL, node, pod

NODE_COUNT = 5
TRIAL_COUNT = 14
REGION_LABEL = "topology.kubernetes.io/region"
NODE_LABELS = {
    ZONE_LABEL: ("a", "b", "c"),
    REGION_LABEL: ("east", "west"),
    "rack": ("r1", "r2"),
    "generation": ("2", "3", "12", "new"),  # Numbers that sort otherwise as text, and a word.
}
NAMESPACE_LABELS = {"red": {"stage": "live"}, "blue": {"stage": "test"}}

# The chances that the generators use.
RARELY, SOMETIMES, OFTEN, USUALLY = 0.1, 0.25, 0.5, 0.85


def pin_resource(node_name):
    """Only one node has it. Unlike node affinity, asking for it does not change a spread."""
    return f"example.com/on-{node_name}"


@dataclass
class Trial:
    pod: dict
    # A generic ephemeral volume's claim depends on the pod's name and UID, so is made with it.
    ephemeral_claim: dict | None = None
    owns_claim: bool = True

    @property
    def name(self):
        return self.pod["metadata"]["name"]

    @property
    def spec(self):
        return self.pod["spec"]

    def add(self, field, *items):
        self.spec.setdefault(field, []).extend(items)

    def add_affinity(self, affinity):
        self.spec.setdefault("affinity", {}).update(affinity)


class Family(NamedTuple):
    furnish: Callable[["World"], None]  # Adds what the rules look at.
    constrain: Callable[["World", Trial], None]  # Gives the rules to one pod.


class World(random.Random):
    """All pods have one priority, so neither scheduler evicts any."""

    def __init__(self, seed):
        super().__init__(seed)
        self._serials = itertools.count()
        self.node_names = [f"n{index}" for index in range(NODE_COUNT)]
        self.nodes = [
            node(name, {pin_resource(name): 1}, labels=self.labels(NODE_LABELS))
            for name in self.node_names
        ]
        self.objects = []
        self.deleted = []  # Those of the objects that are on their way out.
        self.trials = [Trial(pod(f"trial-{index}")) for index in range(TRIAL_COUNT)]

    def chance(self, probability):
        return self.random() < probability

    def either(self, *options):
        return self.choice(options)

    def some(self, options, fewest=1, most=2):
        return self.sample(list(options), self.randint(fewest, most))

    def maybe(self, probability, **fields):
        """Each of the fields, by a chance of its own."""
        return {name: value for name, value in fields.items() if self.chance(probability)}

    def labels(self, vocabulary):
        return self.maybe(USUALLY, **{key: self.choice(each) for key, each in vocabulary.items()})

    def new_name(self, prefix):
        return f"{prefix}-{next(self._serials)}"

    def add(self, *manifests):
        self.objects += manifests

    def all_of(self, kind, prefix):
        return [
            each
            for each in self.objects
            if each["kind"] == kind and each["metadata"]["name"].startswith(prefix)
        ]

    def add_resident(self, *limits, **fields):
        """A pod that is on a node already, and may be terminating."""
        name, host = self.new_name("resident"), self.choice(self.node_names)
        resident = pod(name, *limits, nodeName=host, **fields)
        self.add(resident)
        if self.chance(SOMETIMES):
            self.deleted.append(resident)
