"""Scenarios with the operator. Its nodes and their kubelets are stand-ins."""

import contextlib

from testbed import nvidia, volcano, waiting
from testbed.allot import OPERATOR
from testbed.api import ALL_PODS, NODES
from testbed.faults import match
from testbed.manifests import GPU, pod
from testbed.rights import OWN_NAMESPACE
from tests.cluster.scenario import Scenario, empty, node_of

POLICY = f"{nvidia.POLICIES}/{nvidia.POLICY_NAME}"
LOCAL = f"namespaces/{OWN_NAMESPACE}"
DAEMON_SETS = f"/apis/apps/v1/{LOCAL}/daemonsets"
REVISIONS = f"/apis/apps/v1/{LOCAL}/controllerrevisions"
CONFIG_MAPS = f"/api/v1/{LOCAL}/configmaps"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"
OPERAND_COLLECTIONS = (
    DAEMON_SETS,
    CONFIG_MAPS,
    f"/api/v1/{LOCAL}/services",
    f"/api/v1/{LOCAL}/serviceaccounts",
    f"{RBAC}/{LOCAL}/roles",
    f"{RBAC}/{LOCAL}/rolebindings",
    f"{RBAC}/clusterroles",
    f"{RBAC}/clusterrolebindings",
    RUNTIME_CLASSES,
)
OPERAND_LABEL = "allot.dev/operand"
WRITES = match("POST|PUT|PATCH|DELETE")
SKIP = "nvidia.com/gpu-driver-upgrade.skip"
OFF = {"enabled": False}
# What leaves only the driver and the validator.
BARE = dict.fromkeys(("toolkit", "devicePlugin", "gfd", "dcgmExporter", "migManager"), OFF)


@contextlib.contextmanager
def operator_scenario(plane, folder):
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(_remove_all, plane)
        cluster = OperatorScenario(plane, folder, cleanup)
        yield cluster
        cluster.check_promises()


def _remove_all(plane):
    api = plane.api
    api.delete(nvidia.POLICIES)
    api.delete(nvidia.DRIVERS)
    api.delete(DAEMON_SETS)
    for path in OPERAND_COLLECTIONS:
        api.delete(f"{path}?labelSelector={OPERAND_LABEL}")

    # The next test's DaemonSets have the same names. Their controller would leave them waiting for
    # pods that it had made for these, if it saw pods go before it saw these go.
    def are_collected():
        return not any("ownerReferences" in each["metadata"] for each in api.items(REVISIONS))

    waiting.wait_until(are_collected, "the controller manager to see the DaemonSets go")
    api.delete(REVISIONS)  # They would adopt the orphans.

    def is_empty():
        empty(plane)
        return not api.items(DAEMON_SETS) and not api.items(ALL_PODS)

    waiting.wait_until(is_empty, "the operands to go")


def name_of(manifest):
    return manifest["metadata"]["name"]


def conditions_of(manifest):
    return {each["type"]: each for each in manifest.get("status", {}).get("conditions", [])}


def upgrading(version, **rules):
    """The spec of a bare policy with automatic upgrades."""
    return BARE | {"driver": {"version": version, "upgradePolicy": {"autoUpgrade": True, **rules}}}


def tenant(name, on, *, gpus=1, owned=True, **options):
    """A running pod. Its owner is of a kind that the garbage collector does not know."""
    manifest = pod(name, {GPU: gpus} if gpus else {}, nodeName=on, **options)
    owner = {"apiVersion": "example.com/v1", "kind": "Run", "name": name, "uid": name}
    manifest["metadata"]["ownerReferences"] = [owner | {"controller": True}] if owned else []
    return manifest


def start_tenants(cluster, *manifests):
    cluster.create(*manifests)
    names = list(map(name_of, manifests))
    cluster.until_equal(
        lambda: {cluster.pod(name)["status"]["phase"] for name in names}, {"Running"}
    )


def wait_until_upgraded(cluster, names, tag="2-ubuntu24.04"):
    def standing():
        tags, states = cluster.driver_tags(), cluster.states()
        return {(tags.get(name), states[name]) for name in names}

    cluster.until_equal(standing, {(tag, "upgrade-done")})


def tenants_left(cluster):
    return set(map(name_of, cluster.api.items("/api/v1/namespaces/default/pods")))


class OperatorScenario(Scenario):
    def __init__(self, plane, folder, cleanup):
        super().__init__(plane, folder, cleanup)
        self.kubelets = cleanup.enter_context(nvidia.Kubelets(self.api))

    def start_operator(self, *flags, **options):
        return self.start("--namespace", OWN_NAMESPACE, *flags, role=OPERATOR, **options)

    def bring_up(self, nodes, spec, **options):
        """Returns the operator once all that the spec asks for is ready."""
        self.api.create_all(nodes)
        self.create(nvidia.cluster_policy(**spec))
        operator = self.start_operator(**options)
        self.wait_until_ready(sum(nvidia.GPU_LABEL in each["metadata"]["labels"] for each in nodes))
        return operator

    def change_policy(self, **spec):
        self.api.patch(POLICY, {"spec": spec})

    def label_node(self, name, labels):
        self.patch_node(name, metadata={"labels": labels})

    def node(self, name):
        return self.api.get(f"{NODES}/{name}")

    def states(self):
        return {name_of(each): nvidia.upgrade_state(each) for each in self.api.items(NODES)}

    def daemon_sets(self):
        return {name_of(each): each for each in self.api.items(DAEMON_SETS)}

    def operand_versions(self):
        return {
            f"{path}/{name_of(each)}": each["metadata"]["resourceVersion"]
            for path in OPERAND_COLLECTIONS
            for each in self.api.items(path, labelSelector=OPERAND_LABEL)
        }

    def drivers(self):
        """Each node's driver pod."""
        pods = self.api.items(ALL_PODS, labelSelector="app.kubernetes.io/component=nvidia-driver")
        return {node_of(each): each for each in pods if node_of(each)}

    def driver_tags(self):
        return {
            name: each["spec"]["containers"][0]["image"].rpartition(":")[2]
            for name, each in self.drivers().items()
        }

    def exists(self, path):
        return volcano.find(self.api, path) is not None

    def wait_for_verdict(self, state, reason, *fragments, path=POLICY):
        def if_said():
            current = self.api.get(path)
            ready = conditions_of(current).get("Ready", {})
            is_said = (
                ready.get("observedGeneration") == current["metadata"]["generation"]
                and (current["status"]["state"], ready["reason"]) == (state, reason)
                and all(fragment in ready["message"] for fragment in fragments)
            )
            return current if is_said else None

        return self.until(if_said, lambda: f"{state} {reason}: {self.api.get(path).get('status')}")

    def wait_until_ready(self, gpu_nodes):
        """The validator runs on every GPU node, so its count shows that none is yet to come."""

        def validated():
            found = volcano.find(self.api, f"{DAEMON_SETS}/nvidia-operator-validator")
            return found and found["status"]["numberReady"]

        self.until_equal(validated, gpu_nodes)
        return self.wait_for_verdict("ready", "Reconciled")

    def wait_for_state(self, name, state):
        self.until_equal(lambda: {name: nvidia.upgrade_state(self.node(name))}, {name: state})
        return self.node(name)
