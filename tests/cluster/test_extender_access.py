"""Who may call the extender. Peers off loopback exist only in a namespace that the test makes."""

import json
import shutil
import ssl
from http import HTTPStatus

import pytest

from testbed import LOOPBACK, gpushare
from testbed.allot import SCHEDULER
from testbed.certificates import Authority
from testbed.extender_client import ExtenderClient, bind_order
from testbed.manifests import gpu, shared_node
from testbed.network import OUTER_ADDRESS, private_network
from testbed.processes import reserve_port

from .guests import (
    GUEST_SCHEDULER,
    HAMI_RESOURCES,
    guest,
    link_named,
    start_extender,
    submit,
    trusting,
)
from .scenario import card_ids, node_of

PORT = 8443  # Free in a new namespace.
EVERYWHERE = f"0.0.0.0:{PORT}"
GUARDED_VERBS = [
    prefix + verb
    for prefix in ("", "gpushare-scheduler/")
    for verb in ("filter", "bind", "prioritize", "preempt")
]


@pytest.fixture
def network(plane):
    with private_network(plane.port) as private:
        yield private


@pytest.fixture
def cluster(cluster):
    cluster.create(shared_node("n"))
    return cluster


def is_served(client):
    try:
        return client.filter(guest("p"), "n")["NodeNames"] == ["n"]
    except (ssl.SSLError, ConnectionError):
        return False


def assert_turned_away(cluster, client, status, headers=None):
    order = json.dumps(bind_order(submit(cluster, "unwanted", gpu(1000)), "n")).encode()
    for verb in GUARDED_VERBS:
        assert client.request(f"/{verb}", order, headers).status == status
    assert client.request(f"{gpushare.PREFIX}/inspect", None, headers).status == status
    assert client.request("/healthz", None, headers).status == HTTPStatus.OK
    assert node_of(cluster.pod("unwanted")) is None


def tls_flags(address, keys, client_authority_file):
    return [
        f"--extender-listen={address}",
        f"--tls-cert-file={keys.certificate}",
        f"--tls-key-file={keys.key}",
        f"--extender-client-ca={client_authority_file}",
    ]


def test_request_from_a_web_page_is_forbidden(cluster):
    _, client = start_extender(cluster)

    assert_turned_away(cluster, client, HTTPStatus.FORBIDDEN, {"Origin": "https://page.example"})


def test_kube_scheduler_is_known_by_its_client_certificate(cluster):
    authority, port = Authority(cluster.folder), reserve_port()
    keys = authority.issue_client("kube-scheduler", "schedulers")
    cluster.start(
        *tls_flags(f"{LOOPBACK}:{port}", authority.issue_server("allot"), authority.certificate)
    )
    files = {"caFile": authority.certificate, "certFile": keys.certificate, "keyFile": keys.key}
    extender = ExtenderClient(port, tls=trusting(authority)).configuration(
        tlsConfig={key: str(file) for key, file in files.items()}, managedResources=HAMI_RESOURCES
    )
    cluster.start_kube_scheduler(GUEST_SCHEDULER, extender)

    assert card_ids(cluster.place(guest("p", gpu(1000)))) == ["GPU-n-0"]


def test_only_clients_that_the_authority_has_signed_are_served_off_loopback(network, cluster):
    authority, stranger = Authority(cluster.folder), Authority(cluster.folder, "stranger")
    server_keys = authority.issue_server("allot", f"IP:{OUTER_ADDRESS},IP:{LOOPBACK}")
    cluster.start(*tls_flags(EVERYWHERE, server_keys, authority.certificate), network=network)
    contexts = {
        "right": trusting(authority, authority.issue_client("right", "schedulers")),
        "wrong": trusting(authority, stranger.issue_client("wrong", "schedulers")),
        "a server's": trusting(authority, server_keys),
        "none": trusting(authority),
        "plain text": None,
    }

    for host in (OUTER_ADDRESS, LOOPBACK):
        served = [
            name
            for name, context in contexts.items()
            if is_served(ExtenderClient(PORT, tls=context, host=host, network=network))
        ]
        assert served == ["right"]


def test_changed_files_are_used_and_broken_ones_are_not(cluster):
    old, new = Authority(cluster.folder, "old"), Authority(cluster.folder, "new")
    port, keys, new_keys = reserve_port(), old.issue_server("served"), new.issue_server("next")
    authority_file = shutil.copy(old.certificate, cluster.folder / "clients.crt")
    allot = cluster.start(*tls_flags(f"{LOOPBACK}:{port}", keys, authority_file))
    old_client_keys = old.issue_client("old-client", "schedulers")
    old_client = ExtenderClient(port, tls=trusting(old, old_client_keys))
    new_client = ExtenderClient(port, tls=trusting(new, new.issue_client("new-client", "any")))

    shutil.copy(new_keys.certificate, keys.certificate)  # Its key has yet to follow.
    assert is_served(old_client)
    authority_file.unlink()
    assert is_served(old_client)
    assert not is_served(ExtenderClient(port, tls=trusting(old)))
    assert "keeping the old certificate" in allot.log()

    shutil.copy(new_keys.key, keys.key)
    shutil.copy(new.certificate, authority_file)
    assert is_served(new_client)
    assert not is_served(ExtenderClient(port, tls=trusting(new, old_client_keys)))


def start_on_every_address(cluster, network, listener, *flags):
    """Returns a client on loopback, and one that is not."""
    port, options = PORT, {}
    if listener == "PORT":
        port, options = 39999, {"program": link_named(cluster, "gpushare-schd-extender")}
    else:
        flags += (listener, f":{PORT}")
    config = cluster.kubeconfig(role=SCHEDULER)
    cluster.launch("--kubeconfig", config, *flags, network=network, **options).wait_until_ready()
    return (ExtenderClient(port, host=host, network=network) for host in (LOOPBACK, OUTER_ADDRESS))


@pytest.mark.parametrize("listener", ["--http_bind", "PORT"])
def test_port_of_a_peer_serves_the_extender_only_on_loopback(network, cluster, listener):
    near, far = start_on_every_address(cluster, network, listener)

    assert is_served(near)
    assert_turned_away(cluster, far, HTTPStatus.FORBIDDEN)
    limit = 4 << 20 if listener == "--http_bind" else 1 << 10
    assert far.request("/filter", b" " * limit).status == HTTPStatus.FORBIDDEN
    assert far.announce("/filter", limit + 1).status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    is_webhook = far.request("/webhook").status == HTTPStatus.METHOD_NOT_ALLOWED
    assert is_webhook == (listener == "--http_bind")


@pytest.mark.parametrize("listener", ["--http_bind", "PORT", "--extender-listen"])
def test_insecure_extender_serves_everyone(network, cluster, listener):
    _, far = start_on_every_address(cluster, network, listener, "--extender-insecure")

    assert far.bind(submit(cluster, "p", gpu(1000)), "n") == ""


def test_probe_port_off_loopback_has_no_extender(network, cluster):
    allot = cluster.launch(
        "--kubeconfig", cluster.kubeconfig(role=SCHEDULER), "--listen", EVERYWHERE, network=network
    )
    allot.port = PORT
    allot.wait_until_ready()

    assert_turned_away(cluster, ExtenderClient(PORT, network=network), HTTPStatus.NOT_FOUND)
