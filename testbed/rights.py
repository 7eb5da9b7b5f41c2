"""Service accounts with the rights that the peers' installations give their schedulers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from testbed import Json

RBAC = "rbac.authorization.k8s.io"
NAMESPACE = "default"
READ = ("get", "list", "watch")


class Account(NamedTuple):
    name: str
    verbs: Mapping[str, tuple[str, ...]]  # By "resource" or "resource.group".

    @property
    def user(self) -> str:
        return f"system:serviceaccount:{NAMESPACE}:{self.name}"

    @property
    def token_path(self) -> str:
        return f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{self.name}/token"

    def manifests(self) -> Iterator[Json]:
        own = {"name": self.name, "namespace": NAMESPACE}
        rbac = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": self.name}}
        rules = [
            {"apiGroups": [group], "resources": [resource], "verbs": verbs}
            for key, verbs in self.verbs.items()
            for resource, _, group in [key.partition(".")]
        ]
        yield {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": own}
        yield rbac | {"kind": "ClusterRole", "rules": rules}
        yield rbac | {
            "kind": "ClusterRoleBinding",
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": self.name},
            "subjects": [{"kind": "ServiceAccount", **own}],
        }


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
