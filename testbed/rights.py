"""Service accounts with the rights that allot ships with, and those that the peers' do."""

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from testbed import REPOSITORY, Json
from testbed.control_plane import ControlPlane
from testbed.waiting import wait_until

RBAC = "rbac.authorization.k8s.io"
NAMESPACE = "default"
READ = ("get", "list", "watch")
DEPLOY = REPOSITORY / "deploy"
OWN_NAMESPACE = "allot-system"
ROLE_FILES = {
    "scheduler": "rbac.yaml",
    "controller": "controller-rbac.yaml",
    "agent": "agent-rbac.yaml",
    "operator": "operator-rbac.yaml",
}
TOKEN_SECONDS = 24 * 3600


def is_allowed(plane: ControlPlane, user: str, **attributes: str) -> bool:
    question = {"user": user, "resourceAttributes": attributes}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
    return bool(plane.api.create(review | {"metadata": {}, "spec": question})["status"]["allowed"])


def token_of(plane: ControlPlane, name: str, namespace: str = OWN_NAMESPACE, **spec: object) -> str:
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
    request = {"spec": {"expirationSeconds": TOKEN_SECONDS, **spec}}
    return str(plane.api.post(path, request)["status"]["token"])


@functools.cache
def shipped_token(plane: ControlPlane, role: str) -> str:
    """Of the role's own account in deploy/, once its rights are in force.

    Tests keep Leases in several namespaces, so the right to those is made to hold in all.
    """
    name = f"allot-{role}"
    user = f"system:serviceaccount:{OWN_NAMESPACE}:{name}"
    installed = plane.kubectl("apply", "--output=name", "--filename", DEPLOY / ROLE_FILES[role])
    wait_until(lambda: is_allowed(plane, user, verb="list", resource="pods"), f"{name}'s role")
    if f"role.{RBAC}/{name}" in installed.split():
        rules = plane.api.get(f"/apis/{RBAC}/v1/namespaces/{OWN_NAMESPACE}/roles/{name}")["rules"]
        rules = [rule for rule in rules if "leases" in rule["resources"]]
        account = {"name": name, "namespace": OWN_NAMESPACE}
        for manifest in cluster_role(f"{name}-anywhere", rules, [account]):
            plane.api.create(manifest)
        leases = {"verb": "list", "group": "coordination.k8s.io", "resource": "leases"}
        wait_until(lambda: is_allowed(plane, user, **leases), f"{name}'s right to Leases")
    return token_of(plane, name)


def cluster_role(name: str, rules: list[Json], accounts: list[Json]) -> Iterator[Json]:
    rbac = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
    yield rbac | {"kind": "ClusterRole", "rules": rules}
    yield rbac | {
        "kind": "ClusterRoleBinding",
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", **each} for each in accounts],
    }


class Account(NamedTuple):
    name: str
    verbs: Mapping[str, tuple[str, ...]]  # By "resource" or "resource.group".

    @property
    def user(self) -> str:
        return f"system:serviceaccount:{NAMESPACE}:{self.name}"

    def manifests(self) -> Iterator[Json]:
        own = {"name": self.name, "namespace": NAMESPACE}
        rules = [
            {"apiGroups": [group], "resources": [resource], "verbs": verbs}
            for key, verbs in self.verbs.items()
            for resource, _, group in [key.partition(".")]
        ]
        yield {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": own}
        yield from cluster_role(self.name, rules, [own])


# The chart also lends it kube-scheduler's roles, for the other container of its pod.
HAMI = Account(
    "hami-scheduler",
    {
        "pods": (*READ, "patch"),
        "configmaps": (*READ, "patch"),
        "pods/binding": ("create",),
        "nodes": (*READ, "patch", "update"),
        "events": ("create", "get", "list"),
        "resourcequotas": READ,
        "leases.coordination.k8s.io": (*READ, "create", "patch", "update"),
    },
)
GPUSHARE = Account(
    "gpushare-schd-extender",
    {
        "nodes": READ,
        "pods": (*READ, "patch", "update"),
        "configmaps": READ,
        "bindings": ("create",),
        "pods/binding": ("create",),
        "events": ("create", "patch"),
    },
)
