"""Registering allot's webhook with the real API server, and seeing what becomes of pods."""

import base64
import contextlib
import functools
import json
import re
from http import HTTPStatus

from testbed import LOOPBACK
from testbed.allot import SCHEDULER
from testbed.api import ApiError, collection_path, object_path
from testbed.manifests import pod
from testbed.processes import reserve_port
from testbed.rights import DEPLOY, OWN_NAMESPACE, shipped_token

NAMESPACE = OWN_NAMESPACE
SERVICE_ACCOUNT = "allot-scheduler"
CONTROLLER_ACCOUNT = "allot-controller"
DEFAULT_SCHEDULER = "default-scheduler"
PRIORITY = "nvidia.com/priority"
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----\n.*?-----END CERTIFICATE-----\n", re.DOTALL)


def workload(*limits, name="p", **options):
    """A pod whose manifest names no scheduler."""
    return pod(name, *limits, **{"schedulerName": None} | options)


def shipped_account(cluster, role=SCHEDULER):
    """Install a role's rights, and return the options that start it in their namespace."""
    return {"user": {"token": shipped_token(cluster.plane, role)}, "namespace": NAMESPACE}


@functools.cache
def _shipped_configuration(plane):
    lines = plane.kubectl(
        *("create", "--dry-run=client", "--filename", DEPLOY / "webhook.yaml"),
        r'--output=jsonpath={@}{"\n"}',
    ).splitlines()
    return next(line for line in lines if "MutatingWebhookConfiguration" in line)


def encode_bundle(text):
    return base64.b64encode(text.encode()).decode()


class Webhook:
    """The shipped configuration, with a loopback port in place of its Service."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.port = reserve_port()
        self.configuration = json.loads(_shipped_configuration(cluster.plane))
        (self.entry,) = self.configuration["webhooks"]
        self.shipped_client_config = self.entry["clientConfig"]
        self.entry["clientConfig"] = {"url": url_of(self.port)}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """The API server learns of the removal a little later, and other tests must not meet it."""
        self.cluster.api.delete(collection_path(self.configuration))
        self.cluster.until(self._is_out_of_the_way, "the webhook to be forgotten")

    def start(self, *flags, port=None, **options):
        address = f"{LOOPBACK}:{port or self.port}"
        return self.cluster.start("--webhook-listen", address, *flags, **options)

    def register(self, **fields):
        self.entry |= fields
        self.cluster.create(self.configuration)

    def serve(self, *flags, **fields):
        """Register and start it so strictly that no pod is admitted without its answer."""
        self.register(failurePolicy="Fail", **fields)
        allot = self.start(*flags)
        self.wait_until_called()
        return allot

    def change_client_config(self, **fields):
        changes = {"webhooks": [{"name": self.entry["name"], "clientConfig": fields}]}
        self.cluster.api.patch(object_path(self.configuration), changes, "strategic-merge")

    def bundle(self, index=0):
        """The certificates in a webhook's caBundle."""
        entry = self.cluster.api.get(object_path(self.configuration))["webhooks"][index]
        return CERTIFICATE.findall(
            base64.b64decode(entry["clientConfig"].get("caBundle", "")).decode()
        )

    def admit(self, manifest):
        """The pod as it would be stored."""
        return self.cluster.api.post(f"{collection_path(manifest)}?dryRun=All", manifest)

    def denial_of(self, manifest):
        """The webhook's message, or None if the pod is admitted."""
        try:
            self.admit(manifest)
        except ApiError as error:
            _, denied, message = str(error).partition("denied the request: ")
            if error.status != HTTPStatus.FORBIDDEN or not denied:
                raise
            return message
        return None

    def is_called(self):
        try:
            return self._changes_a_pod()
        except ApiError as error:
            if "failed calling webhook" not in str(error):
                raise
            return False

    def wait_until_called(self):
        self.cluster.until(self.is_called, "the API server to reach the webhook")

    def _changes_a_pod(self):
        """Whatever its flags, it gives a variable to one of these."""
        probes = (workload({PRIORITY: 1}, name="probe"), pod("probe", {PRIORITY: 1}))
        return any("env" in self.admit(each)["spec"]["containers"][0] for each in probes)

    def _is_out_of_the_way(self):
        with contextlib.suppress(ApiError):
            return not self._changes_a_pod()
        return False


def url_of(port):
    return f"https://{LOOPBACK}:{port}/webhook"
