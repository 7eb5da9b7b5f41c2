"""`allot dashboard` on a real cluster: the live page in Chromium, and what its server refuses."""

import contextlib
import re
from http import HTTPStatus
from http.client import HTTPConnection

import pytest

from testbed import LOOPBACK, volcano
from testbed.allot import binary
from testbed.browser import chromium
from testbed.commands import allot
from testbed.faults import Fail, match
from testbed.hami import INVENTORY, RECORD, Card, encode_inventory
from testbed.manifests import gpu, pod, shared_node
from testbed.processes import Process
from testbed.rights import READ, Account

DASHBOARD = "dashboard"
MARKUP = "</script><img src=x onerror=alert(1)>"
VIEWER = Account("viewer", {"nodes": READ, "pods": READ})


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


@pytest.fixture
def page(browser):
    with browser.tab() as tab:
        yield tab
        assert tab.complaints() == []


def url_of(dashboard):
    return f"http://{LOOPBACK}:{dashboard.port}/"


def ask(port, path="/snapshot.json", method="GET", **headers):
    """A header that is None is not sent."""
    with contextlib.closing(HTTPConnection(LOOPBACK, port)) as connection:
        connection.putrequest(method, path, skip_host="Host" in headers)
        for name, value in (headers | {"Content-Length": "0"}).items():
            if value is not None:
                connection.putheader(name.replace("_", "-"), value)
        connection.endheaders()
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()


def test_the_page_follows_the_cluster_and_writes_nothing(cluster, page):
    proxy = cluster.start_proxy()
    cluster.create(shared_node("a"), shared_node("b"), volcano.queue("lab", capability={"cpu": 1}))
    cluster.start()
    dashboard = cluster.start(role=DASHBOARD, via=proxy)
    page.open(url_of(dashboard), ".node")
    page.click(".node .card")
    page.wait_for_text("#details", "Node a")
    page.press("Tab")

    on_a = {"kubernetes.io/hostname": "a"}
    cluster.place(pod("slice", gpu(4096), nodeSelector=on_a))
    page.wait_for_text("#details .chosen", "default/slice 4 GiB")
    assert page.text(":focus") == "Close"
    page.press("Enter")

    cluster.create(
        *volcano.gang("big", 3, gpu(), queue="lab"),
        volcano.pod_group("unadmitted", 1, min_resources={"cpu": 2}, queue="lab"),
        pod("lost", gpu(), annotations={volcano.QUEUE_NAME: MARKUP}),
        pod("forged", gpu(1000), annotations={RECORD: MARKUP}, nodeName="b"),
    )
    cluster.annotate_node("b", {INVENTORY: encode_inventory([Card("GPU-b-0", healthy=False)])})
    page.wait_for_text(".waiting", "default/big gang · 0 of 3 placed")
    page.wait_for_text(".waiting", f"queue {MARKUP} does not exist")
    page.wait_for_text(".waiting", "default/unadmitted gang · 0 of 1 placed")
    page.wait_for_text(".trouble", "b card 0 unhealthy")
    page.wait_for_text(".trouble", MARKUP)
    page.click(".waiting [href*=lost]")
    page.wait_for_text("#details", "allot why -n default lost")
    assert MARKUP in page.text("#details .facts")
    assert page.count("img") == 0

    cluster.delete_pod("lost")
    page.wait_for_text("#details", "There is no such pod now.")
    assert page.text("#status") == "Live"
    assert {request.method for request in proxy.seen(match())} == {"GET"}
    assert set(page.requests()) == {url_of(dashboard), f"{url_of(dashboard)}snapshot.json"}


def test_the_page_says_what_it_cannot_see(cluster, page):
    proxy = cluster.start_proxy()
    cluster.create(shared_node("a"))
    dashboard = cluster.start(role=DASHBOARD, via=proxy, user=cluster.user_of(VIEWER))
    page.open(url_of(dashboard), ".node")
    page.wait_for_text("#warnings", "This leaves out what you may not list:")
    assert " queues," in page.text("#warnings")

    nodes = match("GET", "/api/v1/nodes")
    proxy.inject(Fail(nodes, HTTPStatus.INTERNAL_SERVER_ERROR))
    proxy.cut_watches(nodes)
    page.wait_for_text("#warnings", "This may be out of date: cannot read nodes")
    assert page.text("#status") == "Out of date"

    cluster.stop(dashboard)
    page.wait_for_text("#status", "Not connected")
    assert page.texts(".node") == ["a"]


def test_only_reads_that_name_this_machine_are_answered(cluster):
    cluster.create(shared_node("secret"))
    port = cluster.start(role=DASHBOARD).port
    for host in (f"localhost:{port}", "localhost", "127.0.0.1:1", "[::1]:9000", "[::1]"):
        status, _, body = ask(port, Host=host)
        assert (status, "secret" in body) == (HTTPStatus.OK, True), host
    strangers = ("localhost.example.com", "127.0.0.1.example.com:80", "localhost:80@example.com")
    for host in (f"example.com:{port}", *strangers, f"0.0.0.0:{port}", f":{port}", "[:1", "", None):
        for path in ("/", "/snapshot.json"):
            status, _, body = ask(port, path, Host=host)
            assert (status, body[:8]) == (HTTPStatus.FORBIDDEN, "the Host"), host

    assert ask(port, method="POST")[0] == HTTPStatus.METHOD_NOT_ALLOWED
    for method in ("PUT", "PATCH", "DELETE", "OPTIONS"):
        assert ask(port, method=method)[0] == HTTPStatus.NOT_IMPLEMENTED
    assert ask(port, "/api/v1/nodes")[0] == HTTPStatus.NOT_FOUND

    _, headers, _ = ask(port, Origin="http://example.com")
    assert "Access-Control-Allow-Origin" not in headers
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert ask(port, "/")[1]["Content-Security-Policy"] == "frame-ancestors 'none'"

    assert ask(port, If_None_Match=headers["ETag"])[::2] == (HTTPStatus.NOT_MODIFIED, "")
    cluster.delete_node("secret")
    cluster.until(lambda: ask(port, If_None_Match=headers["ETag"])[0] == HTTPStatus.OK, "news")


def test_it_listens_only_on_loopback_and_says_where(cluster, tmp_path):
    flags = (DASHBOARD, "--kubeconfig", cluster.kubeconfig(), "--listen")
    for address in (":8070", "0.0.0.0:8070", "[::]:8070"):
        assert "is not on loopback" in allot(*flags, address, status=2)[1]
    assert '"8070" is not HOST:PORT' in allot(*flags, "8070", status=2)[1]

    with Process([binary(), *flags, f"{LOOPBACK}:0"], tmp_path / "dashboard.log") as first:
        port = first.wait_until(lambda: re.search(r"http://.*:(\d+)/", first.log()), "a URL")[1]
        assert ask(int(port), "/")[0] == HTTPStatus.OK
        assert "Address already in use" in allot(*flags, f"{LOOPBACK}:{port}", status=1)[1]
        assert first.stop() == 0

    stranger = cluster.kubeconfig(user={"token": "unknown"})
    output, errors = allot(DASHBOARD, "--kubeconfig", stranger, "--listen=127.0.0.1:0", status=1)
    assert (output, errors.startswith("allot dashboard: ")) == ("", True)
