"""Runs allot top, why and doctor in a user's shell."""

import json

from testbed.commands import allot
from testbed.manifests import pod
from testbed.manual import Shell
from testbed.rights import RBAC

SCHEDULER_LABELS = {"app.kubernetes.io/name": "allot", "app.kubernetes.io/component": "scheduler"}


class Looker(Shell):
    def __init__(self, cluster, **kubeconfig_options):
        super().__init__(cluster.folder / "home", cluster.kubeconfig(**kubeconfig_options))

    def allot(self, *arguments, stdin="", status=0, **env):
        """Returns its standard output and standard error."""
        return allot(*arguments, stdin=stdin, status=status, env=self.env | env)

    def text(self, *arguments, **options):
        return self.allot(*arguments, **options)[0]

    def json(self, *arguments, **options):
        return json.loads(self.text(*arguments, "-o", "json", **options))


def tenant_of(cluster, namespace):
    """A user who may read what is in one namespace, and nothing else."""
    metadata = {"name": "researcher", "namespace": namespace}
    rbac = {"apiVersion": f"{RBAC}/v1", "metadata": metadata}
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    cluster.ensure(rbac | {"kind": "Role", "rules": rules})
    role = {"apiGroup": RBAC, "kind": "Role", "name": "researcher"}
    subjects = [{"apiGroup": RBAC, "kind": "User", "name": "researcher"}]
    cluster.ensure(rbac | {"kind": "RoleBinding", "roleRef": role, "subjects": subjects})
    wait_for_right(cluster, "researcher", "pods", namespace=namespace)
    user = {"token": cluster.plane.tokens["admin"], "as": "researcher"}
    return Looker(cluster, user=user, namespace=namespace)


def wait_for_right(cluster, user, resource, **attributes):
    question = {"verb": "list", "resource": resource, **attributes}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
    review |= {"metadata": {}, "spec": {"user": user, "resourceAttributes": question}}
    cluster.until(lambda: cluster.api.create(review)["status"]["allowed"], f"{user}'s role")


def scheduler_pod(name, *flags, namespace="default", mounts=(), **spec):
    """A replica as the chart makes them. Nothing runs in it."""
    manifest = pod(name, namespace=namespace, labels=SCHEDULER_LABELS, nodeName="master", **spec)
    manifest["spec"]["containers"][0] |= {"args": ["scheduler", *flags], "volumeMounts": mounts}
    return manifest
