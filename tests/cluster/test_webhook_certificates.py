"""The API server can always verify the webhook, whether its certificate is a file or its own."""

import shutil
import socket
import ssl
from http import HTTPStatus

import pytest

from testbed import LOOPBACK
from testbed.api import object_path
from testbed.certificates import Authority
from testbed.faults import DropReply, Expire, Fail, Hold, match
from testbed.manifests import gpu, shared_node
from testbed.processes import reserve_port

from .admission import Webhook, encode_bundle, shipped_account, url_of, workload
from .scenario import SHORT_WATCHES, leader_election
from .traffic import WRITES

CONFIGURATIONS = ".*/mutatingwebhookconfigurations(/.*)?"
CONFIGURATION_WATCHES = match("GET", CONFIGURATIONS, watch=True)
PUBLICATIONS = match("PATCH", CONFIGURATIONS)
OWN_CERTIFICATES_KEPT = 32


@pytest.fixture
def webhook(cluster):
    with Webhook(cluster) as unregistered:
        yield unregistered


def served_certificate(port, trusted=None, host=LOOPBACK):
    """What a new connection is shown. It is verified if there are `trusted` certificates."""
    if trusted is None:
        return ssl.get_server_certificate((LOOPBACK, port))
    trust = ssl.create_default_context(cadata="".join(trusted))
    with (
        socket.create_connection((LOOPBACK, port)) as plain,
        trust.wrap_socket(plain, server_hostname=host) as secured,
    ):
        return ssl.DER_cert_to_PEM_cert(secured.getpeercert(binary_form=True))


def wait_until_published(webhook, port=None):
    webhook.cluster.until(
        lambda: served_certificate(port or webhook.port) in webhook.bundle(),
        "the served certificate to be in the bundle",
    )


# From files


class Files:
    """A mounted Secret."""

    def __init__(self, folder):
        self.folder = folder
        self.certificate, self.key = folder / "tls.crt", folder / "tls.key"
        self.flags = ("--tls-cert-file", self.certificate, "--tls-key-file", self.key)

    def renew(self, name):
        """Put in a pair from a new authority, and return that authority's caBundle."""
        authority = Authority(self.folder, name)
        pair = authority.issue_server(f"{name}-server")
        shutil.copy(pair.certificate, self.certificate)
        shutil.copy(pair.key, self.key)
        return encode_bundle(authority.certificate.read_text())


@pytest.fixture
def files(cluster, webhook):
    mounted = Files(cluster.folder)
    webhook.entry["clientConfig"]["caBundle"] = mounted.renew("old")
    return mounted


def test_new_files_from_a_new_authority_are_served_without_a_restart(
    cluster, proxy, webhook, files
):
    cluster.create(shared_node("n"))
    webhook.register()
    webhook.start(*files.flags, via=proxy)
    webhook.wait_until_called()

    webhook.change_client_config(caBundle=files.renew("new"))

    assert served_certificate(webhook.port, webhook.bundle()) == files.certificate.read_text()
    webhook.wait_until_called()
    cluster.place(workload(gpu(1000)))
    assert proxy.seen(match(path=CONFIGURATIONS)) == []


def test_last_good_files_stay_in_force_while_new_ones_are_unusable(cluster, webhook, files):
    webhook.start(*files.flags)
    old_certificate, old_key = files.certificate.read_text(), files.key.read_text()
    files.renew("new")
    new_key = files.key.read_text()

    for spoil in (
        lambda: files.key.write_text(old_key),
        lambda: files.key.write_text(new_key[:50]),
        files.key.unlink,
    ):
        spoil()
        assert served_certificate(webhook.port) == old_certificate

    files.key.write_text(new_key)
    assert served_certificate(webhook.port) == files.certificate.read_text()


# Its own


def test_own_certificate_is_published_under_the_shipped_roles(cluster, proxy, webhook):
    """The configuration comes after the start, and is later made anew."""
    webhook.start(via=proxy, **shipped_account(cluster))

    for _ in range(2):
        webhook.register()
        wait_until_published(webhook)
        webhook.wait_until_called()
        cluster.api.delete(object_path(webhook.configuration))

    assert proxy.seen(lambda request: request.status == HTTPStatus.FORBIDDEN) == []


def test_own_certificate_is_for_each_name_that_the_configuration_calls(cluster, webhook):
    """Neither webhook has rules, so the API server calls nobody."""
    by_url = {
        "name": "url.allot.dev",
        "clientConfig": {"url": "https://allot.invalid:8443/webhook"},
    }
    webhook.configuration["metadata"]["name"] = "renamed"
    webhook.configuration["webhooks"].append(webhook.entry | by_url | {"rules": []})
    webhook.register(clientConfig=webhook.shipped_client_config, rules=[])

    admin = {"token": webhook.cluster.plane.tokens["admin"]}  # The shipped role names the object.
    webhook.start("--webhook-configuration", "renamed", user=admin)

    wait_until_published(webhook)
    for index, host in enumerate(["allot-webhook.allot-system.svc", "allot.invalid"]):
        assert served_certificate(webhook.port, webhook.bundle(index), host)


def test_own_certificate_is_replaced_before_it_expires_and_no_pod_slips_past(cluster, webhook):
    webhook.serve("--webhook-cert-lifetime", "6s")
    first = served_certificate(webhook.port)

    def first_is_dropped():
        assert webhook.is_called()
        trusted = webhook.bundle()
        assert served_certificate(webhook.port, trusted)
        return first not in trusted

    cluster.until(first_is_dropped, "the first certificate to expire and leave the bundle")


def test_replicas_share_one_bundle_and_a_standby_answers(cluster, proxy, webhook):
    ports = [webhook.port, reserve_port()]
    race = proxy.inject(Hold(PUBLICATIONS))
    webhook.register(failurePolicy="Fail")
    for port in ports:
        webhook.start(*leader_election(), port=port, via=proxy)
    cluster.wait_for_hits(race, len(ports))

    race.lift()

    for port in ports:
        wait_until_published(webhook, port)
        webhook.change_client_config(url=url_of(port))
        webhook.wait_until_called()
    assert sorted(webhook.bundle()) == sorted(map(served_certificate, ports))


def test_bundle_keeps_others_authorities_and_only_the_latest_of_allots(cluster, webhook):
    foreign = cluster.plane.authority.certificate.read_text()
    earlier = webhook.start()
    left_behind = served_certificate(webhook.port)
    cluster.stop(earlier)
    crowded = foreign + left_behind * (OWN_CERTIFICATES_KEPT + 5)
    webhook.entry["clientConfig"]["caBundle"] = encode_bundle(crowded)

    webhook.serve()

    own = served_certificate(webhook.port)
    assert webhook.bundle() == [foreign, *[left_behind] * OWN_CERTIFICATES_KEPT, own]


@pytest.mark.parametrize(
    "bundle",
    [None, "garbled", "\0", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"],
    ids=["wiped", "garbled", "binary", "no certificate"],
)
def test_bundle_is_mended_when_someone_overwrites_it(webhook, bundle):
    webhook.serve()

    webhook.change_client_config(caBundle=bundle and encode_bundle(bundle))

    wait_until_published(webhook)
    webhook.wait_until_called()


def test_publication_is_tried_until_it_lands_and_then_never_again(cluster, proxy, webhook):
    for status in (HTTPStatus.FORBIDDEN, HTTPStatus.INTERNAL_SERVER_ERROR):
        proxy.inject(Fail(PUBLICATIONS, status, times=1))
    lost = proxy.inject(DropReply(PUBLICATIONS, times=1))
    webhook.register()
    webhook.start(*SHORT_WATCHES, via=proxy)
    webhook.wait_until_called()
    cluster.wait_for_hits(lost)
    cluster.wait_for_requests(proxy, CONFIGURATION_WATCHES)
    writes = proxy.seen(WRITES)

    proxy.inject(Expire(CONFIGURATION_WATCHES, times=1))
    cluster.wait_for_requests(proxy, CONFIGURATION_WATCHES, 2)

    # The lost write's retry may have been waiting. It names the old version, so it cannot land.
    later = [write.body for write in proxy.seen(WRITES)[len(writes) :]]
    assert later in ([], [lost.hits[0].body])
    assert len(webhook.bundle()) == 1
