"""Credentials from an exec plugin, as EKS and GKE hand them out."""

import base64
import json
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

import pytest

from testbed import LOOPBACK
from testbed.control_plane import ADMIN_GROUP
from testbed.faults import Fail

from .scenario import SHORT_WATCHES

V1 = "client.authentication.k8s.io/v1"
V1BETA1 = "client.authentication.k8s.io/v1beta1"
SHORT_LIFE = timedelta(seconds=3)
LONG_LIFE = timedelta(hours=1)
SCRIPT = """#!/bin/sh
cd "$(dirname "$0")" || exit
printf '%s' "$KUBERNETES_EXEC_INFO" > info.json
echo "$# arguments: $*; profile: $PROFILE" >> runs
cat credential.json
"""

pytestmark = pytest.mark.usefixtures("one_node")


class Plugin:
    """Prints the credential it was last given, and fails while it has none."""

    def __init__(self, folder):
        self._folder = folder
        self._script = folder / "plugin.sh"
        self._script.write_text(SCRIPT)
        self._script.chmod(0o755)
        (folder / "runs").touch()

    def user(self, version=V1, **options):
        config = {"apiVersion": version, "command": str(self._script), "interactiveMode": "Never"}
        return {"exec": config | options}

    def offer(self, version=V1, life=None, **status):
        if life:
            status["expirationTimestamp"] = f"{datetime.now(UTC) + life:%Y-%m-%dT%H:%M:%SZ}"
        draft = self._folder / "draft.json"  # The plugin may be running at this moment.
        draft.write_text(
            json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
        )
        draft.replace(self._folder / "credential.json")

    def runs(self):
        return (self._folder / "runs").read_text().splitlines()

    def info(self):
        return json.loads((self._folder / "info.json").read_text())


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


@pytest.mark.parametrize("version", [V1, V1BETA1], ids=["v1", "v1beta1"])
def test_plugin_runs_once_with_its_arguments_and_environment(cluster, plugin, version):
    plugin.offer(version, LONG_LIFE, token=cluster.plane.tokens["admin"])
    options = {"args": ["get-token", "my cluster"], "env": [{"name": "PROFILE", "value": "gpu"}]}

    cluster.start(user=plugin.user(version, **options))

    cluster.place_canary()
    assert plugin.runs() == ["2 arguments: get-token my cluster; profile: gpu"]
    info = plugin.info()
    assert (info["apiVersion"], info["kind"]) == (version, "ExecCredential")
    assert "cluster" not in info["spec"]


def test_plugin_is_told_about_the_cluster_on_request(cluster, plugin):
    plugin.offer(token=cluster.plane.tokens["admin"])

    cluster.start(user=plugin.user(provideClusterInfo=True))

    told = plugin.info()["spec"]["cluster"]
    assert told["server"] == f"https://{LOOPBACK}:{cluster.plane.port}"
    authority = cluster.plane.authority.certificate.read_bytes()
    assert base64.b64decode(told["certificate-authority-data"]) == authority


def test_plugin_named_by_a_relative_path_is_found_beside_the_kubeconfig(cluster, plugin):
    plugin.offer(token=cluster.plane.tokens["admin"])

    cluster.start(user=plugin.user(command="./plugin.sh"))

    cluster.place_canary()


def test_expiring_token_is_replaced_without_a_refusal(cluster, proxy, plugin):
    old, new = cluster.plane.tokens.values()
    plugin.offer(life=SHORT_LIFE, token=old)
    cluster.start(*SHORT_WATCHES, via=proxy, user=plugin.user())

    plugin.offer(life=LONG_LIFE, token=new)

    cluster.wait_for_requests(proxy, lambda request: request.token == new)


def test_refused_token_is_replaced_before_it_expires(cluster, proxy, plugin):
    old, new = cluster.plane.tokens.values()
    plugin.offer(life=LONG_LIFE, token=old)
    cluster.start(via=proxy, user=plugin.user())

    plugin.offer(life=LONG_LIFE, token=new)
    proxy.inject(Fail(lambda request: request.token == old, HTTPStatus.UNAUTHORIZED))

    cluster.place_canary()


def test_plugin_can_supply_a_client_certificate(cluster, plugin):
    keys = cluster.plane.authority.issue_client("from-plugin", ADMIN_GROUP)
    key = keys.key.read_text()
    plugin.offer(clientCertificateData=keys.certificate.read_text(), clientKeyData=key)

    allot = cluster.start("--log-level", "debug", user=plugin.user())

    cluster.place_canary()
    assert key.splitlines()[1] not in allot.log()


def test_failing_plugin_is_reported_and_retried(cluster, plugin):
    allot = cluster.launch("--kubeconfig", cluster.kubeconfig(user=plugin.user()))
    cluster.until(lambda: len(plugin.runs()) > 1, "a second run of the plugin")
    assert allot.status_of("/readyz") == HTTPStatus.SERVICE_UNAVAILABLE
    assert "plugin.sh" in allot.log()

    plugin.offer(token=cluster.plane.tokens["admin"])

    cluster.place_canary()
