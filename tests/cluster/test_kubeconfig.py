"""allot finds and verifies its server, and proves who it is, as kubectl does."""

import base64
import json
import shutil
from http import HTTPStatus

import pytest

from testbed import LOOPBACK, kubeconfig
from testbed.certificates import Authority
from testbed.control_plane import ADMIN_GROUP
from testbed.faults import Fail
from testbed.tunnel import Tunnel
from tests.saved_files import SAVINGS

from .traffic import ANYTHING

SERVER_NAME = "control-plane.localhost"
REVOKED_TOKEN = "a-token-that-the-server-does-not-know"

pytestmark = pytest.mark.usefixtures("one_node")


def encoded(file):
    return base64.b64encode(file.read_bytes()).decode()


def expect_distrust(cluster, proxy, **server):
    allot = cluster.launch("--kubeconfig", cluster.kubeconfig(via=proxy, server=server))
    cluster.until(lambda: "certificate" in allot.log().lower(), "a complaint about the certificate")
    cluster.until_equal(lambda: allot.status_of("/readyz"), HTTPStatus.SERVICE_UNAVAILABLE)
    assert proxy.seen(ANYTHING) == []


def rotate_token(cluster, proxy, token_file):
    """Replace the admin's token with the spare, and refuse the old one from now on."""
    token_file.write_text(cluster.plane.tokens["spare"])
    proxy.inject(Fail(lambda r: r.token == cluster.plane.tokens["admin"], HTTPStatus.UNAUTHORIZED))


@pytest.mark.parametrize(("flags", "user"), [((), "admin"), (("--context", "spare"), "spare")])
def test_context_is_the_current_one_unless_named(cluster, proxy, flags, user):
    config = json.loads(cluster.kubeconfig(via=proxy).read_text())
    users = sorted(cluster.plane.tokens.items(), reverse=True)  # So that `admin` is not first.
    config["current-context"] = "admin"
    config["users"] = [{"name": name, "user": {"token": token}} for name, token in users]
    config["contexts"] = [
        {"name": name, "context": {"cluster": kubeconfig.NAME, "user": name}} for name, _ in users
    ]
    file = cluster.folder / "contexts"
    file.write_text(json.dumps(config))

    cluster.launch("--kubeconfig", file, *flags)

    cluster.place_canary()
    assert {request.token for request in proxy.seen(ANYTHING)} == {cluster.plane.tokens[user]}


def test_a_file_with_merge_keys_that_powershell_saved_will_do(cluster):
    merged = SAVINGS["merge-keys"](cluster.kubeconfig().read_text())
    file = cluster.folder / "saved"
    file.write_bytes(SAVINGS["powershell"](merged.decode()))

    cluster.launch("--kubeconfig", file)

    cluster.place_canary()


def test_unknown_context_is_an_error_that_names_it(cluster):
    allot = cluster.launch("--kubeconfig", cluster.kubeconfig(), "--context", "no-such-context")

    assert cluster.wait_for_exit(allot) == 1
    assert "no-such-context" in allot.log()


def test_files_in_kubeconfig_variable_are_merged_with_paths_relative_to_each(cluster):
    first, second = cluster.folder / "first", cluster.folder / "second"
    first.mkdir()
    second.mkdir()
    (first / "token").write_text(cluster.plane.tokens["admin"] + "\n")
    shutil.copy(cluster.plane.authority.certificate, second / "ca.crt")
    server = kubeconfig.cluster_entry(cluster.plane.port, "ca.crt")
    winning = kubeconfig.document(server, {"tokenFile": "token"})
    del winning["clusters"]
    (first / "config").write_text(json.dumps(winning))
    kubeconfig.write(second / "config", server, {"token": REVOKED_TOKEN})
    files = [first / "config", cluster.folder / "absent", second / "config"]

    cluster.launch(env={"KUBECONFIG": ":".join(map(str, files))})

    cluster.place_canary()


def test_yaml_that_kubectl_wrote_is_found_in_the_home_folder(cluster):
    folder = cluster.folder / ".kube"
    folder.mkdir()
    (folder / "config").write_text(cluster.plane.kubectl("config", "view", "--raw", "--flatten"))

    cluster.launch(env={"HOME": str(cluster.folder)})

    cluster.place_canary()


@pytest.mark.parametrize(("suffix", "form"), [("", str), ("-data", encoded)], ids=["files", "data"])
def test_client_certificate_is_presented(cluster, suffix, form):
    keys = cluster.plane.authority.issue_client("certified", ADMIN_GROUP)
    user = {
        f"client-certificate{suffix}": form(keys.certificate),
        f"client-key{suffix}": form(keys.key),
    }

    cluster.start(user=user)

    cluster.place_canary()


def test_token_file_is_read_again_when_its_token_is_refused(cluster, proxy):
    token_file = cluster.folder / "token"
    token_file.write_text(cluster.plane.tokens["admin"])
    cluster.start(via=proxy, user={"tokenFile": str(token_file)})

    rotate_token(cluster, proxy, token_file)

    cluster.place_canary()


def test_in_cluster_settings_give_server_token_and_namespace(cluster, proxy):
    account = cluster.folder / "serviceaccount"
    account.mkdir()
    (account / "token").write_text(cluster.plane.tokens["admin"])
    (account / "namespace").write_text(cluster.namespace("other"))
    shutil.copy(cluster.plane.authority.certificate, account / "ca.crt")
    env = {"KUBERNETES_SERVICE_HOST": LOOPBACK, "KUBERNETES_SERVICE_PORT": str(proxy.port)}
    cluster.launch("--service-account-dir", account, "--leader-elect", env=env)
    cluster.place_canary()
    assert cluster.lease(namespace="other")["spec"]["holderIdentity"]

    rotate_token(cluster, proxy, account / "token")

    cluster.place_canary()


def test_tokens_stay_out_of_the_debug_log(cluster, proxy):
    token_file = cluster.folder / "token"
    token_file.write_text(REVOKED_TOKEN)
    config = cluster.kubeconfig(via=proxy, user={"tokenFile": str(token_file)})
    allot = cluster.launch("--kubeconfig", config, "--log-level", "debug")
    cluster.until(lambda: proxy.seen(lambda r: r.status == HTTPStatus.UNAUTHORIZED), "a refusal")

    token_file.write_text(cluster.plane.tokens["admin"])
    cluster.place_canary()

    assert REVOKED_TOKEN not in allot.log()
    assert cluster.plane.tokens["admin"] not in allot.log()


def test_proxy_url_is_used_for_every_connection(cluster, proxy):
    """The server named refuses everything, so only the tunnel leads to the real one."""
    proxy.inject(Fail(ANYTHING, HTTPStatus.FORBIDDEN))
    with Tunnel(cluster.plane.port) as tunnel:
        allot = cluster.start("--leader-elect", via=proxy, server={"proxy-url": tunnel.url})
        cluster.place_canary()
        cluster.stop(allot)

    assert set(tunnel.targets) == {f"{LOOPBACK}:{proxy.port}"}
    assert proxy.seen(ANYTHING) == []


@pytest.mark.parametrize("exempt", ["other.localhost", SERVER_NAME])
def test_proxy_of_the_environment_is_used_unless_the_server_is_exempt(cluster, exempt):
    """libcurl takes the name for loopback, and allot does not."""
    proxy = cluster.start_proxy(cluster.plane.authority.issue_server("named", f"DNS:{SERVER_NAME}"))
    server = {"server": f"https://{SERVER_NAME}:{proxy.port}"}
    with Tunnel(proxy.port) as tunnel:
        allot = cluster.start(server=server, env={"HTTPS_PROXY": tunnel.url, "NO_PROXY": exempt})
        cluster.place_canary()
        cluster.stop(allot)

    assert bool(tunnel.targets) == (exempt != SERVER_NAME)


def test_server_with_another_name_is_trusted_only_under_tls_server_name(cluster):
    proxy = cluster.start_proxy(cluster.plane.authority.issue_server("named", f"DNS:{SERVER_NAME}"))
    expect_distrust(cluster, proxy)

    cluster.start(via=proxy, server={"tls-server-name": SERVER_NAME})

    cluster.place_canary()


def test_server_signed_by_another_authority_is_refused(cluster, proxy):
    stranger = Authority(cluster.folder, "stranger")

    expect_distrust(cluster, proxy, **{"certificate-authority": str(stranger.certificate)})
