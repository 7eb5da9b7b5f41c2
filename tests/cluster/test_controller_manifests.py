"""The rights and the webhook that the controller ships with. allot does not run here."""

from testbed.allot import CONTROLLER

from .admission import CONTROLLER_ACCOUNT, DEPLOY, NAMESPACE, shipped_account


def test_the_controllers_role_cannot_list_secrets_bind_pods_or_change_other_webhooks(cluster):
    shipped_account(cluster, CONTROLLER)

    def may(verb, resource, **attributes):
        question = {
            "user": f"system:serviceaccount:{NAMESPACE}:{CONTROLLER_ACCOUNT}",
            "resourceAttributes": {"verb": verb, "resource": resource, **attributes},
        }
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
        return cluster.api.create(review | {"metadata": {}, "spec": question})["status"]["allowed"]

    def may_change_webhook(name):
        return may(
            "patch",
            "mutatingwebhookconfigurations",
            group="admissionregistration.k8s.io",
            name=name,
        )

    cluster.until(lambda: may("create", "pods"), "the role to be in force")
    assert may("patch", "jobs", group="batch.volcano.sh", subresource="status")
    assert may_change_webhook("allot-controller")
    assert not may_change_webhook("allot")
    assert not may("list", "secrets")
    assert not may("create", "pods", subresource="binding")


def test_the_api_server_takes_the_controllers_webhook(cluster):
    cluster.namespace(NAMESPACE)

    created = cluster.plane.kubectl(
        "create",
        "--dry-run=server",
        "--output=name",
        "--filename",
        DEPLOY / "controller-webhook.yaml",
    )

    assert created.split() == [
        "service/allot-controller-webhook",
        "mutatingwebhookconfiguration.admissionregistration.k8s.io/allot-controller",
    ]
