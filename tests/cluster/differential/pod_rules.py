"""Random rules that look at the pods of a whole topology domain."""

from testbed import rules
from testbed.manifests import HOSTNAME_LABEL, ZONE_LABEL

from . import node_rules
from .world import NAMESPACE_LABELS, NODE_COUNT, OFTEN, RARELY, SOMETIMES, USUALLY, Family

APPS = ("web", "db")
# Selectors leave the last two alone, as a key may not be in both a selector and a key list.
POD_LABELS = {"app": APPS, "tier": ("front", "back"), "version": ("1", "2"), "tenant": ("x", "y")}
NAMESPACES = ("default", *NAMESPACE_LABELS)
TOPOLOGY_KEYS = (HOSTNAME_LABEL, ZONE_LABEL, "rack")
NAMESPACE_SELECTORS = (
    {},
    {"matchLabels": {"stage": "live"}},
    {"matchExpressions": [rules.requirement("stage", "NotIn", "live")]},
    {"matchExpressions": [rules.requirement("stage", "Exists")]},
)
POLICIES = ("Honor", "Ignore")


def _identity(world):
    namespace = world.choice(NAMESPACES) if world.chance(OFTEN) else "default"
    return {"namespace": namespace, "labels": world.labels(POD_LABELS)}


def _give_identity(world, trial):
    identity = _identity(world)
    if trial.spec.get("volumes"):
        del identity["namespace"]  # It has to stay with its claims.
    trial.pod["metadata"].update(identity)


def _selector(world):
    if world.chance(RARELY):
        return world.either(None, {})
    if world.chance(OFTEN):
        return {"matchLabels": {"app": world.choice(APPS)}}
    key, operator = (
        world.either("app", "tier"),
        world.either("In", "NotIn", "Exists", "DoesNotExist"),
    )
    values = world.some(POD_LABELS[key]) if operator in ("In", "NotIn") else []
    return {"matchExpressions": [rules.requirement(key, operator, *values)]}


def _term(world):
    term = {"labelSelector": _selector(world), "topologyKey": world.choice(TOPOLOGY_KEYS)}
    term |= world.maybe(
        SOMETIMES,
        namespaces=world.some(NAMESPACES),
        namespaceSelector=world.choice(NAMESPACE_SELECTORS),
    )
    if term["labelSelector"] is not None:
        term |= world.maybe(OFTEN, matchLabelKeys=["version"], mismatchLabelKeys=["tenant"])
    return term


def _terms(world):
    return [_term(world) for _ in range(world.either(1, 1, 2))]


def _furnish_neighbours(world):
    for _ in range(3 * NODE_COUNT):
        world.add_resident(**_identity(world))


def _seek_neighbours(world, trial):
    _give_identity(world, trial)
    terms = _terms(world)
    if world.chance(SOMETIMES):
        # The first of its group may go anywhere, but only if it meets all of its own terms.
        trial.pod["metadata"]["labels"]["app"] = "pioneer"
        terms[0] = rules.pod_term({"app": "pioneer"}, world.choice(TOPOLOGY_KEYS))
    trial.add_affinity(rules.pod_affinity(*terms))


def _furnish_loners(world):
    for _ in range(3 * NODE_COUNT):
        aversion = world.maybe(OFTEN, affinity=rules.pod_anti_affinity(*_terms(world)))
        world.add_resident(**_identity(world), **aversion)


def _avoid_neighbours(world, trial):
    _give_identity(world, trial)
    if world.chance(USUALLY):
        trial.add_affinity(rules.pod_anti_affinity(*_terms(world)))


def _policies(world):
    return world.maybe(
        USUALLY, nodeAffinityPolicy=world.choice(POLICIES), nodeTaintsPolicy=world.choice(POLICIES)
    )


def _spread_constraint(world, key):
    constraint = rules.spread({}, key, world.either(1, 1, 2)) | {"labelSelector": _selector(world)}
    constraint |= world.maybe(OFTEN, minDomains=world.randint(2, NODE_COUNT + 1))
    if constraint["labelSelector"] is not None:
        constraint |= world.maybe(SOMETIMES, matchLabelKeys=["version"])
    return constraint


def _furnish_crowd(world):
    """Spread counts one namespace only, and its least crowded domain should seldom be empty."""
    _furnish_neighbours(world)
    for _ in range(4 * NODE_COUNT):
        world.add_resident(labels=world.labels(POD_LABELS))


def _spread(world, trial):
    _give_identity(world, trial)
    constraints = [_spread_constraint(world, key) for key in world.some(TOPOLOGY_KEYS)]
    trial.spec["topologySpreadConstraints"] = constraints


def _furnish_crowd_and_empty_node(world):
    """An empty node sets the minimum of a spread, unless a policy leaves it out."""
    _furnish_crowd(world)
    empty, refuge = world.sample(world.nodes, 2)
    empty["spec"]["taints"] = [{"key": node_rules.TAINT_KEYS[0], "effect": "NoSchedule"}]
    for resident in world.all_of("Pod", "resident"):
        if resident["spec"]["nodeName"] == empty["metadata"]["name"]:
            resident["spec"]["nodeName"] = refuge["metadata"]["name"]


def _spread_over_some_nodes(world, trial):
    """The node policies matter only to a pod that some nodes are closed to."""
    group = {"app": world.choice(APPS)}
    trial.pod["metadata"]["labels"].update(group)
    key = world.either(HOSTNAME_LABEL, HOSTNAME_LABEL, ZONE_LABEL)
    constraint = rules.spread(group, key, max_skew=world.randint(1, 3)) | _policies(world)
    trial.spec["topologySpreadConstraints"] = [constraint]
    node_rules.tolerate(world, trial)
    if world.chance(OFTEN):
        avoided = rules.node_term(HOSTNAME_LABEL, "NotIn", *world.some(world.node_names))
        trial.add_affinity(rules.node_affinity(avoided))
    elif world.chance(SOMETIMES):
        node_rules.select_nodes(world, trial)


FAMILIES = {
    "pod-affinity": Family(_furnish_neighbours, _seek_neighbours),
    "pod-anti-affinity": Family(_furnish_loners, _avoid_neighbours),
    "spread": Family(_furnish_crowd, _spread),
    "spread-policies": Family(_furnish_crowd_and_empty_node, _spread_over_some_nodes),
}
