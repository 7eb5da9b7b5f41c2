"""Random rules that look at one node at a time."""

from testbed import rules
from testbed.manifests import container, quantities, sidecar

from .world import NODE_COUNT, NODE_LABELS, OFTEN, RARELY, SOMETIMES, USUALLY, Family

DONGLE = "example.com/dongle"
NODE_SIZES = {
    "cpu": ("2", "3", "4500m"),
    "memory": ("3Gi", "4G", "6Gi"),
    "ephemeral-storage": ("2Gi", "10Gi"),
    "pods": ("2", "110", "110", "110"),
    DONGLE: ("0", "2", "4"),
}
REQUESTS = {
    "cpu": ("0", "500m", "1", "1500m"),
    "memory": ("512Mi", "1Gi", "2G"),
    "ephemeral-storage": ("0", "1Gi"),
}
RUNTIME_CLASS = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "sandbox"},
    "handler": "sandbox",
    "overhead": {"podFixed": {"cpu": "500m", "memory": "1Gi"}},
}
TAINT_KEYS = ("team", "repair")
TAINT_VALUES = ("", "x")
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")
CORDON_TAINT_KEY = "node.kubernetes.io/unschedulable"
PORTS = (80, 443, 9000)
HOST_IPS = ("0.0.0.0", "127.0.0.1", "127.0.0.2", "127.0.0.3")


def _requests(world):
    amounts = {name: world.choice(each) for name, each in REQUESTS.items()}
    return world.maybe(OFTEN, **amounts) | world.maybe(RARELY, **{DONGLE: "1"})


def _resource_fields(world):
    init_containers = [
        world.either(container, sidecar)(f"init-{index}", _requests(world))
        for index in range(world.randint(0, 3))
    ]
    overhead = world.maybe(SOMETIMES, runtimeClassName=RUNTIME_CLASS["metadata"]["name"])
    return {"initContainers": init_containers, **overhead}


def _furnish_resources(world):
    for node in world.nodes:
        size = quantities({name: world.choice(each) for name, each in NODE_SIZES.items()})
        node["status"]["allocatable"].update(size)
    for _ in range(NODE_COUNT):
        world.add_resident(_requests(world), **_resource_fields(world))


def _request_resources(world, trial):
    trial.add("containers", *(container(name, _requests(world)) for name in world.some("ab")))
    fields = _resource_fields(world)
    trial.add("initContainers", *fields.pop("initContainers"))
    trial.spec.update(fields)


def _taint_nodes(world):
    for node in world.nodes:
        if world.chance(USUALLY):
            node["spec"]["unschedulable"] = world.chance(SOMETIMES)
            node["spec"]["taints"] = [
                {"key": key, "value": world.choice(TAINT_VALUES), "effect": world.choice(EFFECTS)}
                for key in world.some(TAINT_KEYS)
            ]


def _toleration(world):
    scope = world.maybe(OFTEN, effect=world.choice(EFFECTS))
    if world.chance(RARELY):
        return scope | {"operator": "Exists"}
    test = world.either({"operator": "Exists"}, {"value": world.choice(TAINT_VALUES)})
    return scope | test | {"key": world.either(*TAINT_KEYS, CORDON_TAINT_KEY)}


def tolerate(world, trial):
    trial.add("tolerations", *(_toleration(world) for _ in range(world.randint(0, 4))))


def select_nodes(world, trial):
    labels = world.choice(world.nodes)["metadata"]["labels"]
    keys = world.some(NODE_LABELS, most=2 if world.chance(SOMETIMES) else 1)
    trial.spec["nodeSelector"] = {key: labels.get(key, "") for key in keys}


def _node_requirement(world):
    operator = world.either("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    if operator in ("Gt", "Lt"):
        return rules.requirement("generation", operator, world.either("2", "3", "12"))
    key = world.choice(list(NODE_LABELS))
    values = world.some(NODE_LABELS[key]) if operator in ("In", "NotIn") else []
    return rules.requirement(key, operator, *values)


def node_term(world):
    return {"matchExpressions": [_node_requirement(world) for _ in range(world.either(1, 1, 2))]}


def _node_term_with_fields(world):
    by_name = rules.node_name_term(world.choice(world.node_names), world.either("In", "NotIn"))
    if world.chance(RARELY):
        return {}  # It matches no node.
    return world.either(node_term(world), node_term(world), by_name, by_name | node_term(world))


def require_node_affinity(world, trial):
    terms = [_node_term_with_fields(world) for _ in range(world.randint(1, 3))]
    trial.add_affinity(rules.node_affinity(*terms))


def _listener(world, port, host_network):
    fields = world.maybe(OFTEN, protocol=world.either("TCP", "UDP", "SCTP"))
    fields |= world.maybe(USUALLY, hostIP=world.choice(HOST_IPS))
    if world.chance(USUALLY if host_network else RARELY):
        fields["hostPort"] = None  # On the host's network it defaults to the container's port.
    return rules.listener(port, **fields)


def _port_fields(world):
    host_network = world.chance(SOMETIMES)
    fields = {"hostNetwork": host_network, "containers": [], "initContainers": []}
    for port in world.some(PORTS, most=len(PORTS)):
        listener = _listener(world, port, host_network)
        if world.chance(OFTEN):
            fields["containers"].append(listener)
        else:
            fields["initContainers"].append(listener | world.maybe(OFTEN, restartPolicy="Always"))
    fields["containers"].append(container("quiet", {}))
    return fields


def _furnish_ports(world):
    for _ in range(2 * NODE_COUNT):
        world.add_resident(**_port_fields(world))


def _take_ports(world, trial):
    fields = _port_fields(world)
    trial.spec["hostNetwork"] = fields.pop("hostNetwork")
    for field, containers in fields.items():
        trial.add(field, *containers)


def _nothing(_world):
    """Every world's nodes have labels already."""


FAMILIES = {
    "resources": Family(_furnish_resources, _request_resources),
    "taints": Family(_taint_nodes, tolerate),
    "node-selectors": Family(_nothing, select_nodes),
    "node-affinity": Family(_nothing, require_node_affinity),
    "host-ports": Family(_furnish_ports, _take_ports),
}
